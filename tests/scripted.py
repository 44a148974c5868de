"""A model that writes what its script says. It needs no training, so it is alike everywhere."""

import numpy as np
import tensorflow as tf

import keras_transformer as kt
from tests.parrot import SHAPE, Parrot

LONGEST = 100


class Scripted(Parrot):
    """For each source, one or more `(translation, the probability of each of its tokens)`.

    To any other source it answers with a few tokens of which it is very unsure.
    """

    def learn(self, tokenizer, script):
        lines = [(source, *answer) for source, answers in script.items() for answer in answers]
        sources, targets, chances = zip(*lines, ("", "the cow", 0.01), strict=True)

        def table(texts):
            ids = ([*row, tokenizer.end_id] for row in tokenizer.encode(texts))
            return np.array([np.pad(row, (0, LONGEST - len(row))) for row in ids], "int32")

        self.sources, self.targets = table(sources), table(targets)
        self.chances = np.array(chances, "float32")
        self.note = lambda source: None
        return self

    def start_decoding(self, source):
        noted = tf.numpy_function(lambda ids: self.note(ids) or ids, [source], tf.int32)
        source = tf.pad(tf.ensure_shape(noted, (None, None)), [[0, 0], [0, LONGEST]])[:, :LONGEST]
        fits = tf.reduce_all(tf.equal(source[:, None], self.sources[:-1]), 2)
        fits = tf.concat([fits, ~tf.reduce_any(fits, 1, keepdims=True)], 1)
        return fits, tf.zeros_like(source[:, :1])

    def decode_step(self, ids, position, fits, _):
        """`fits` tells the lines that each hypothesis has followed so far."""
        position = tf.minimum(position, LONGEST - 1)
        last = tf.gather(self.targets, tf.maximum(position - 1, 0), axis=1)
        fits &= tf.equal(position, 0) | tf.equal(ids[:, None], last)
        size = self.target_embedding.vocab_size
        coming = tf.one_hot(tf.gather(self.targets, position, axis=1), size)
        chances = tf.reduce_max(tf.where(fits, self.chances, 0.0)[..., None] * coming, 1)
        # What is left goes to padding, which is never written.
        rest = tf.maximum(1 - tf.reduce_sum(chances, 1, keepdims=True), 0) * tf.one_hot(0, size)
        return tf.math.log(chances + rest + tf.exp(-tf.linspace(30.0, 60.0, size))), fits


def scripted(tokenizer, script, target_lang="de", **settings):
    model = Scripted(tokenizer.vocab_size, **SHAPE).learn(tokenizer, script)
    translator = kt.Translator(model, tokenizer, **settings)
    translator.metadata = {"source_lang": "en", "target_lang": target_lang}
    return translator
