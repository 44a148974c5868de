"""What needs neither PyTorch nor transformers."""

import json
import sys

import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.common.languages import languages_of
from keras_transformer.pretrained import import_model
from tests.pretrained.folders import change_json, write_json
from tests.pretrained.t5_folders import PREFIXES, SENTINELS, write_t5


@pytest.fixture
def folder(tmp_path):
    return write_t5(tmp_path / "t5")


def test_the_command_picks_the_task_by_language_without_pytorch(folder, tmp_path, cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert cli("import", folder, "--target-lang", "French", "--out", tmp_path / "run").status == 0
    translator = kt.Translator.load(tmp_path / "run")
    assert languages_of(translator.metadata) == ("en", "fr")
    assert translator.language_pairs == [("en", "de"), ("en", "fr")]
    assert translator.settings.source_prefix == PREFIXES["fr"]
    assert translator.settings.split_sentences


def test_a_model_of_several_pairs_needs_none_of_its_own(folder, tmp_path):
    translator = import_model(folder, tmp_path / "run")
    assert translator.language_pairs == [("en", "de"), ("en", "fr")]
    with pytest.raises(kt.InputError, match='Choose among "en into de", "en into fr" with'):
        translator.translate(["A dog."])


def test_a_task_of_the_users_own_may_read_whole_texts(folder, tmp_path, cli):
    arguments = ["--source-prefix", "summarize: ", "--no-split", "--out", tmp_path / "run"]
    assert cli("import", folder, *arguments).status == 0
    settings = kt.Translator.load(tmp_path / "run").settings
    assert (settings.source_prefix, settings.split_sentences) == ("summarize: ", False)


@pytest.mark.parametrize("prefix", ["", "make it shorter: "])
def test_a_prefix_that_asks_for_no_translation_is_another_task(folder, prefix):
    assert kt.pretrained.load(folder, source_prefix=prefix).settings.is_another_task
    steered = kt.pretrained.load(folder, source_prefix=prefix, target_lang="de")
    assert not steered.settings.is_another_task


def test_language_tags_in_the_vocabulary_are_tasks(tmp_path):
    folder = write_t5(tmp_path / "madlad", like_madlad=True)
    translator = import_model(folder, tmp_path / "run", source_lang="es", target_lang="de-DE")
    assert translator.settings.source_prefix == "<2de> "
    assert languages_of(translator.metadata) == ("es", "de")


@pytest.mark.parametrize(
    ("languages", "message"),
    [
        ({"target_lang": "es"}, "does not translate any language into es.*en into de"),
        ({"source_lang": "de", "target_lang": "fr"}, "does not translate de into fr"),
    ],
)
def test_a_language_that_the_model_lacks_is_refused_before_the_weights(
    folder, tmp_path, languages, message
):
    (folder / "model.safetensors").unlink()
    with pytest.raises(kt.InputError, match=message):
        import_model(folder, tmp_path / "new" / "run", **languages)
    assert list(tmp_path.iterdir()) == [folder]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "umt5"}, "model_type 'umt5'. Only .*t5"),
        ({"feed_forward_proj": "gated-gelu"}, "lack .*wi_0"),
        ({"is_gated_act": True}, "lack .*wi_0"),
        ({"dense_act_fn": "mish"}, "dense_act_fn"),
        ({"feed_forward_proj": "mish"}, "feed_forward_proj"),
        ({"tie_word_embeddings": False}, "lack lm_head.weight"),
        ({"vocab_size": 50}, "spiece.model gives .* the model has 50"),
        ({"d_kv": 8}, "but config.json implies"),
    ],
)
def test_a_configuration_that_does_not_fit_is_refused(folder, tmp_path, change, message):
    change_json(folder / "config.json", **change)
    with pytest.raises(kt.InputError, match=message):
        import_model(folder, tmp_path / "run", target_lang="de")
    assert list(tmp_path.iterdir()) == [folder]


def test_added_tokens_are_read_and_written_and_know_their_places(folder, tmp_path):
    first = json.loads((folder / "config.json").read_text())["vocab_size"] - SENTINELS
    write_json(folder / "added_tokens.json", {"{": first, "<extra_id_0>": first + 1})
    import_model(folder, tmp_path / "run", target_lang="de")
    tokenizer = kt.Tokenizer.load(tmp_path / "run/tokenizer")
    the, dog = tokenizer.encode(["The", "dog"])
    assert tokenizer.encode(["The {dog{", ""]) == [[*the, first, *dog, first], []]
    assert first + 1 not in tokenizer.encode("<extra_id_0>")
    assert tokenizer.decode([first, first + 1]) == "{"
    ids, starts, ends = tokenizer.source.encode_with_offsets(tf.constant(["dog", "The {dog{"]))
    assert [x[ids.values == first].numpy().tolist() for x in (starts, ends)] == [[4, 8], [5, 9]]


def test_unknown_and_sentinel_tokens_are_never_written(folder, tmp_path):
    target = import_model(folder, tmp_path / "run", target_lang="de").tokenizer.target
    sentinels = range(target.start_id - SENTINELS, target.start_id)
    assert {target.unknown_id, *sentinels} <= set(target.unwritable_ids)


def test_training_data_gets_the_prefix_and_a_warning_of_what_cannot_be_written(
    folder, tmp_path, caplog
):
    tokenizer = import_model(folder, tmp_path / "run", target_lang="de").tokenizer
    pairs = [("The dog", "Der ñ Hund"), ("", "Der Hund")]
    options = {"tokens_per_batch": 99, "pack": False, "source_prefix": PREFIXES["de"]}
    [(inputs, _)] = kt.training.make_dataset(pairs, tokenizer, **options)
    typed = tokenizer.encode(f"{PREFIXES['de']}The dog")
    assert inputs["source"].numpy().tolist() == [[*typed, tokenizer.end_id]]
    assert '1 of 2 targets hold characters that the model\'s vocabulary lacks, such as "ñ".' in (
        caplog.text
    )
