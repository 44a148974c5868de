"""TensorFlow's Python loader takes two SentencePiece models for one, unless they have names."""

import tempfile

import pytest
import sentencepiece
import tensorflow as tf
import tensorflow_text

import keras_transformer as kt
from keras_transformer.engine import load_for_this_machine
from keras_transformer.export import export_saved_model
from keras_transformer.export.checking import session_of
from keras_transformer.export.user_functions import resources_of
from keras_transformer.pretrained import import_model
from tests.pretrained.folders import subword_models
from tests.releases.marian_folder import write_marian_folder

TEXT, TRANSLATION = ["The child sees the cat."], ["Das Kind sieht die Katze."]


@pytest.fixture
def unnamed(tmp_path):
    """As earlier releases exported an imported opus-mt model."""
    splitters = [tensorflow_text.SentencepieceTokenizer(model) for model in subword_models()]
    saved = tf.Module()
    saved.cut = tf.function(
        lambda text: {str(i): s.tokenize(text).flat_values for i, s in enumerate(splitters)},
        autograph=False,
    ).get_concrete_function(tf.TensorSpec([None], tf.string, "text"))
    saved.resources = resources_of(saved.cut)
    tf.saved_model.save(saved, tmp_path)
    return tmp_path


@pytest.mark.parametrize("place", ["its own session", "the process", "beside a GPU"])
def test_an_earlier_export_cuts_each_side_by_its_own_model(unnamed, place, monkeypatch):
    monkeypatch.setenv("TF_NUM_INTRAOP_THREADS", "1" if place == "the process" else "")
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda _: ["GPU"] * ("GPU" in place))
    found = load_for_this_machine(unnamed).cut(text=tf.constant(TEXT))
    expected = [
        sentencepiece.SentencePieceProcessor(model_proto=model).encode(TEXT[0])
        for model in subword_models()
    ]
    assert expected[0] != expected[1]
    assert [found[side].numpy().tolist() for side in "01"] == expected


def test_it_is_refused_where_it_cannot_be_mended(unnamed, monkeypatch):
    def no_folder():
        raise FileNotFoundError("No usable temporary directory found")

    monkeypatch.setattr(tempfile, "gettempdir", no_folder)
    with pytest.raises(OSError, match=r"mixes up its tokenizers.* TMPDIR"):
        load_for_this_machine(unnamed)


def test_an_export_scores_as_its_run_under_every_loader(tmp_path):
    write_marian_folder(tmp_path / "marian")
    live = import_model(tmp_path / "marian", tmp_path / "run")
    version = export_saved_model(live, tmp_path / "export", signatures=["score"])
    expected = pytest.approx(live.score(TEXT, TRANSLATION)[0].score, abs=1e-3)

    plain = tf.saved_model.load(version).signatures["score"]
    assert float(plain(text=TEXT, translation=TRANSLATION)["score"][0]) == expected
    assert kt.Translator.load(version).score(TEXT, TRANSLATION)[0].score == expected
    with session_of(version) as run:
        assert run("score", text=TEXT, translation=TRANSLATION)["score"][0] == expected


def test_so_are_a_users_own_tokenizers_kept_apart(tmp_path):
    source, target = map(tensorflow_text.SentencepieceTokenizer, subword_models())
    size = int(min(source.vocab_size(), target.vocab_size()))
    model = kt.Transformer(size, num_layers=1, d_model=8, num_heads=2, d_ff=8)
    options = {"start_id": 1, "end_id": 2, "min_length": 5, "max_length": 5}
    version = export_saved_model(
        model, tmp_path, preprocess=source.tokenize, postprocess=target.detokenize, **options
    )
    ids = model.generate(source.tokenize(TEXT).to_list(), **options).ids[:, 0]
    loaded = tf.saved_model.load(version)
    found = loaded.signatures["serving_default"](text=tf.constant(TEXT))["translation"]
    assert found.numpy().tolist() == target.detokenize(ids).numpy().tolist()
