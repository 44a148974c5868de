"""What needs neither PyTorch nor transformers."""

import fnmatch
import json
import shutil
import sys

import ml_dtypes
import numpy as np
import pytest
import sentencepiece
from safetensors import numpy as safetensors

import keras_transformer as kt
from keras_transformer.common.languages import languages_of
from keras_transformer.pretrained import import_model
from tests.pretrained.folders import SHAPE, TAGS, change_json, write_json, write_tokenizer_files

WEIGHTS = "model.safetensors"
FC1 = "model.decoder.layers.0.fc1.weight"


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "marian"
    folder.mkdir()
    size = len(write_tokenizer_files(folder, tags=TAGS, more=["Ω"])[0])
    ids = {"vocab_size": size, "decoder_start_token_id": size - 1, "bad_words_ids": [[size - 1]]}
    write_json(folder / "config.json", {"model_type": "marian", "num_beams": 3, **SHAPE, **ids})
    write_json(folder / "tokenizer_config.json", {"source_lang": "en", "target_lang": "de"})

    shapes = {"model.shared.weight": (size, 16), "final_logits_bias": (1, size)}
    for stack, attentions in [("encoder", ["self"]), ("decoder", ["self", "encoder"])]:
        layer = {"fc1": (24, 16), "fc2": (16, 24), "final_layer_norm": (16,)}
        layer |= {f"{a}_attn.{p}_proj": (16, 16) for a in attentions for p in [*"qkv", "out"]}
        layer |= {f"{a}_attn_layer_norm": (16,) for a in attentions}
        for name, shape in layer.items():
            prefix = f"model.{stack}.layers.0.{name}"
            shapes |= {f"{prefix}.weight": shape, f"{prefix}.bias": shape[:1]}
    chance = np.random.default_rng(0)
    tensors = {name: chance.normal(size=shape).astype("float32") for name, shape in shapes.items()}
    safetensors.save_file(tensors, folder / WEIGHTS)
    return folder


@pytest.fixture
def refused(folder, tmp_path):
    def check(message, source=folder):
        with pytest.raises(kt.InputError, match=message):
            import_model(source, tmp_path / "run")
        assert list(tmp_path.iterdir()) == [folder]

    return check


@pytest.fixture
def hub(folder, tmp_path_factory, monkeypatch):
    """Stands in for the Hub, with `folder` as its one model. Returns what has been downloaded."""
    cache = tmp_path_factory.mktemp("cache")

    def download(name, *, allow_patterns, tqdm_class):
        if name != "someone/model":
            raise OSError("404 Client Error.\nRepository Not Found")
        for unit in ("B", "B", "it"):  # The bars that it makes.
            tqdm_class(total=1, unit=unit, desc="A bar", disable=False, file=sys.stderr).close()
        for path in folder.iterdir():
            if any(fnmatch.fnmatch(path.name, pattern) for pattern in allow_patterns):
                shutil.copy(path, cache)
        return str(cache)

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    return cache


def change_tensors(folder, changes):
    tensors = safetensors.load_file(folder / WEIGHTS) | changes
    safetensors.save_file({k: v for k, v in tensors.items() if v is not None}, folder / WEIGHTS)


