"""Trains the shared model, and stores it beside this file."""

import keras
import numpy as np

import keras_transformer as kt
from tests.shared_model import FOLDER, PAIRS, SHAPE, UNSEEN, VOCAB_SIZE

pairs = kt.training.synthetic_pairs(PAIRS)
tokenizer = kt.Tokenizer.train([text for pair in pairs for text in pair], VOCAB_SIZE)
keras.utils.set_random_seed(0)
model = kt.Transformer(tokenizer.vocab_size, **SHAPE)
schedule = kt.WarmupSchedule(SHAPE["d_model"], 60, peak_rate=0.01)
model.compile(keras.optimizers.Adam(schedule, beta_2=0.98), kt.TokenCrossentropy())
dataset = kt.training.make_dataset(pairs[:-UNSEEN], tokenizer, tokens_per_batch=500)
model.fit(dataset, epochs=4, shuffle=False, verbose=2)

tokenizer.save(FOLDER / "tokenizer")
np.savez_compressed(FOLDER / "weights.npz", **{w.path: w.numpy() for w in model.weights})
