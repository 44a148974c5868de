import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
COMMANDS = "demo train translate evaluate export corpus score attention average import".split()  # noqa: SIM905


def python(*arguments, **options):
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    command = [sys.executable, *map(str, arguments)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, env=environment, encoding="utf-8", **pipes, **options)


@pytest.fixture
def files(pairs, tmp_path):
    paths = tmp_path / "test.en", tmp_path / "test.de"
    for path, lines in zip(paths, zip(*pairs[-10:], strict=True), strict=True):
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return paths


@pytest.fixture
def model(translator, saved_translator, monkeypatch):
    """A run folder, which no test has to load and trace anew."""
    monkeypatch.setattr(
        type(translator), "load", lambda _, **changes: translator.with_settings(**changes)
    )
    return saved_translator


def test_help_answers_without_loading_tensorflow():
    script = f"""
import sys
from keras_transformer_cli.app import app
for command in [[], *([name] for name in {COMMANDS})]:
    app([*command, "--help"], standalone_mode=False)
sys.exit(any(name in sys.modules for name in ("tensorflow", "keras")))
"""
    process = python("-c", script)
    out, err = process.communicate()
    assert (process.returncode, err) == (0, "")
    assert out.count("Usage") == 1 + len(COMMANDS)


@pytest.mark.slow
def test_a_pipe_is_answered_line_by_line_without_noise_and_may_close(exported, translator):
    with python("-m", "keras_transformer_cli", "translate", exported.parent) as process:
        print("The dog sees a cat.", file=process.stdin, flush=True)
        assert [process.stdout.readline()[:-1]] == translator.translate(["The dog sees a cat."])
        process.stdout.close()
        print("A cat sees the dog.", file=process.stdin, flush=True)
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == ("", 0)


@pytest.mark.slow
def test_verbose_shows_tensorflows_own_messages():
    process = python("-m", "keras_transformer_cli", "translate", "nowhere", "--verbose")
    *noise, error = process.communicate()[1].splitlines()
    assert noise
    assert error.startswith("Error: nowhere does not exist")


@pytest.mark.slow
def test_translate_reads_and_writes_files_with_a_run_folder(
    cli, saved_translator, translator, files
):
    output = files[0].with_suffix(".out")
    result = cli(
        "translate", saved_translator, "--input", files[0], "--output", output, "--beam-size", 2
    )
    assert (result.status, result.out, result.err) == (0, "", "")
    assert output.read_text("utf-8").splitlines() == translator.translate(
        files[0].read_text().splitlines()
    )


def test_a_refused_line_is_named_and_the_others_are_answered(cli, model, translator):
    [answer] = translator.translate(["A dog sees a cat."])
    result = cli(
        "translate", model, stdin=f"A dog sees a cat.\n{'x' * 100_000}\n\nA dog sees a cat."
    )
    assert (result.status, result.out) == (1, f"{answer}\n\n\n{answer}\n")
    assert "too long: line 2." in result.err


def test_scores_n_best_and_prefixes_keep_one_line_for_each(cli, model, translator, tmp_path):
    text = "The dog sees a cat."
    [best] = translator.translate_with_scores([text])
    scored = cli("translate", model, "--scores", "--segments", stdin=text).out
    assert scored == f"{best.text}\t{best.score:.4f}\tok\n"

    row, blank = map(
        json.loads, cli("translate", model, "--n-best", 3, stdin=f"{text}\n\n").out.splitlines()
    )
    assert (row["translations"][0], len(row["scores"]), blank["translations"]) == (
        best.text,
        3,
        [""],
    )

    (tmp_path / "starts").write_text("Heute sieht\n")
    assert cli("translate", model, "--prefixes", tmp_path / "starts", stdin=text).out.startswith(
        "Heute sieht "
    )
    assert (
        "fewer lines"
        in cli("translate", model, "--prefixes", tmp_path / "starts", stdin="a\nb\n").err
    )


@pytest.mark.slow
def test_sampling_repeats_with_a_seed(cli, model):
    def sample(seed):
        arguments = ["--top-k", 20, "--temperature", 3, "--seed", seed]
        return cli("translate", model, *arguments, stdin="The dog sees a cat.\n" * 3).out

    assert sample(1) == sample(1) != sample(2)


def test_evaluate_agrees_with_sacrebleu(cli, model, translator, files):
    import sacrebleu

    files[1].write_text(
        files[1].read_text("utf-8").replace(" der ", " die ").replace("ein", "kein"), "utf-8"
    )
    sources, references = (path.read_text("utf-8").splitlines() for path in files)
    scores = json.loads(
        cli("evaluate", model, "--source", files[0], "--target", files[1], "--json").out
    )
    translations = translator.translate(sources)
    assert 30 < scores["bleu"] == sacrebleu.corpus_bleu(translations, [references]).score < 99
    assert scores["chrf"] == sacrebleu.corpus_chrf(translations, [references]).score
    assert "case:mixed" in scores["signature"]


def test_score_tells_a_translation_from_another_sentence(cli, model, files):
    def scores(target):
        out = cli("score", model, "--source", files[0], "--target", target).out
        return [float(line.split("\t")[0]) for line in out.splitlines()]

    assert len(scores(files[1])) == 10
    assert min(scores(files[1])) > max(scores(files[0]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("translate {tmp}/nowhere", "does not exist"),
        ("translate {export} --beam-size 2", "is an export: its search settings are fixed"),
        ("translate {run} --input {tmp}/nowhere", "nowhere"),
        ("translate {run} --top-k 0", "top_k"),
        ("translate {run} --seed 1", "--seed is for sampling"),
        ("translate {run} --n-best 9", "needs a beam as wide"),
        ("evaluate {run}", "Name the pairs"),
        ("train --out {tmp}/run --source {en} --target {tmp}/short", "10 lines.*2"),
        ("train --out {tmp}/run --source {en} --target {de} --set model.depth=3", "'model.depth'"),
        ("train --out {tmp}/run --set depth", "KEY=VALUE"),
        ("train --out {en}", "is a file"),
        ("train --out {tmp}/run --encoding cp1251", "--encoding applies to files"),
        ("train multi30k --out {tmp}/run --data-dir {tmp}/nowhere", "does not exist"),
    ],
)
def test_a_mistake_ends_in_one_plain_message(
    cli, saved_translator, exported, files, tmp_path, arguments, message
):
    (tmp_path / "short").write_text("a\nb\n")
    names = {
        "tmp": tmp_path,
        "run": saved_translator,
        "export": exported,
        "en": files[0],
        "de": files[1],
    }
    result = cli(*(argument.format(**names) for argument in arguments.split()))
    assert (result.status, result.out) == (1, "")
    assert re.fullmatch(f"Error: .*{message}.*\n", result.err)
    assert not (tmp_path / "run").exists()
