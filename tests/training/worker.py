"""Plain `compile` and `fit` under the default strategy. Saves the weights to the path given."""

import sys

import keras
import numpy as np

import keras_transformer as kt
from tests.training.helpers import small_model, uneven_batch


def fit(strategy):
    with strategy.scope():
        model = small_model(30)
        optimizer = keras.optimizers.SGD(0.5, global_clipnorm=1.0)
        model.compile(
            optimizer, kt.TokenCrossentropy(), metrics=[kt.Perplexity()], tokens_per_pass=10
        )
    # The last batch has one row, so a worker gets none.
    data = uneven_batch()
    logs = model.fit(*data, batch_size=4, epochs=2, shuffle=False, validation_data=data, verbose=0)
    return [*model.get_weights(), logs.history["loss"], logs.history["val_loss"]]


if __name__ == "__main__":
    np.savez(sys.argv[1], *fit(kt.training.default_strategy()))
