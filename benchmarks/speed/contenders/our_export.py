"""The default signature of our SavedModel, with none of our Python."""

import itertools

import tensorflow as tf
import tensorflow_text  # noqa: F401 (registers the graph's text ops)

from benchmarks.speed.rows import Job
from benchmarks.speed.workers import Clock


def decode(job: Job, clock: Clock, *, precision: str) -> None:
    model = tf.saved_model.load(str(job.folder / f"ours-{precision}" / "1"))
    translate = model.signatures["serving_default"]
    for request in itertools.cycle(job.requests()):
        translations = translate(text=tf.constant(request))["translation"]
        clock.tick([text.decode() for text in translations.numpy()])
