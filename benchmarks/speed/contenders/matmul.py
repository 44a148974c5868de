"""The machine's rate at large float32 matrix products, as the tokens that it would train on."""

import importlib

import numpy as np

from benchmarks.speed.corpus import flops_per_target_token
from benchmarks.speed.rows import Job
from benchmarks.speed.workers import Clock

_SIZE = 2048


def multiply(job: Job, clock: Clock, *, library: str) -> None:
    module = importlib.import_module(library)
    if library == "torch":
        module.set_num_threads(job.threads)
    a, b, out = map(module.asarray, np.random.default_rng(0).random((3, _SIZE, _SIZE), np.float32))
    tokens = 2 * _SIZE**3 / flops_per_target_token(job)
    while True:
        module.matmul(a, b, out=out)
        clock.tick(tokens)
