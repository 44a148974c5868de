"""The small model that the tests share. It has learnt most of the synthetic grammar.

Each processor rounds a training differently, and so ends with a model that makes other mistakes.
So the weights are stored, and tests see the same model everywhere. To make them anew, run
`python -m tests.shared_model`.
"""

from pathlib import Path

import numpy as np

import keras_transformer as kt

FOLDER = Path(__file__).parent
SHAPE = {"num_layers": 1, "d_model": 48, "num_heads": 4, "d_ff": 96, "dropout": 0.0}
PAIRS, UNSEEN, VOCAB_SIZE = 4200, 200, 600


def load():
    tokenizer = kt.Tokenizer.load(FOLDER / "tokenizer")
    model = kt.Transformer(tokenizer.vocab_size, **SHAPE)
    with np.load(FOLDER / "weights.npz") as stored:
        model.set_weights([stored[weight.path] for weight in model.weights])
    return kt.Translator(model, tokenizer)
