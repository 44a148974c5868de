"""Real processes: killed at a random moment, and as two workers on loopback."""

import contextlib
import json
import os
import random
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
import yaml

from keras_transformer.training.state.checkpoints import checkpoint_files, read_checkpoint
from tests.training import worker
from tests.training.helpers import assert_same_weights, small_config

ROOT = Path(__file__).parents[2]
STEPS = 120
PATIENCE = 600  # Seconds, after which a process counts as hung.


@contextlib.contextmanager
def started(commands, logs):
    """One process for each command. Two or more are the workers of a cluster."""
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in commands]
        cluster = {"worker": [f"127.0.0.1:{s.getsockname()[1]}" for s in sockets]}
    with contextlib.ExitStack() as stack:
        processes = []
        for index, command in enumerate(commands):
            environment = {**os.environ, "no_proxy": "127.0.0.1"}
            if len(commands) > 1:
                task = {"type": "worker", "index": index}
                environment["TF_CONFIG"] = json.dumps({"cluster": cluster, "task": task})
            log = stack.enter_context((logs / f"{index}.log").open("w"))
            command = [sys.executable, "-m", *map(str, command)]
            process = subprocess.Popen(command, cwd=ROOT, env=environment, stderr=log)
            stack.enter_context(process)
            stack.callback(process.kill)
            processes.append(process)
        yield processes


def run_to_the_end(commands, logs):
    with started(commands, logs) as processes:
        for index, process in enumerate(processes):
            assert process.wait(PATIENCE) == 0, (logs / f"{index}.log").read_text()


def wait_for_a_new_checkpoint(run, processes):
    known, deadline = checkpoint_files(run / "checkpoints"), time.monotonic() + PATIENCE
    while checkpoint_files(run / "checkpoints") == known:
        assert time.monotonic() < deadline
        assert all(process.poll() is None for process in processes)
        time.sleep(0.01)


@pytest.mark.slow
def test_two_workers_end_with_one_devices_weights_and_logs(tmp_path):
    outputs = [tmp_path / f"{index}.npz" for index in range(2)]
    run_to_the_end([["tests.training.worker", output] for output in outputs], tmp_path)
    expected = worker.fit(tf.distribute.get_strategy())
    for output in outputs:
        with np.load(output) as arrays:
            assert_same_weights(list(arrays.values()), expected)


@pytest.mark.slow
def test_a_run_that_is_killed_and_restarted_ends_as_one_never_killed(pairs, tmp_path):
    workers = 2
    config = small_config(
        tmp_path, pairs, max_steps=STEPS, validate_every=40, checkpoint_every=7, moving_average=0.9
    )
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    unbroken, broken = tmp_path / "unbroken", tmp_path / "broken"

    def commands(run):
        return [
            ["keras_transformer_cli", "train", tmp_path / "config.yaml", "--out", run]
        ] * workers

    run_to_the_end(commands(unbroken), tmp_path)
    assert len(list(unbroken.glob("logs/train/*"))) == 1  # Only the chief writes.

    with started(commands(broken), tmp_path) as processes:
        wait_for_a_new_checkpoint(broken, processes)
        time.sleep(random.Random(workers).uniform(0, 0.4))
        processes[-1].kill()
        assert processes[-1].wait() == -signal.SIGKILL
    with started(commands(broken), tmp_path) as processes:
        wait_for_a_new_checkpoint(broken, processes)
        processes[-1].terminate()
        assert [process.wait(PATIENCE) for process in processes] == [128 + signal.SIGTERM] * workers
    assert "which is saved" in (tmp_path / "0.log").read_text()
    run_to_the_end(commands(broken), tmp_path)

    expected, actual = (
        read_checkpoint(run / f"checkpoints/step-{STEPS:08}.npz") for run in (unbroken, broken)
    )
    assert actual.state == expected.state
    assert_same_weights(list(actual.arrays.values()), list(expected.arrays.values()), atol=0)
