"""Tells praise from blame with T5's encoder, also in words that its few examples do not hold.

The argument names another published model, such as facebook/bart-large-cnn.
"""

import itertools
import sys
from typing import Any

import keras
import numpy as np

import keras_transformer as kt

SUBJECTS = ["plot", "music", "acting", "ending"]
PRAISE = ["good", "great", "lovely", "brilliant", "superb", "charming", "wonderful", "excellent"]
BLAME = ["bad", "dull", "awful", "boring", "poor", "dreadful", "terrible", "horrible"]


def reviews(adjectives: slice) -> tuple[list[str], np.ndarray]:
    pairs = list(itertools.product(SUBJECTS, PRAISE[adjectives] + BLAME[adjectives]))
    texts = [f"The {subject} was {adjective}." for subject, adjective in pairs]
    return texts, np.array([adjective in PRAISE for _, adjective in pairs], "float32")


def main(name: str = "google-t5/t5-small", path: str = "classifier.keras") -> dict[str, Any]:
    keras.utils.set_random_seed(0)
    texts, labels = reviews(slice(6))

    pretrained = kt.pretrained.load(name)
    head = [keras.layers.GlobalAveragePooling1D(), keras.layers.Dense(1, "sigmoid")]
    classifier = keras.Sequential([pretrained.model.as_encoder(), *head])
    classifier.compile(keras.optimizers.Adam(5e-4), "binary_crossentropy", metrics=["accuracy"])
    classifier.fit(pretrained.source_ids(texts), labels, batch_size=8, epochs=4, verbose=2)

    classifier.save(path)
    texts, labels = reviews(slice(6, None))
    loaded = keras.saving.load_model(path)
    return loaded.evaluate(pretrained.source_ids(texts), labels, return_dict=True, verbose=0)


if __name__ == "__main__":
    print(main(*sys.argv[1:]))
