import inspect
import json
import os
import re
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from keras_transformer.common.errors import InputError
from keras_transformer.corpus import Corpus, PairLimits
from keras_transformer_cli.corpus import corpus
from keras_transformer_cli.corpus_options import CorpusOptions
from keras_transformer_cli.streaming import transform_lines
from tests.corpus.forms import PAIRS, as_tmx, as_tsv, write

CASES = Path(__file__).parent / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text(encoding="utf-8"))  # Model-labelled.


def run(*arguments):
    app = typer.Typer()
    app.command()(corpus)
    return CliRunner().invoke(app, list(map(str, arguments)))


def printed_pairs(*arguments):
    result = run(*arguments)
    assert result.exit_code == 0, result.exception
    return [(row["source"], row["target"]) for row in map(json.loads, result.stdout.splitlines())]


def test_several_corpora_of_different_forms_are_read_in_one_run(tmp_path):
    pairs = printed_pairs(
        *("--jsonl", "--source-lang", "en", "--target-lang", "de", "--delimiter", "|"),
        *("--source", write(tmp_path, "en", "a\u2028b\n"), "--target", write(tmp_path, "de", "c")),
        *("--data", write(tmp_path, "a.txt", "de|en\nJa|Yes\n")),
        *("--data", write(tmp_path, "b.tmx", as_tmx(PAIRS))),
    )
    assert pairs == [("a\u2028b", "c"), ("Yes", "Ja"), *PAIRS]


@pytest.mark.parametrize("name", [name for name, case in EXPECTED.items() if case["pairs"]])
def test_files_that_invite_a_wrong_guess_are_read_rightly(name):
    pairs = printed_pairs("--data", CASES / name, "--unfiltered", *EXPECTED[name]["flags"])
    assert pairs == list(map(tuple, EXPECTED[name]["pairs"]))


def test_an_unquoted_comma_is_refused_although_the_last_cell_looks_like_a_credit():
    result = run("--data", CASES / "unquoted-comma.csv", "--unfiltered")
    assert "line 2: the row has 3 cells" in str(result.exception)
    assert not result.stdout


def test_the_input_of_translate_obeys_the_encoding_on_a_slow_pipe(monkeypatch, capsys):
    rows = (CASES / "chinese-gb18030.tsv").read_bytes().splitlines()
    waiting = [row.partition(b"\t")[0] + b"\n" for row in rows]
    reader, writer = os.pipe()

    def answer_and_send_more(lines):
        os.write(writer, waiting.pop(0)) if waiting else os.close(writer)
        return lines

    answer_and_send_more([])
    with os.fdopen(reader) as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        transform_lines(answer_and_send_more, None, None, encoding="gb18030", chunk_size=8)
    sources = [source for source, _ in EXPECTED["chinese-gb18030.tsv"]["pairs"]]
    assert capsys.readouterr().out.splitlines() == sources


def test_there_is_an_option_for_each_field_of_a_corpus():
    assert list(inspect.signature(CorpusOptions).parameters) == list(
        inspect.signature(Corpus).parameters
    )


def test_jsonl_prints_what_is_kept_and_unfiltered_prints_all(tmp_path, caplog):
    pairs = [("a", "b"), ("c", ""), ("long", "lang")]
    path = write(tmp_path, "a.tsv", as_tsv(pairs))
    assert printed_pairs("--data", path, "--jsonl", "--max-characters", 3) == pairs[:1]
    assert "1 dropped as too long (line 3)" in caplog.text
    assert printed_pairs("--data", path, "--unfiltered") == pairs


def test_the_summary_gives_counts_lengths_drops_duplicates_and_pairs(tmp_path):
    pairs = [("a b", "c"), ("a b", "c"), ("d", ""), ("e f g h", "e f g h")]
    text = run("--data", write(tmp_path, "a.tsv", as_tsv(pairs))).stdout
    assert "4 pairs read, 3 kept\n  1 dropped as empty on one side (line 3)" in text
    assert "duplicates: 1\n" in text
    assert "sides are the same: 1\n" in text
    assert re.search(r"source words +2 +4 +4\n", text)
    assert "source: a b\ntarget: c\n" in text


def test_users_text_stays_text_on_the_terminal(tmp_path):
    path = write(tmp_path, "a.tsv", as_tsv([("[red]$x$[/red]", "\x1b[2Jgone")]))
    assert "source: [red]$x$[/red]\ntarget: \\x1b[2Jgone\n" in run("--data", path).stdout


def test_unequal_files_print_no_pairs(tmp_path):
    source, target = write(tmp_path, "en", "a\nb\nc\n"), write(tmp_path, "de", "A\nC\n")
    result = run("--source", source, "--target", target, "--jsonl")
    assert isinstance(result.exception, InputError)
    assert not result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name a corpus"),
        (["--source", "empty"], "needs its own --target"),
        (["--data", "empty"], "No usable pairs"),
        (["--source", "empty", "--target", "empty", "--source-column", "1"], "applies to --data"),
        (["--data", "empty", "--unfiltered", "--max-characters", "5"], "takes no limits"),
    ],
)
def test_mistakes_raise_one_plain_message(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(write(tmp_path, "empty", "").parent)
    error = run(*arguments).exception
    assert isinstance(error, InputError)
    assert message in str(error)


def test_aligned_validation_files_ignore_the_training_tables_settings():
    (valid,) = CorpusOptions(["en"], ["de"], source_column="2").corpora(
        beside=CorpusOptions(data=["a"])
    )
    assert valid.source_column is None


@pytest.mark.parametrize("limit", ["max_characters", "max_length_ratio"])
def test_the_help_states_the_librarys_defaults(limit):
    (option,) = inspect.signature(corpus).parameters[limit].annotation.__metadata__
    assert float(option.show_default) == getattr(PairLimits(), limit)


def test_an_encoding_leaves_the_utf8_file_beside_an_old_one_alone(cli, tmp_path):
    flags = []
    for encoding in ("cp1250", "utf-8"):
        (tmp_path / encoding).write_text("en\tpl\nA turtle\tŻółw\n", encoding)
        flags += ["--data", tmp_path / encoding]
    result = cli("corpus", *flags, "--encoding", "cp1250", "--unfiltered")
    assert result.out.count("Żółw") == 2
