"""Classifies synthetic reviews, whose verdict is in their last clause: word order decides."""

import random

import keras
import numpy as np

import keras_transformer as kt

SUBJECTS = ["plot", "music", "acting", "ending"]
PRAISE, BLAME = ["good", "great", "fine"], ["bad", "dull", "weak"]
WORDS = ["", "the", "is", "not", "very", "but", *SUBJECTS, *PRAISE, *BLAME]  # Id 0 is padding.


def clause(positive: bool) -> str:
    negated = random.random() < 0.3
    adjective = random.choice(PRAISE if positive != negated else BLAME)
    adverbs = "not " * negated + "very " * random.randrange(2)
    return f"the {random.choice(SUBJECTS)} is {adverbs}{adjective}"


def reviews(count: int) -> tuple[np.ndarray, np.ndarray]:
    labels = np.random.rand(count) < 0.5
    texts = [f"{clause(not label)} but {clause(label)}" for label in labels]
    ids = [[WORDS.index(word) for word in text.split()] for text in texts]
    return keras.utils.pad_sequences(ids, padding="post"), labels.astype("float32")


def main(examples: int = 4000, epochs: int = 3) -> dict[str, float]:
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [
            kt.layers.PositionalEmbedding(len(WORDS), 32),
            kt.layers.Encoder(num_layers=2, num_heads=4, d_ff=64),
            keras.layers.GlobalAveragePooling1D(),  # The mask keeps padding out of the average.
            keras.layers.Dense(1, "sigmoid"),
        ]
    )
    model.compile(keras.optimizers.Adam(0.003), "binary_crossentropy", metrics=["accuracy"])
    model.fit(*reviews(examples), epochs=epochs, verbose=2)
    return model.evaluate(*reviews(500), return_dict=True, verbose=0)


if __name__ == "__main__":
    print(main())
