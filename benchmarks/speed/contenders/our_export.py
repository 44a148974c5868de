"""The default signature of our SavedModel, with none of our Python."""

import itertools

import tensorflow as tf
import tensorflow_text  # noqa: F401 (registers the graph's text ops)

from benchmarks.speed.rows import Job
from benchmarks.speed.workers import Clock


def decode(job: Job, clock: Clock, *, split: bool = False) -> None:
    """With `split`, each thread takes its own part of a request."""
    if split:
        tf.config.threading.set_intra_op_parallelism_threads(1)
    model = tf.saved_model.load(str(job.folder / ("split-export" if split else "export") / "1"))
    translate = model.signatures["serving_default"]
    for request in itertools.cycle(job.requests()):
        translations = translate(text=tf.constant(request))["translation"]
        clock.tick([text.decode() for text in translations.numpy()])
