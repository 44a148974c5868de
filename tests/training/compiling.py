"""One batch, and small models compiled under each strategy, for the tests of the training step."""

import keras
import tensorflow as tf

import keras_transformer as kt
from tests.training.helpers import small_model, uneven_batch

ONE_DEVICE = tf.distribute.get_strategy()
# The only one with the default all-reduce: those of two strategies in a process would collide.
TWO_REPLICAS = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
INPUTS, LABELS = uneven_batch()
RATE = 0.5


def compiled(strategy, *, clip=None, dtype=None, dropout=0.0, loss=None, **options):
    with strategy.scope():
        model = small_model(30, dtype=dtype, dropout=dropout, kernel_regularizer="l2")
        optimizer = keras.optimizers.SGD(RATE, global_clipnorm=clip)
        metrics = [kt.TokenAccuracy(), kt.Perplexity()]
        model.compile(optimizer, loss or kt.TokenCrossentropy(0.0), metrics=metrics, **options)
    return model
