"""A model that writes its source again. It needs no training, so it is alike on any processor."""

import keras
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.common.directions import Direction, Repertoire

ENGLISH_TO_GERMAN = Repertoire(Direction("en", "de"))
SHAPE = {"num_layers": 1, "d_model": 8, "num_heads": 1, "d_ff": 8}


@keras.saving.register_keras_serializable(package="tests")
class Parrot(kt.Transformer):
    """Each token attends to the one that it copies. Called on pairs, it is a random model."""

    def start_decoding(self, source):
        return source, tf.zeros_like(source[:, :1])

    def decode_step(self, ids, position, source, _):
        size = self.target_embedding.vocab_size
        last = tf.math.count_nonzero(source, axis=1, dtype=tf.int32) - 1
        copied = tf.gather(source, tf.minimum(position, last), batch_dims=1)
        # No two mistakes cost the same, so that the runners-up are the same in any batch.
        others = -30 - tf.cast(position, tf.float32) - tf.linspace(0.0, 50.0, size)
        return others * (1 - tf.one_hot(copied, size)), source

    def attention_scores(self, inputs):
        (rows, target), source = (
            tf.unstack(tf.shape(inputs["target"])),
            tf.shape(inputs["source"])[1],
        )
        diagonal = tf.eye(target, source, batch_shape=[rows, 1, 1])
        return {"cross": tf.ensure_shape(diagonal, (None, 1, 1, None, None))}


def parrot(tokenizer, **settings):
    return kt.Translator(Parrot(tokenizer.vocab_size, **SHAPE), tokenizer, **settings)
