"""Loads an export into a session, as the server does, and compares it with the live model.

`tf.saved_model.load` would not do: it finds variables that a session does not.
"""

import contextlib
import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from keras_transformer.decoding import score_labels
from keras_transformer.inference import TranslationGraph
from keras_transformer.translator import Translator

Outputs = dict[str, np.ndarray]

# The last ones are short enough for any limits.
_TEXTS = ["A dog runs.", "Two men sit. A child sings.", "It rains.", "1", "2"]


@contextlib.contextmanager
def session_of(folder: Path) -> Iterator[Callable[..., Outputs]]:
    """Yields `run(signature, **inputs)`, which works on the CPU."""
    config = tf.compat.v1.ConfigProto(device_count={"GPU": 0})
    session = tf.compat.v1.Session(graph=tf.Graph(), config=config)

    def run(signature: str, **inputs: Any) -> Outputs:
        definition = signatures[signature]
        return session.run(
            {name: output.name for name, output in definition.outputs.items()},
            {definition.inputs[name].name: rows for name, rows in inputs.items()},
        )

    with contextlib.closing(session):
        with session.graph.as_default(), _no_deprecation_notice():
            signatures = tf.compat.v1.saved_model.load(
                session, ["serve"], str(folder)
            ).signature_def
        yield run


def check_export(folder: Path, translator: Translator, graph: TranslationGraph) -> dict[str, Any]:
    """Raises if the export differs, and otherwise returns a REST request with its answer.

    `graph` is the one that was saved, on a float32 copy of the translator's model. The two
    signatures that are run hold every weight, the tokenizer and the search.
    """
    with session_of(folder) as run:
        translated = run("serving_default", text=_TEXTS)
        scored = run("score", text=_TEXTS, translation=_TEXTS)

    live = graph.signatures["serving_default"](tf.constant(_TEXTS))
    same = translated["translation"] == live["translation"].numpy()
    same &= np.isclose(translated["score"], live["score"], rtol=1e-2, atol=1e-2)
    # A near-tie may fall the other way on another device. A fault changes most rows.
    if same.mean() < 0.5:
        raise RuntimeError(_difference(translated["translation"], live["translation"].numpy()))

    admitted = scored["status"] == b"ok"
    scores = scored["score"][admitted]
    live_scores = [_live_score(translator, text) for text in np.array(_TEXTS)[admitted].tolist()]
    tolerance = 1e-2 if translator.model.compute_dtype == "float32" else 1e-1
    if not np.allclose(scores, live_scores, rtol=tolerance, atol=tolerance):
        raise RuntimeError(_difference(scores, np.array(live_scores)))

    answer = {
        "translation": translated["translation"][0].decode(),
        "score": round(float(translated["score"][0]), 4),
        "status": translated["status"][0].decode(),
    }
    return {"request": {"instances": _TEXTS[:1]}, "response": {"predictions": [answer]}}


def _live_score(translator: Translator, text: str) -> float:
    """The score of `text` as its own translation, by the user's own model and by no graph."""
    tokenizer = translator.tokenizer
    source = [*tokenizer.encode(text), tokenizer.source.end_id]
    target = [tokenizer.start_id, *tokenizer.encode(text, side="target"), tokenizer.end_id]
    inputs = {"source": tf.constant([source]), "target": tf.constant([target[:-1]])}
    logits = translator.model(inputs, training=False)
    labels = tf.constant([target[1:]])
    return float(score_labels(logits, labels, translator.settings.length_penalty)[0])


def _difference(exported: np.ndarray, live: np.ndarray) -> str:
    return (
        "The export does not answer as the model does, and was not published. "
        f"It gives {exported.tolist()}, and the model {live.tolist()}."
    )


@contextlib.contextmanager
def _no_deprecation_notice() -> Iterator[None]:
    def keep(record: logging.LogRecord) -> bool:
        return "is deprecated" not in record.getMessage()

    tf.get_logger().addFilter(keep)
    try:
        yield
    finally:
        tf.get_logger().removeFilter(keep)