def test_the_command_makes_a_run_without_pytorch(folder, tmp_path, cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    result = cli("import", folder, "--out", tmp_path / "runs/new")
    assert (result.status, result.out) == (0, f"{tmp_path / 'runs/new'}\n")

    translator = kt.Translator.load(tmp_path / "runs/new")
    assert languages_of(translator.metadata) == ("en", "de")
    assert (translator.settings.beam_size, translator.settings.max_tokens) == (3, 127)
    theirs = safetensors.load_file(folder / WEIGHTS)["model.shared.weight"]
    # Their last id is both padding and the start.
    np.testing.assert_array_equal(translator.model.logits.matrix, np.vstack([theirs[-1], theirs]))
    assert translator.model.source_embedding is translator.model.target_embedding


def test_a_piece_that_only_the_vocabulary_knows_keeps_its_id(folder, tmp_path):
    import_model(folder, tmp_path / "run")
    tokenizer = kt.Tokenizer.load(tmp_path / "run/tokenizer")
    ids = json.loads((folder / "vocab.json").read_text())
    subwords = sentencepiece.SentencePieceProcessor(str(folder / "source.spm"))
    text = "The Ω or ΩΩ and \u2126 see 犬."  # The ohm sign is normalised to omega.
    expected = [ids.get(p, ids["<unk>"]) + 1 for p in subwords.encode(text, out_type=str)]
    assert expected.count(ids["Ω"] + 1) == 2
    assert tokenizer.encode([text, f">>fr<< {text}", f">>xx<< {text}", ""]) == [
        expected,
        [ids[">>fr<<"] + 1, *expected],
        [ids["<unk>"] + 1, *expected],
        [],
    ]


def test_a_target_language_chooses_its_tag_as_the_prefix(folder, tmp_path):
    translator = import_model(folder, tmp_path / "run", target_lang="fr")
    assert translator.settings.source_prefix == ">>fr<< "
    source = translator.tokenizer.source
    assert [source.pieces[i] for i in source.encode_prefix(">>fr<< ")] == [">>fr<<"]
    with pytest.raises(kt.InputError, match="does not translate any language into es"):
        import_model(folder, tmp_path / "other", target_lang="es")


@pytest.mark.parametrize(
    ("named", "card", "sources"),
    [
        ("mul", "", {None}),
        ("ROMANCE", "* source languages: fr,fr_BE,es\n", {"fr", "fr-BE", "es"}),
        ("roa", "* source language(s): cat fra lad_Latn\n", {"ca", "fr", "lad"}),
        ("fr+es", "", {"fr", "es"}),
    ],
)
def test_a_model_from_many_sources_takes_each_of_them(folder, named, card, sources):
    write_json(folder / "tokenizer_config.json", {"source_lang": named, "target_lang": "de"})
    (folder / "README.md").write_text(card)
    translator = kt.pretrained.load(folder, source_lang="French")
    assert {source for source, _ in translator.language_pairs} == sources


def test_a_group_of_targets_is_no_language_itself(folder):
    write_json(folder / "tokenizer_config.json", {"source_lang": "en", "target_lang": "ROMANCE"})
    assert sorted(kt.pretrained.load(folder).language_pairs) == [("en", "de"), ("en", "fr")]


def test_a_banned_word_is_still_read_and_written_but_never_searched(folder, tmp_path):
    omega = json.loads((folder / "vocab.json").read_text())["Ω"]
    write_json(folder / "generation_config.json", {"bad_words_ids": [[omega], [0]]})
    import_model(folder, tmp_path / "run")
    tokenizer = kt.Tokenizer.load(tmp_path / "run/tokenizer")
    assert tokenizer.decode(tokenizer.encode("Ω", side="target")) == "Ω"
    assert omega + 1 in tokenizer.target.unwritable_ids


def test_half_precision_shards_are_read(folder, tmp_path):
    tensors = safetensors.load_file(folder / WEIGHTS)
    (folder / WEIGHTS).unlink()
    fc1 = tensors.pop(FC1).astype(ml_dtypes.bfloat16)
    tensors["lm_head.weight"] = tensors.pop("model.shared.weight")  # Any tied name will do.
    safetensors.save_file({FC1: fc1}, folder / "a")
    safetensors.save_file({k: v.astype("float16") for k, v in tensors.items()}, folder / "b")
    index = {"weight_map": {FC1: "a", **dict.fromkeys(tensors, "b")}}
    write_json(folder / f"{WEIGHTS}.index.json", index)
    kernel = (
        import_model(folder, tmp_path / "run").model.decoder.blocks[0].feed_forward.inner.kernel
    )
    np.testing.assert_array_equal(kernel, fc1.T.astype("float32"))


def test_a_name_is_downloaded_with_its_weights_in_one_format(folder, hub, tmp_path, capsys):
    before = {path.name for path in folder.iterdir()}
    for name in ("pytorch_model.bin", "tf_model.h5"):
        (folder / name).touch()
    assert import_model("someone/model", tmp_path / "run").metadata["target_lang"] == "de"
    assert {path.name for path in hub.iterdir()} == before
    assert capsys.readouterr().err.count("A bar") == 1


def test_another_architecture_is_refused_before_its_weights_are_downloaded(folder, hub, refused):
    change_json(folder / "config.json", model_type="led")
    refused("model_type 'led'", "someone/model")
    assert not (hub / WEIGHTS).exists()


def test_a_source_that_is_nowhere_is_refused(folder, hub, refused):
    refused("someone/else is no folder, and cannot be downloaded: 404", "someone/else")
    refused("does not exist", "./someone/model")
    refused("is a file", folder / WEIGHTS)


@pytest.mark.parametrize("name", ["config.json", "vocab.json", "source.spm", "target.spm", WEIGHTS])
def test_a_damaged_or_missing_file_is_refused_by_name(folder, refused, name):
    (folder / name).write_text("[1, 2]")
    refused(f"{name}.* damaged")
    (folder / name).unlink()
    refused(f"{name}.* is missing")


@pytest.mark.parametrize(
    ("name", "tensor", "message"),
    [
        (FC1, None, "lack {}"),
        ("final_logits_bias", None, "lack {}"),
        ("model.encoder.layer_norm.weight", np.ones(16), "left over {}"),
        (FC1, np.ones((16, 24)), r"{} has the shape \(16, 24\)"),
        (FC1, np.full((24, 16), np.nan), "NaN or infinity in {}"),
        ("model.encoder.embed_positions.weight", np.ones((128, 16)), "{} does not hold"),
    ],
)
def test_a_wrong_tensor_is_refused_by_name(folder, refused, name, tensor, message):
    change_tensors(folder, {name: tensor})
    refused(message.format(name))


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("activation_function", "gelu_new"),
        ("decoder_attention_heads", 4),
        ("decoder_ffn_dim", 48),
        ("d_model", "wide"),
        ("bad_words_ids", [[5, 6]]),
        ("forced_bos_token_id", 5),
        ("eos_token_id", [0, 5]),
        ("decoder_start_token_id", 10_000),
    ],
)
def test_a_setting_that_we_cannot_follow_is_refused_by_name(folder, refused, key, value):
    change_json(folder / "config.json", **{key: value})
    refused(key)


def test_a_vocabulary_that_does_not_fit_is_refused(folder, refused):
    write_json(folder / "added_tokens.json", {"sunbed": 5})
    refused("added words, such as 'sunbed'")
    (folder / "added_tokens.json").unlink()
    change_json(folder / "vocab.json", sunbed=10_000)
    refused("'sunbed' the id 10000")
    change_json(folder / "vocab.json", sunbed=5)
    refused("'sunbed' the same id")


def test_without_pytorch_its_format_says_what_to_install(folder, refused, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    (folder / WEIGHTS).rename(folder / "pytorch_model.bin")
    refused("pip install torch")


def test_an_existing_run_is_not_overwritten(folder):
    with pytest.raises(kt.InputError, match="already exists"):
        import_model(folder, folder)


def test_a_failed_save_leaves_no_run(folder, tmp_path, monkeypatch):
    def fail(model, path):
        raise OSError("No space left on device")

    monkeypatch.setattr(kt.Transformer, "save", fail)
    with pytest.raises(OSError, match="No space"):
        import_model(folder, tmp_path / "run")
    assert list(tmp_path.iterdir()) == [folder]
