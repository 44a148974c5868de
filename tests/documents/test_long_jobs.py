"""A job that is stopped goes on, and leaves nothing behind."""

import json
import os
import signal

import pytest

from keras_transformer.common.errors import InputError
from keras_transformer.common.files import new_folder, replacing, write_bytes
from keras_transformer.documents import Journal, journal
from tests.fake_translators import Fake, Job, shout

TEXTS = [f"This is sentence number {n:03}." for n in range(300)]


def stopping_at(text, stop):
    return Fake(lambda own: stop() if own == text else shout(own))


def interrupt():
    raise KeyboardInterrupt


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def in_a_child(work):
    if not (child := os.fork()):
        try:
            work()
        finally:
            os._exit(0)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("stop", [interrupt, kill])
def test_the_same_job_goes_on_where_it_was_stopped(tmp_path, stop):
    job = Job(tmp_path, "a.json", json.dumps(TEXTS))
    if stop is kill:
        in_a_child(lambda: job.run(stopping_at(TEXTS[-1], kill)))
    else:
        with pytest.raises(KeyboardInterrupt):
            job.run(stopping_at(TEXTS[-1], interrupt))
    assert json.loads(job.run()) == [text.upper() for text in TEXTS]
    assert TEXTS[0] not in job.asked
    assert names_in(tmp_path) == [".out-a.json.record", "a.json", "out-a.json"]


@pytest.mark.parametrize(("change", "setup"), [(str.title, None), (shout, {"a": "term"})])
def test_work_of_another_model_or_glossary_is_not_used(tmp_path, change, setup):
    job = Job(tmp_path, "a.json", json.dumps(TEXTS))
    with pytest.raises(KeyboardInterrupt):
        job.run(stopping_at(TEXTS[-1], interrupt))
    job.run(Fake(change), setup=setup)
    assert set(job.asked) == set(TEXTS)


def test_a_batch_shrinks_to_the_time_that_may_be_lost(tmp_path, monkeypatch):
    clock, sizes = [0], []
    monkeypatch.setattr(journal.time, "monotonic", lambda: clock[0])

    def a_second_a_row(texts, is_markup):
        clock[0] += len(texts)
        sizes.append(len(texts))
        return Fake()(texts, is_markup)

    with Journal(tmp_path / "out", a_second_a_row, None) as kept:
        kept.results(TEXTS, False)
    assert max(sizes) <= 60
    assert max(sizes[1:]) == 35


def test_two_runs_do_not_share_an_output(tmp_path):
    job = Job(tmp_path, "a.json", '["Go"]')
    with Journal(job.output, Fake(), None) as other:
        other.results(["a"], False)
        with pytest.raises(InputError, match="Another run"):
            job.run()


def test_identical_messages_are_translated_once(tmp_path):
    job = Job(tmp_path, "a.json", json.dumps(["Go {a}", " Go {b}\n", "<b>Go %1$s</b>"] * 1000))
    job.run()
    assert (job.asked, job.report.translated) == (["Go {0}"], 3000)


@pytest.mark.parametrize("name", ["missing/a.json", "a" * 245 + ".json", "."])
def test_an_output_that_cannot_be_written_is_found_before_any_work(tmp_path, name):
    job, translator = Job(tmp_path, "a.json", '["Go"]'), Fake()
    job.output = tmp_path / name
    with pytest.raises(InputError, match="cannot be written"):
        job.run(translator)
    assert translator.asked == []


@pytest.mark.filterwarnings("ignore:.*fork")
def test_what_a_kill_left_is_removed_but_not_what_is_being_written(tmp_path):
    def killed_import():
        with new_folder(tmp_path / "run") as folder:
            (folder / "weights").touch()
            kill()

    with replacing(tmp_path / "a") as partial:
        partial.write_text("a")
        in_a_child(killed_import)
        assert any(path.is_dir() for path in tmp_path.iterdir())
        write_bytes(tmp_path / "b", b"b")
    assert names_in(tmp_path) == ["a", "b"]
