"""Forecasts the next reading of a noisy wave of unknown period, with a causal encoder."""

import keras
import numpy as np

import keras_transformer as kt


def waves(count: int, length: int = 24) -> tuple[np.ndarray, np.ndarray]:
    """Readings (count, length, 1), and the reading that follows each."""
    period, phase = np.random.uniform(4, 12, (count, 1)), np.random.rand(count, 1)
    series = np.sin(2 * np.pi * (np.arange(length + 1) / period + phase))
    series = (series + np.random.normal(0, 0.05, series.shape))[..., None].astype("float32")
    return series[:, :-1], series[:, 1:]


def main(examples: int = 4000, epochs: int = 8) -> dict[str, float]:
    keras.utils.set_random_seed(0)
    readings = keras.Input((None, 1))
    x = keras.layers.Dense(32)(readings)  # Layer normalisation needs more than one channel.
    x = kt.layers.PositionEncoding()(x)
    x = kt.layers.Encoder(num_layers=2, num_heads=4, d_ff=64, causal=True, dropout=0.0)(x)
    model = keras.Model(readings, keras.layers.Dense(1)(x))

    model.compile(keras.optimizers.Adam(0.003), "mse")
    model.fit(*waves(examples), epochs=epochs, verbose=2)
    past, future = waves(500)
    return {
        "error": model.evaluate(past, future, verbose=0),
        "error_of_repeating_the_last": float(np.mean((future - past) ** 2)),
    }


if __name__ == "__main__":
    print(main())
