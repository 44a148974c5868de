"""The `serve` command, and the front door on a real export."""

import logging
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from keras_transformer.server import bound_socket, export_of, preparing
from tests.server.fakes import PATIENCE, Running, until


@pytest.fixture(autouse=True)
def _in_folders_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("KERAS_TRANSFORMER_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--host 0.0.0.0", "--api-keys FILE, or add --open"),
        ("--api-keys keys --open", "only one of them"),
        ("--api-keys keys", "keys does not exist"),
        ("--target-lang de", "must both name a language"),
        ("--tf-serving unix:none", "model is not an export"),
        ("", "model holds no model"),
    ],
)
def test_a_mistake_is_named_before_anything_listens(cli, flags, said):
    Path("model").mkdir()
    result = cli("serve", "model", "--port", 0, "--data", "data", *flags.split())
    assert result.status == 1
    assert said in result.err


def test_a_port_that_is_taken(cli):
    with bound_socket("127.0.0.1", 0) as taken:
        taken.listen()
        assert "Choose another" in cli("serve", "model", "--port", taken.getsockname()[1]).err


def test_an_export_that_cannot_be_loaded_ends_the_command(cli):
    Path("base/1").mkdir(parents=True)
    result = cli("serve", "base", "--port", 0, "--data", "data")
    assert result.status == 1
    assert "is not a whole export" in result.err.splitlines()[-1]


def test_a_run_is_exported_once_and_again_when_it_changes(monkeypatch):
    made = []

    def export(model, base):
        made.append(model)
        (base / "1").mkdir(parents=True)

    monkeypatch.setattr(preparing, "_export_in_a_process", export)
    Path("run").mkdir()
    Path("run/translator.json").write_text("{}")
    first = export_of("run")
    assert export_of("./run") == first != export_of("owner/name") == export_of("owner/name")
    Path("run/model.keras").write_text("trained")
    assert export_of("run").exists()
    assert (made, first.exists()) == (["run", "owner/name", "run"], False)


def test_the_exporting_process_hands_back_its_warnings(monkeypatch):
    ours = logging.getLogger("keras_transformer")
    monkeypatch.setattr(ours, "handlers", [])
    monkeypatch.setattr(preparing.pretrained, "load", lambda name: ours.warning("Not for sale."))
    monkeypatch.setattr(preparing, "export_saved_model", lambda *_, signatures: None)
    assert preparing._export("owner/name", Path("base")) == ["Not for sale."]


@pytest.mark.slow
def test_a_real_export_from_the_start_to_sigterm(exported, translator, pairs, meanwhile):
    shutil.copytree(exported, "base/1")
    flags = "serve base --port 0 --data data --source-lang en --target-lang de"
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    command = [sys.executable, "-m", "keras_transformer_cli", *flags.split()]
    process = subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)
    try:
        ready = next(line for line in process.stderr if line.startswith("Ready"))
        server = Running(re.search(r"http\S+", ready)[0])
        texts = [source for source, _ in pairs[:16]]
        answers = [meanwhile(server.libre().translate, text, "en", "de") for text in texts]
        assert [answer.result() for answer in answers] == translator.translate(texts)

        client = server.deepl()
        glossary = client.create_glossary("pets", "en", "de", {"dog": "Katze"})
        options = {"tag_handling": "xml", "ignore_tags": "x"}
        found = client.translate_text_with_glossary("The dog sees <x>it</x>.", glossary, **options)
        assert "Katze" in found.text
        assert "<x>it</x>" in found.text

        shutil.copytree(exported, ".broken")
        Path(".broken/saved_model.pb").write_bytes(b"damaged")
        Path(".broken").rename("base/2")
        assert "base/2 is passed over" in next(process.stderr)

        long = meanwhile(server.translate, [source for source, _ in pairs[:300]])
        until(lambda: long.done() or server.metric("queue_characters"))
        process.send_signal(signal.SIGTERM)
        assert len(long.result().json()["translatedText"]) == 300
        assert process.wait(PATIENCE) == 0
    finally:
        process.kill()
        process.communicate()
