"""The README's commands, typed into a shell as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import keras_transformer as kt
from tests.project.documented import blocks
from tests.training.helpers import small_config

PATIENCE = 1200  # Seconds, after which a command counts as hung.


def commands_of(block):
    """(line, the output that a comment below it shows) for each line that runs our command."""
    lines = block.replace("\\\n", "").splitlines()
    return [
        (line, below[2:] if below.startswith("# ") else None)
        for line, below in zip(lines, [*lines[1:], ""], strict=True)
        if re.search(r"(^|\| )keras-transformer ", line)
    ]


def block_with(words):
    return next(block for block in blocks("README.md", "sh") if words in block)


def shell(line):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    options = {"env": os.environ | {"PATH": path}, "encoding": "utf-8", "timeout": PATIENCE}
    done = subprocess.run(["bash", "-o", "pipefail", "-c", line], capture_output=True, **options)
    assert done.returncode == 0, f"{line}\n{done.stderr}"
    return done.stdout.strip()


@pytest.mark.published
def test_the_first_commands_print_what_the_readme_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands = commands_of(block_with("keras-transformer import"))
    assert any(shown for _, shown in commands)
    for line, shown in commands:
        printed = shell(line)
        assert shown in (None, printed)

    [request] = re.findall(r'\{"instances": \["(.*)"\]\}', block_with("docker run"))
    assert kt.Translator.load("models/translator").translate([request]) == ["Ein Hund läuft."]


@pytest.mark.slow
def test_the_commands_that_train_on_two_files(pairs, tmp_path, monkeypatch):
    small_config(tmp_path, pairs)
    monkeypatch.chdir(tmp_path)
    brief = "--max-steps 2 --set model.num_layers=1 --set translation.extra_length=2"
    commands = [line for line, _ in commands_of(block_with("--source train.en"))]
    _, translated, exported = (
        shell(line.replace("keras-transformer train", f"keras-transformer train {brief}"))
        for line in commands
    )
    assert len(translated.splitlines()) == 1
    assert Path(exported, "saved_model.pb").exists()
