"""Small models and runs, shared with the scripts that tests start as processes."""

import keras
import numpy as np

import keras_transformer as kt

SHAPE = {"num_layers": 1, "d_model": 16, "num_heads": 2, "d_ff": 16}


def small_model(vocab_size, *, dropout=0.0, **options):
    keras.utils.set_random_seed(0)
    return kt.Transformer(vocab_size, **SHAPE, dropout=dropout, **options)


def uneven_batch():
    """Five pairs whose rows hold 1, 1, 10, 10 and 4 labels."""
    chance = np.random.default_rng(0)
    labels = chance.integers(3, 30, (5, 10)) * (np.arange(10) < np.c_[[1, 1, 10, 10, 4]])
    source = chance.integers(3, 30, (5, 7)) * (np.arange(7) < np.c_[[7, 2, 3, 7, 5]])
    target = np.pad(labels[:, :-1], [(0, 0), (1, 0)], constant_values=2) * (labels > 0)
    return {"source": source, "target": target}, labels


def assert_same_weights(actual, expected, atol=1e-5):
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=atol, rtol=0)


def unpacked(dataset, tokenizer):
    """The text of each batch's pairs."""
    batches = []
    for inputs, labels in dataset.as_numpy_iterator():
        sides = [(inputs["source"], inputs["source_segments"]), (labels, inputs["target_segments"])]
        texts = [
            tokenizer.decode(
                [
                    row[numbers == n].tolist()
                    for row, numbers in zip(ids, segments, strict=True)
                    for n in range(1, numbers.max() + 1)
                ]
            )
            for ids, segments in sides
        ]
        batches.append(list(zip(*texts, strict=True)))
    return batches


def small_config(folder, pairs, **training):
    """A configuration for a run of a few seconds, on files that this writes."""
    folder.mkdir(exist_ok=True)
    files = {}
    for name, part in {"train": pairs[:200], "valid": pairs[200:208]}.items():
        files[name] = {"source": str(folder / f"{name}.en"), "target": str(folder / f"{name}.de")}
        for language, lines in zip(("en", "de"), zip(*part, strict=True), strict=True):
            (folder / f"{name}.{language}").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return {
        "data": files,
        "tokenizer": {"vocab_size": 400},
        "model": {**SHAPE, "dropout": 0.1},
        "training": {
            "max_steps": 20,
            "tokens_per_update": 300,
            "optimizer": "adam",
            "warmup_steps": 10,
            "peak_rate": 0.01,
            "validate_every": 10,
            **training,
        },
        "translation": {"beam_size": 1, "extra_length": 2},
    }
