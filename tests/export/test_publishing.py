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


def start_export(run, base):
    script = (
        "import sys, keras_transformer as kt;"
        "kt.export.export_saved_model(kt.Translator.load(sys.argv[1]), sys.argv[2])"
    )
    return subprocess.Popen([sys.executable, "-c", script, run, base], cwd=ROOT)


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


@pytest.mark.exhaustive
def test_a_killed_export_leaves_no_numbered_folder_that_is_not_whole(
    saved_translator, exported, tmp_path
):
    stages = ["variables", "assets.extra/manifest.json"]  # The first write, and the last.
    for stage in stages:
        earlier = set(tmp_path.glob(f"*/{stage}"))
        with start_export(saved_translator, tmp_path) as process:
            while process.poll() is None and not _appeared(tmp_path, stage, earlier):
                time.sleep(0.001)
            process.kill()
        assert _appeared(tmp_path, stage, earlier)
        for version in tmp_path.glob("[0-9]*"):
            assert files(version) == files(exported)

    publish_text(tmp_path, "a")
    assert all(name.isdigit() for name in names(tmp_path))


def _appeared(base, stage, earlier):
    try:
        return bool(set(base.glob(f"*/{stage}")) - earlier)
    except FileNotFoundError:  # A folder was cleared or renamed under the search.
        return False


@pytest.mark.exhaustive
def test_two_processes_export_at_once(saved_translator, translator, tmp_path):
    with (
        start_export(saved_translator, tmp_path) as a,
        start_export(saved_translator, tmp_path) as b,
    ):
        assert (a.wait(), b.wait()) == (0, 0)
    assert names(tmp_path) == ["1", "2"]
    for version in tmp_path.iterdir():
        assert kt.Translator.load(version).translate(["A dog."]) == translator.translate(["A dog."])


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
