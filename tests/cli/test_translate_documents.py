"""What the command adds to a document's translation, and what it keeps lines from overwriting."""

import csv
import json
import os
import re
import signal

import pytest

import keras_transformer as kt
from keras_transformer.translator.backends import Backend
from keras_transformer_cli import translate
from tests.fake_translators import Fake
from tests.formats.samples import XLIFF_1


class NoGraph(Backend):
    function = live = None


class Shouting(kt.Translator):
    def __init__(self):
        super().__init__(NoGraph(kt.TranslationSettings()))
        self.metadata, self.fake = {"source_lang": "en", "target_lang": "de"}, Fake()

    def translate_with_scores(self, texts, *, markup, **options):
        if "Stop." in texts and "Stop." not in self.fake.asked:
            self.fake.asked.append("Stop.")
            os.kill(os.getpid(), signal.SIGTERM)
        too_long = Fake().answer("a", markup)._replace(text="", status="too_long")
        results = zip(texts, self.fake(texts, markup), strict=True)
        return [too_long if text == "long" else result for text, result in results]


@pytest.fixture
def run(cli, monkeypatch, tmp_path):
    def run(*flags, stdin=""):
        return cli("translate", tmp_path, *flags, stdin=stdin)

    run.translator = Shouting()
    monkeypatch.setattr(translate, "open_translator", lambda *_, **__: run.translator)
    monkeypatch.setattr(translate, "tune_for_decoding", lambda *_, **__: None)
    monkeypatch.chdir(tmp_path)
    return run


def test_it_names_what_to_read_and_fails_if_anything_is_left(run, tmp_path):
    (tmp_path / "en.json").write_text(json.dumps({"a": "Go", "b": "odd", "c": "refused"}, indent=1))
    (tmp_path / "de.json").write_text('{"z": "Alt"}')
    result = run("--input", "en.json", "--output", "de.json", "--report", "r.csv")
    assert result.status == 1
    assert all(
        part in result.err for part in ("line 4 (c) is not", "line 3 (b) is doubtful", '"z"')
    )
    assert result.err.endswith("1 new, 0 kept, 0 stale, 1 doubtful, 1 left.\n")
    assert (tmp_path / "r.csv").read_text().count("\n") == 5
    assert run("--input", "en.json", "--output", "de.json", "--skip-key", "c").status == 0


def test_markup_on_standard_input_is_one_page(run):
    result = run("--markup", stdin="<style>\np { color: red }\n</style>\n<p>go\n  on</p>\n")
    assert result.out == "<style>\np { color: red }\n</style>\n<p>GO ON</p>\n"


def test_a_structured_file_is_never_taken_for_lines(run, tmp_path):
    (tmp_path / "en.YAML").write_text("a: Go\n")
    result = run("--input", "en.YAML")
    assert (result.status, result.out, "Convert it to JSON" in result.err) == (1, "", True)


@pytest.mark.parametrize(
    ("name", "line", "flags", "message"),
    [
        ("de.po", "Go", [], "--retranslate"),
        ("terms.tsv", "Go", ["--glossary", "terms.tsv"], "the file of --glossary"),
        ("de.txt", "long", [], "too long"),
    ],
)
def test_lines_replace_no_work(run, tmp_path, name, line, flags, message):
    (tmp_path / name).write_text("king\tKönig\n")
    result = run("--output", name, *flags, stdin=f"{line}\n\n")
    assert (result.status, message in result.err) == (1, True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        (name, "king\tKönig\n")
    ]


def test_every_line_that_is_not_ok_is_named_and_scores_keep_their_columns(run, tmp_path):
    lines = ["odd", "a\tb"] * 30 + ["refused"] * 3
    result = run("--scores", "--report", "r.csv", stdin="\n".join(lines))
    assert f"lines {', '.join(map(str, range(1, 60, 2)))}." in result.err
    assert "lines 61 to 63." in result.err
    assert {line.count("\t") for line in result.out.splitlines()} == {2}
    with (tmp_path / "r.csv").open(encoding="utf-8-sig") as stream:
        assert [row["line"] for row in csv.DictReader(stream)][:4] == ["61", "62", "63", "1"]


def test_lines_go_on_after_sigterm(run, tmp_path):
    lines = [f"Line {n}." for n in range(1000)] + ["Stop."]
    (tmp_path / "en.txt").write_text("\n".join(lines))
    flags = ("--input", "en.txt", "--output", "de.txt")
    assert run(*flags).status == 128 + signal.SIGTERM
    assert list(tmp_path.glob(".partial*")) == []
    assert run(*flags).status == 0
    assert (tmp_path / "de.txt").read_text().splitlines() == [line.upper() for line in lines]
    assert run.translator.fake.asked.count("Line 0.") == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["de.txt", "en.txt"]


def test_a_document_goes_through_a_real_model(cli, exported, tmp_path):
    (source := tmp_path / "a.xlf").write_text(XLIFF_1.replace("a <g", "The king greets <g"))
    result = cli("translate", exported, "--input", source)
    target = re.search("<target state=.needs.*</target>", result.out)[0]
    assert sorted(re.findall(r"<(\w+)", target)) == ["bpt", "ept", "g", "ph", "target"]
    assert "0 left" in result.err
    assert "is a document" in cli("translate", exported, "--input", source, "--scores").err


@pytest.mark.parametrize(
    "content", ['<?xml version="1.0"?>\n<a/>', "<!DOCTYPE html>", "<a>\nGo</a>"]
)
def test_markup_under_an_unknown_name_is_not_taken_for_lines(run, tmp_path, content):
    (tmp_path / "a.view").write_text(content)
    assert "holds XML or HTML" in run("--input", "a.view").err
    assert (run("--input", "a.view", "--markup").status == 0) == content.startswith("<a>")


def test_an_output_that_is_a_copy_of_its_source_gets_a_hint(run, tmp_path):
    for name in ("en.json", "de.json"):
        (tmp_path / name).write_text('["Go"]')
    assert (
        "1 of the kept entries are the same" in run("--input", "en.json", "--output", "de.json").err
    )
