import os
import subprocess
import sys
import threading
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf

from keras_transformer.common.messages import reason_of
from keras_transformer.engine import cores_to_come, load_for_this_machine, loading
from keras_transformer.engine.own_session import OwnSession

COUNT_THREADS = """
import os, pathlib, sys, tensorflow as tf
from keras_transformer.engine import load_for_this_machine

def threads():  # All of TensorFlow's have a name, but for those that share an op.
    names = pathlib.Path("/proc/self").glob("task/*/comm")
    return sum(not name.read_text().startswith("tf_") for name in names)

before = threads()
loaded = load_for_this_machine(pathlib.Path(sys.argv[1]))
print(threads() - before, "TF_OVERRIDE_GLOBAL_THREADPOOL" in os.environ)
"""


@pytest.fixture
def small_export(tmp_path):
    saved, cores = tf.Module(), cores_to_come()
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], ["b"]), "?")
    saved.resources = [cores, table]
    saved.answer = tf.function(
        lambda text: {"text": table[text] + text, "cores": cores + 0}, autograph=False
    ).get_concrete_function(tf.TensorSpec([None], tf.string, "text"))
    tf.saved_model.save(saved, tmp_path, {"answer": saved.answer})
    return tmp_path


@pytest.mark.parametrize("threads", ["", "1"], ids=["in its own session", "in the process"])
def test_an_export_answers_alike_wherever_it_runs(small_export, threads, monkeypatch):
    monkeypatch.setenv("TF_NUM_INTRAOP_THREADS", threads)
    monkeypatch.setattr(loading, "one_for_each_core", lambda: 5)
    loaded = load_for_this_machine(small_export)
    assert hasattr(loaded, "resources") == bool(threads)
    for function in (loaded.answer, loaded.signatures["answer"]):
        outputs = function(text=tf.constant([b"a", b"\xff\0"]))
        assert outputs["text"].numpy().tolist() == [b"ba", b"?\xff\0"]
        assert outputs["cores"] == 5
        assert function(text=tf.constant([], tf.string))["text"].shape == (0,)


def test_a_servers_call_runs_one_batch_at_a_time(small_export):
    assert (
        load_for_this_machine(small_export, calls=3).answer(text=tf.constant(["a"]))["cores"] == 1
    )


def test_each_call_keeps_to_a_thread_and_none_waits_for_another():
    meeting = threading.Barrier(3)

    def thread_of(meets):
        if meets:
            meeting.wait(timeout=30)
        return np.int64(threading.get_native_id())

    def threads(meets):
        return {
            "threads": tf.stack([tf.numpy_function(thread_of, [meets], tf.int64) for _ in "ab"])
        }

    def load():
        traced = tf.function(threads, autograph=False)
        function = traced.get_concrete_function(tf.TensorSpec([], tf.bool, "meets"))
        return types.SimpleNamespace(run=function, signatures={}), []

    loaded = OwnSession(calls=3).load(load)

    def call(meets):
        (thread,) = set(loaded.run(meets=tf.constant(meets))["threads"].numpy())
        return thread

    with pytest.raises(tf.errors.InvalidArgumentError):  # It must give its thread back.
        loaded.run()
    with ThreadPoolExecutor(3) as callers:
        assert len(set(callers.map(call, [True] * 3))) == 3
    assert len({call(False) for _ in range(6)}) == 1


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_session_has_one_thread_and_the_process_keeps_its_own(small_export):
    environment = {name: value for name, value in os.environ.items() if "_THREADS" not in name}
    command = [sys.executable, "-c", COUNT_THREADS, small_export]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    cores = len(os.sched_getaffinity(0))
    assert result.stdout.split() == [str(cores + 1), "False"], result.stderr


@pytest.mark.parametrize("is_missing", [True, False], ids=["missing", "changed"])
def test_damaged_weights_are_named_where_the_user_has_them(small_export, is_missing):
    file = next(small_export.glob("variables/*.data-*"))
    file.unlink() if is_missing else file.write_bytes(b"\7" + file.read_bytes()[1:])
    with pytest.raises(tf.errors.OpError) as raised:
        load_for_this_machine(small_export)
    assert f"{small_export}/variables" in reason_of(raised.value)
