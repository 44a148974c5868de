import concurrent.futures
import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import keras_transformer as kt
from keras_transformer.export import export_saved_model
from keras_transformer.export.publishing import publish, staging
from keras_transformer.translator import storage

ROOT = Path(__file__).parents[2]


def publish_text(base, text):
    with staging(base) as folder:
        (folder / "content").write_text(text)
        return publish(folder)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def files(version):
    return {path.relative_to(version) for path in version.rglob("*") if path.is_file()}


def test_versions_count_up_from_one_and_leave_nothing_else(tmp_path):
    base = tmp_path / "new/base"
    assert [publish_text(base, text) for text in "ab"] == [base / "1", base / "2"]
    assert names(base) == ["1", "2"]
    assert (base / "1/content").read_text() == "a"


def test_the_next_version_is_above_all_others_and_replaces_nothing(tmp_path):
    for name in ("9", "010", "archive", ".partial-other-machine." + "0" * 32):
        (tmp_path / name).mkdir()
    (tmp_path / "11").write_text("a file")
    before = names(tmp_path)
    assert publish_text(tmp_path, "a").name == "12"
    assert names(tmp_path) == sorted([*before, "12"])


def test_exports_that_want_the_same_number_each_get_their_own(tmp_path, monkeypatch):
    together, versions = threading.Barrier(4, timeout=60), storage.versions

    def look_at_once(base):
        seen = versions(base)
        together.wait()
        return seen

    monkeypatch.setattr(storage, "versions", look_at_once)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        published = list(pool.map(lambda text: publish_text(tmp_path, text), "abcd"))
    assert names(tmp_path) == ["1", "2", "3", "4"]
    assert [(version / "content").read_text() for version in published] == list("abcd")


def test_what_a_kill_left_is_cleared_but_not_a_running_export(tmp_path):
    with staging(tmp_path) as running:
        publish_text(tmp_path, "a")
        assert running.exists()
    running.mkdir()  # As if it had been killed.
    publish_text(tmp_path, "b")
    assert names(tmp_path) == ["1", "2"]


def test_a_server_under_another_user_can_read_a_version(tmp_path):
    umask = os.umask(0o022)
    try:
        assert publish_text(tmp_path, "a").stat().st_mode & 0o777 == 0o755
    finally:
        os.umask(umask)


HALF_AN_EXPORT = """
import pathlib, sys
from keras_transformer.export.publishing import staging
with staging(pathlib.Path(sys.argv[1])) as folder:
    (folder / "saved_model.pb").write_text("half")
    print(folder, flush=True)
    sys.stdin.read()
"""


@pytest.mark.slow
def test_the_export_of_another_process_is_left_alone_until_it_is_killed(tmp_path):
    command = [sys.executable, "-c", HALF_AN_EXPORT, tmp_path]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ROOT, text=True, **pipes) as process:
        half = Path(process.stdout.readline().strip(), "saved_model.pb")
        assert publish_text(tmp_path, "a").name == "1"
        assert half.exists()
        process.kill()
    assert list(storage.versions(tmp_path)) == [1]
    publish_text(tmp_path, "b")
    assert names(tmp_path) == ["1", "2"]


@pytest.mark.slow
def test_a_version_appears_whole_and_needs_nothing_from_the_run(
    saved_translator, exported, translator, tmp_path
):
    run, base = shutil.copytree(saved_translator, tmp_path / "run"), tmp_path / "base"
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        export = pool.submit(export_saved_model, kt.Translator.load(run), base)
        while not (base / "1").exists() and not export.done():
            time.sleep(0.005)
        first_seen = files(base / "1")
    assert first_seen == files(export.result()) == files(exported)

    shutil.rmtree(run)
    moved = base.rename(tmp_path / "moved")
    assert kt.Translator.load(moved).translate(["A dog."]) == translator.translate(["A dog."])
