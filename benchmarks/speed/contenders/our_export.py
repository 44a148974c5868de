"""`Translator` on an export, with its defaults."""

import itertools

import keras_transformer as kt
from benchmarks.speed.rows import Job
from benchmarks.speed.workers import Clock


def decode(job: Job, clock: Clock, *, precision: str) -> None:
    translator = kt.Translator.load(job.folder / f"ours-{precision}")
    for request in itertools.cycle(job.requests()):
        clock.tick([result.text for result in translator.translate_with_scores(request)])
