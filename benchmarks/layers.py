"""The time and peak memory of a training step, beside KerasHub's layers.

Each contender lives in a process of its own, and they take their steps in turn:

    python -m benchmarks.layers [--backend jax] [--padded]
"""

import argparse
import contextlib
import json
import os
import platform
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
ENCODER_BATCHES = {128: 16, 2048: 1}  # By length.
WARM_UP_STEPS = 2


def encoder_step(whose: str, batch: int, length: int, padded: bool) -> Callable[[], Any]:
    """Four layers of width 256. No dropout, since KerasHub's one rate covers attention too."""
    import keras
    import keras_hub  # By both contenders, so that the imports' memory is alike.
    import numpy as np

    import keras_transformer as kt

    if whose == "KerasHub":
        layers = [keras_hub.layers.TransformerEncoder(1024, 4) for _ in range(4)]
    else:
        layers = [kt.layers.Encoder(num_layers=4, num_heads=4, d_ff=1024, dropout=0.0)]
    masking = [keras.layers.Masking()] if padded else []
    model = keras.Sequential([keras.Input((length, 256)), *masking, *layers])
    model.compile("adam", "mse")
    x, y = np.random.default_rng(0).normal(size=(2, batch, length, 256)).astype("float32")
    if padded:
        x[::2, -length // 4 :] = 0
    return lambda: model.train_on_batch(x, y)


def work(job: dict[str, Any]) -> None:
    """Takes a step for each line of standard input, and answers with what it cost."""
    with contextlib.redirect_stdout(sys.stderr):
        step = encoder_step(**job)
    for _ in sys.stdin:
        wall, cpu = time.perf_counter(), time.process_time()
        step()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
        print(time.perf_counter() - wall, time.process_time() - cpu, megabytes, flush=True)


@contextlib.contextmanager
def worker(job: dict[str, Any], backend: str) -> Iterator[Callable[[], list[float]]]:
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "KERAS_BACKEND": backend}
    command = [sys.executable, "-P", __file__, "--job", json.dumps(job)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, env=environment, stderr=log, text=True, **pipes) as process,
    ):

        def step() -> list[float]:
            print(file=process.stdin, flush=True)
            if not (answer := process.stdout.readline()):
                log.seek(0)
                sys.exit(f"{job} failed:\n{log.read()}")
            return [float(number) for number in answer.split()]

        yield step


def compare(work: str, contenders: dict[str, dict[str, Any]], backend: str, steps: int) -> None:
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(worker(job, backend)) for job in contenders.values()]
        rounds = [[step() for step in workers] for _ in range(WARM_UP_STEPS + steps)]
    for name, costs in zip(contenders, zip(*rounds[WARM_UP_STEPS:], strict=True), strict=True):
        wall, cpu, peak = zip(*costs, strict=True)
        times = " | ".join(f"{1000 * statistics.median(t):,.0f}" for t in (wall, cpu))
        print(f"| {work} | {name} | {times} | {max(peak):,.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--backend", choices=["tensorflow", "jax", "torch"], default="tensorflow")
    parser.add_argument("--padded", action="store_true", help="give the encoders a padding mask")
    parser.add_argument("--steps", type=int, default=9, help="how many to take the median of")
    parser.add_argument("--job", type=json.loads, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.job:
        work(args.job)
        return

    print(f"{args.backend}, {os.cpu_count()} cores, {platform.machine()}\n")
    print("| Training step | Whose | ms | CPU ms | Peak MB |\n|---|---|---|---|---|")
    for length, batch in ENCODER_BATCHES.items():
        job = {"batch": batch, "length": length, "padded": args.padded}
        contenders = {whose: {**job, "whose": whose} for whose in ("ours", "KerasHub")}
        compare(f"Encoder, {batch} × {length:,}", contenders, args.backend, args.steps)


if __name__ == "__main__":
    main()
