"""A model's languages, honest validation, cleaning, and comparing systems."""

import json
import shutil

import pytest
import sacrebleu

import keras_transformer as kt
from keras_transformer.corpus import Corpus, PairLimits, Screening
from keras_transformer.training import load_config
from keras_transformer.training.data.corpora import TrainingData
from keras_transformer.training.languages import languages_of_run, with_inherited_languages


def tmx(pairs, dates=()):
    units = "".join(
        f'<tu changedate="{date}"><tuv xml:lang="en-US"><seg>{source}</seg></tuv>'
        f'<tuv xml:lang="de"><seg>{target}</seg></tuv></tu>\n'
        for (source, target), date in zip(pairs, dates or [""] * len(pairs), strict=True)
    )
    return f'<tmx><header srclang="en-US"/><body>{units}</body></tmx>'


@pytest.fixture
def files(tmp_path, monkeypatch, pairs):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"{target}\t{source}\n" for source, target in pairs[-30:])
    contents = {"a.tmx": tmx(pairs[:60]), "back.tsv": f"German (Germany)\tEnglish\n{rows}"}
    for name, side in {"t.en": 0, "t.de": 1}.items():
        contents[name] = "".join(f"{pair[side]}\n" for pair in pairs[-30:])
    for name, content in contents.items():
        (tmp_path / name).write_text(content, "utf-8")
    return tmp_path


@pytest.fixture
def model(saved_translator, files):
    description = shutil.copytree(saved_translator, files / "model") / "translator.json"
    known = {"metadata": {"source_lang": "en", "target_lang": "de"}}
    description.write_text(json.dumps(json.loads(description.read_text()) | known))
    return "model"


def languages(**settings):
    config = with_inherited_languages(load_config(settings))
    return languages_of_run(config, TrainingData(config.data))


def test_languages_come_from_the_files_or_the_parent_and_must_agree(model):
    tmx_file, table, backwards = (
        {"data": "a.tmx"},
        {"data": "back.tsv"},
        {"source": "t.de", "target": "t.en"},
    )
    assert languages(data={"train": tmx_file}) == ("en-US", "de")
    assert languages(data={"train": table}) == ("de-DE", "en")
    assert languages(data={"train": [tmx_file, table]}, init_from=model) == ("en", "de")
    assert languages(data={"train": backwards, "new_languages": True}, init_from=model) == (
        "de",
        "en",
    )
    with pytest.raises(kt.InputError, match=r"back.tsv: this is from de-DE into en, but .*a.tmx"):
        languages(data={"train": [tmx_file, table]})
    for data in ({"train": backwards}, {"train": tmx_file, "source_lang": "de"}):
        with pytest.raises(kt.InputError, match=r"the model is from en into de.*new_languages"):
            languages(data=data, init_from=model)


def test_column_flags_leave_a_tmx_file_alone(cli, files):
    flags = ("--source-column", "English", "--target-column", 1, "--unfiltered")
    result = cli("corpus", "--data", "a.tmx", "--data", "back.tsv", *flags)
    assert len(result.out.splitlines()) == 90


@pytest.mark.slow
def test_a_run_stores_its_languages_and_held_out_pairs_that_share_no_source(cli, files, pairs):
    twice = [*pairs[:100], *((source.upper(), f"{target} Ja.") for source, target in pairs[:100])]
    (files / "a.tmx").write_text(tmx(twice), "utf-8")
    small = [f"--set=model.{setting}" for setting in ("num_layers=1", "d_model=8", "d_ff=8")]
    result = cli("train", "--data", "a.tmx", "--out", "run", "--max-steps", 1, *small)
    assert result.status == 0, result.err
    metadata = json.loads((files / "run/translator.json").read_text())["metadata"]
    assert (metadata["source_lang"], metadata["target_lang"]) == ("en-US", "de")

    data = TrainingData(load_config({"data": {"train": {"data": "a.tmx"}}}).data)
    assert list(Corpus(data=files / "run/held-out.jsonl")) == data.valid
    assert not {s.lower() for s, _ in data.valid} & {s.lower() for s, _ in data}


@pytest.mark.parametrize(
    ("option", "kept"),
    [
        ("drop_duplicates", [0, 1, 3, 4, 5]),
        ("drop_untranslated", [0, 1, 2, 4, 5]),
        ("keep_newest", [1, 3, 5]),
    ],
)
def test_cleaning(files, option, kept):
    pairs = [("a", "x"), ("a", "y"), ("a", "x"), ("OK", "ok"), ("b", "x"), ("b", "y")]
    (files / "a.tmx").write_text(tmx(pairs, ["2020", "2024", "2021", "", "", ""]))
    screening = Screening([Corpus(data=files / "a.tmx")], PairLimits(**{option: True}))
    assert list(screening) == list(screening) == [pairs[index] for index in kept]


def test_evaluate_compares_models_and_files_and_saves_what_was_written(cli, model, files):
    references = (files / "t.de").read_text("utf-8").splitlines()
    (files / "short.txt").write_text("".join(f"{line[:12]}\n" for line in references), "utf-8")
    result = cli("evaluate", model, "short.txt", "--data", "back.tsv", "--save", "out", "--json")
    first, second = json.loads(result.out)["systems"]
    saved = (files / "out/1-model.txt").read_text("utf-8").splitlines()
    assert first["bleu"]["score"] == pytest.approx(sacrebleu.corpus_bleu(saved, [references]).score)
    assert first["ter"]["score"] == pytest.approx(sacrebleu.corpus_ter(saved, [references]).score)
    assert first["bleu"]["score"] > 80
    assert (first["chrf"]["p_value"], second["chrf"]["p_value"] < 0.01) == (None, True)

    table = cli("evaluate", "t.de", "short.txt", "t.de", "--source", "t.en", "--target", "t.de").out
    assert [line.count("*") for line in table.splitlines()[:4]] == [0, 0, 3, 0]
    assert "a.tmx has 61 lines, for 30 pairs" in cli("evaluate", "a.tmx", "--data", "back.tsv").err


@pytest.mark.parametrize(
    "flags",
    [
        ("--source", "t.de", "--target", "t.en"),
        ("--data", "a.tmx", "--source-lang", "de"),
        ("--data", "back.tsv", "--source-column", 1, "--target-column", 2),
    ],
)
def test_a_test_in_the_wrong_direction_is_refused(cli, model, flags):
    assert "but model is from en into de" in cli("evaluate", model, *flags).err
