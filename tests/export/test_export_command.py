import json
import shutil

import pytest

import keras_transformer as kt
from tests.export.answers import warmup_requests
from tests.export.graphs import meta_graph


@pytest.mark.slow
def test_flags_are_fixed_in_the_next_version_whose_path_is_printed(
    cli, translator, exported, tmp_path
):
    run, base, words = tmp_path / "run", tmp_path / "base", tmp_path / "words.txt"
    described = kt.Translator(translator.model, translator.tokenizer, extra_length=9)
    described.metadata = {"source_lang": "en", "validation": {"bleu": 12.5}}
    described.save(run)
    shutil.copytree(exported, base / "1")
    words.write_text("dog. Kap\nPräs\n", encoding="utf-8")
    settings = {
        "beam_size": 3,
        "n_best": 2,
        "length_penalty": 1.0,
        "max_tokens": 40,
        "max_characters": 80,
        "tokens_per_batch": 100,
        "parallel_batches": 2,
    }
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    flags += [f"--abbreviations={words}", "--add-abbreviation=cat", "--signature=markup"]

    result = cli("export", str(run), f"--out={base}", *flags)

    assert (result.status, result.out) == (0, f"{base / '2'}\n")
    manifest = json.loads((base / "2/assets.extra/manifest.json").read_bytes())
    assert manifest["metadata"] == described.metadata
    abbreviations = ["dog.", "Kap", "Präs", "cat"]
    expected = kt.TranslationSettings(**settings, extra_length=9, abbreviations=abbreviations)
    assert manifest["settings"] == expected.model_dump(mode="json")
    loaded, unsplit = kt.Translator.load(base), "A man sees a dog. A man sees a cat. A king hears."
    results = loaded.translate_with_scores([unsplit, "a" * 81])
    assert results[0].text == loaded.translate([unsplit], split=False)[0]
    assert results[1].status == "too_long"

    chosen = {"serving_default", "markup"}
    assert set(manifest["signatures"]) == set(dict(warmup_requests(base / "2"))) == chosen
    assert set(meta_graph(base / "2").signature_def) == {*chosen, "__saved_model_init_op"}
    with pytest.raises(kt.InputError, match="without the signature `nbest`"):
        loaded.nbest(["A dog."])


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--format=ctranslate2", "--extra-length=0"], "--extra-length: only for"),
        (["--format=ctranslate2", "--add-abbreviation=Kap"], "--add-abbreviation: only for"),
        (["--format=ctranslate2", "--signature=score"], "--signature: only for"),
        (["--signature=n_best"], "no signature 'n_best'. Choose among serving_default, "),
        (["--beam-size=0"], "beam_size"),
        (["--beam-size=2", "--n-best=3"], "cannot exceed"),
        (["--extra-length=3000000000"], "extra_length"),
        (["--add-abbreviation=z. B."], "abbreviations"),
        (["--abbreviations=missing.txt"], "missing.txt"),
    ],
)
def test_a_wrong_flag_is_refused_and_nothing_is_written(
    cli, saved_translator, tmp_path, flags, reason
):
    result = cli("export", str(saved_translator), f"--out={tmp_path / 'out'}", *flags)
    assert (result.status, result.out) == (1, "")
    assert reason in result.err
    assert list(tmp_path.iterdir()) == []


def test_an_export_cannot_be_exported_again(cli, exported, tmp_path):
    result = cli("export", str(exported), f"--out={tmp_path / 'out'}")
    assert result.status == 1
    assert "Use the run folder" in result.err
    assert list(tmp_path.iterdir()) == []
