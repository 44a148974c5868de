"""`Transformer.fit` on `make_dataset` under MirroredStrategy, with nothing tuned."""

import collections
import json
from typing import Any

import numpy as np
import tensorflow as tf

import keras_transformer as kt
from benchmarks.speed.contenders._keras_training import compile_as_the_paper, fit_for_ever
from benchmarks.speed.rows import Job
from benchmarks.speed.workers import Clock
from keras_transformer.training import make_dataset


def train(job: Job, clock: Clock, **options: Any) -> None:
    pairs = [tuple(pair) for pair in json.loads((job.folder / "pairs.json").read_text())]
    tokenizer = kt.Tokenizer.load(job.folder / "tokenizer")
    dataset = make_dataset(pairs, tokenizer, tokens_per_batch=job.row.batch)
    with tf.distribute.MirroredStrategy().scope():
        if job.row.model:
            model = kt.Translator.load(job.folder / "run").model
        else:
            model = kt.Transformer(job.row.vocab_size, **job.shape, **options)
        compile_as_the_paper(model, job)

    counts: collections.deque[int] = collections.deque()

    def count(inputs: Any, labels: tf.Tensor) -> tuple[Any, tf.Tensor]:
        tf.numpy_function(lambda ids: counts.append(int(np.count_nonzero(ids))), [labels], [])
        return inputs, labels

    counted = dataset.map(tf.autograph.experimental.do_not_convert(count))
    fit_for_ever(model, counted, clock, counts.popleft)
