"""A small ViT that tells four shapes apart, drawn anywhere in a noisy image."""

import keras
import numpy as np

import keras_transformer as kt

SIZE, PATCH = 16, 4
Y, X = np.abs(np.mgrid[-3:4, -3:4])
SHAPES = [np.maximum(X, Y) == 3, X * Y == 0, X == Y, X + Y <= 3]  # Frame, plus, cross, diamond.


def images(count: int) -> tuple[np.ndarray, np.ndarray]:
    labels = np.random.randint(len(SHAPES), size=count)
    pixels = np.random.normal(0, 0.1, (count, SIZE, SIZE, 1)).astype("float32")
    for image, label in zip(pixels, labels, strict=True):
        top, left = np.random.randint(SIZE - 6, size=2)
        image[top : top + 7, left : left + 7, 0] += SHAPES[label]
    return pixels, labels


def main(examples: int = 4000, epochs: int = 3) -> dict[str, float]:
    keras.utils.set_random_seed(0)
    patches = (SIZE // PATCH) ** 2
    model = keras.Sequential(
        [
            keras.Input((SIZE, SIZE, 1)),
            keras.layers.Conv2D(32, PATCH, strides=PATCH),  # One vector for each patch.
            keras.layers.Reshape((patches, 32)),
            kt.layers.PositionEncoding(learned=True, max_length=patches),
            kt.layers.Encoder(
                num_layers=2, num_heads=4, d_ff=64, norm_first=True, activation="gelu"
            ),
            keras.layers.GlobalAveragePooling1D(),
            keras.layers.Dense(len(SHAPES), "softmax"),
        ]
    )
    optimizer = keras.optimizers.Adam(0.003)
    model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(*images(examples), epochs=epochs, verbose=2)
    return model.evaluate(*images(500), return_dict=True, verbose=0)


if __name__ == "__main__":
    print(main())
