"""The default signature of our SavedModel, with none of our Python."""

import itertools

import tensorflow as tf
import tensorflow_text  # noqa: F401 (registers the graph's text ops)

from benchmarks.speed.rows import Job
from benchmarks.speed.workers import Clock


def decode(job: Job, clock: Clock) -> None:
    model = tf.saved_model.load(str(job.folder / "export" / "1"))
    translate = model.signatures["serving_default"]
    for request in itertools.cycle(job.requests()):
        translations = translate(text=tf.constant(request))["translation"]
        clock.tick([text.decode() for text in translations.numpy()])
