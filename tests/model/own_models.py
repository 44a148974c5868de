"""Models as a user would write them, each with `start_decoding` and `decode_step`."""

import keras
import numpy as np
from keras import ops

import keras_transformer as kt

IDS = {"start_id": 1, "end_id": 2}
SIZE = 12
_SMALL = {"num_layers": 1, "num_heads": 2, "d_ff": 8}


class Speech(keras.Model):
    def __init__(self):
        super().__init__()
        keras.utils.set_random_seed(0)
        self.masking, self.positions = (
            keras.layers.Masking(),
            kt.layers.PositionEncoding(learned=True, max_length=20),
        )
        self.embedding = kt.layers.PositionalEmbedding(SIZE, 8)
        self.decoder, self.head = kt.layers.Decoder(**_SMALL), keras.layers.Dense(SIZE)
        self((np.ones((1, 3, 8)), np.ones((1, 2), "int32")))

    def call(self, inputs):
        frames, ids = inputs
        return self.head(self.decoder(self.embedding(ids), self.positions(self.masking(frames))))

    def start_decoding(self, frames):
        context = self.decoder.project_memory(self.positions(self.masking(frames)))
        return self.decoder.empty_cache(ops.shape(frames)[0]), context

    def decode_step(self, ids, position, cache, context):
        x, cache = self.decoder.step(self.embedding(ids[:, None], position), cache, context)
        return self.head(x), cache


class Language:
    """It is no Keras model, has no context, and knows 10 positions."""

    def __init__(self, is_masked=True):
        keras.utils.set_random_seed(0)
        self.is_masked = is_masked
        self.embedding = kt.layers.PositionalEmbedding(
            SIZE, 8, learned_positions=True, max_length=10
        )
        self.decoder = kt.layers.Decoder(cross_attention=False, **_SMALL)
        self.head = keras.layers.Dense(SIZE)
        self(np.ones((1, 2), "int32"))

    def __call__(self, ids):
        return self.head(self.decoder(self.embedding(ids)))

    def start_decoding(self, prompt):
        return self.decoder.empty_cache(ops.shape(prompt)[0], masked=self.is_masked)

    def decode_step(self, ids, positions, cache):
        mask = ids != 0 if self.is_masked else None
        x, cache = self.decoder.step(self.embedding(ids, positions), cache, mask=mask)
        return self.head(x), cache


class Recurrent:
    """None of our layers: two inputs, a plain context, and a cache with a scalar and a None."""

    def __init__(self):
        random = np.random.default_rng(0)
        self.table, self.speakers, self.output = (
            keras.Variable(random.normal(size=shape), dtype="float32")
            for shape in [(SIZE, 4), (3, 4), (4, SIZE)]
        )

    def __call__(self, features, speaker, ids):
        """The logits at each position of one row."""
        state, logits = np.zeros(4), []
        for count, token in enumerate(ids):
            context = features + self.speakers.numpy()[speaker]
            state = np.tanh(state + self.table.numpy()[token] + context + 0.1 * count)
            logits.append(2 * state @ self.output.numpy())
        return np.array(logits)

    def start_decoding(self, features, speaker):
        cache = {"state": ops.zeros_like(features), "count": 0.0, "spare": None}
        return cache, (features + ops.take(self.speakers, speaker, axis=0), 2.0)

    def decode_step(self, ids, position, cache, context):
        state = cache["state"] + ops.take(self.table, ids, axis=0) + context[0]
        if position > 0:
            state += 0.1 * cache["count"]
        state = ops.tanh(state)
        cache = {**cache, "state": state, "count": cache["count"] + 1}
        return context[1] * ops.matmul(state, self.output), cache


def frames(rows=2, length=5):
    return np.random.default_rng(1).normal(size=(rows, length, 8))


def outputs(ids):
    return [np.trim_zeros(row, "b").tolist() for row in np.asarray(ids)]


def score(logits, output):
    """From one plain call's logits, whose last belong to the output and its end."""
    log_probs = np.asarray(ops.log_softmax(np.asarray(logits)[-len(output) - 1 :]))
    return log_probs[range(len(output) + 1), [*output, 2]].sum() / ((6 + len(output)) / 6) ** 0.6
