"""Loads an export into a session, as the server does, and compares it with the live model.

`tf.saved_model.load` would not do: it finds variables that a session does not.
"""

import contextlib
import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from keras_transformer.decoding import score_labels
from keras_transformer.export.writing import exports_as_int8
from keras_transformer.model import Transformer
from keras_transformer.translator import TranslationGraph, Translator

Outputs = dict[str, np.ndarray]

_NOISE, _ROUNDING = 1e-2, 2e-1  # By how much scores may differ, in float32 and in int8.

# The last ones are short enough for any limits.
TEXTS = ["A dog runs.", "Two men sit. A child sings.", "It rains.", "1", "2"]


@contextlib.contextmanager
def session_of(folder: Path) -> Iterator[Callable[..., Outputs]]:
    """Yields `run(signature, **inputs)`, which works on the CPU."""
    config = tf.compat.v1.ConfigProto(device_count={"GPU": 0})
    config.graph_options.rewrite_options.disable_meta_optimizer = True  # As the export asks.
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


class Sample(NamedTuple):
    """A request that uses every weight, the tokenizer and the search, and a live graph's answer."""

    signature: str
    inputs: dict[str, list[str]]
    answer: dict[str, tf.Tensor]
    tolerance: float


def checked_sample(graph: TranslationGraph, translator: Translator) -> Sample:
    """Raises if `graph`, which has its own copy of the weights, scores unlike the translator."""
    is_rounded, texts = bool(translator.settings.quantize), tf.constant(TEXTS)
    scored = graph.signatures["score"](text=texts, translation=texts)
    admitted = scored["status"].numpy() == b"ok"
    live_scores = [
        _score_as_own_translation(translator, text) for text in np.array(TEXTS)[admitted].tolist()
    ]
    tolerance = _ROUNDING if is_rounded else noise_of(translator.model)
    check_scores(scored["score"].numpy()[admitted], live_scores, tolerance)

    name, inputs = sample_request(graph)
    answer = graph.signatures[name](**{key: tf.constant(rows) for key, rows in inputs.items()})
    return Sample(name, inputs, answer, _ROUNDING if is_rounded else _NOISE)


def check_export(folder: Path, sample: Sample) -> dict[str, Any]:
    """Raises if the export answers otherwise. Returns a REST request with its answer."""
    with session_of(folder) as run:
        served = run(sample.signature, **sample.inputs)
    check_same(served, sample.answer, sample.tolerance)
    if sample.signature == "serving_default":
        return rest_sample(TEXTS, served)
    by_rest = rest_sample([{key: rows[0] for key, rows in sample.inputs.items()}], served)
    return by_rest | {"request": {"signature_name": sample.signature, **by_rest["request"]}}


def sample_request(graph: TranslationGraph) -> tuple[str, dict[str, list[str]]]:
    """A signature and its inputs. A model with no pair of its own must be told one."""
    repertoire = graph.search.profile.repertoire
    if repertoire.closest(None, None):
        return "serving_default", {"text": TEXTS}
    source, target = next((p for p in repertoire.pairs if p[0] == "en"), repertoire.pairs[0])
    asked = {"source_lang": source or "", "target_lang": target or "", "glossary": "", "format": ""}
    return "translate", {
        "text": TEXTS,
        **{key: [value] * len(TEXTS) for key, value in asked.items()},
    }


def check_same(served: Outputs, live: dict[str, tf.Tensor], tolerance: float = _NOISE) -> None:
    name = "ids" if "ids" in served else "translation"
    same = (served[name] == live[name].numpy()).reshape(len(served[name]), -1).all(axis=1)
    same &= np.isclose(served["score"], live["score"], rtol=tolerance, atol=tolerance)
    # A near-tie may fall the other way on another device. A fault changes most rows.
    if same.mean() < 0.5:
        raise RuntimeError(_difference(served[name], live[name].numpy()))


def noise_of(model: Transformer) -> float:
    if isinstance(model, Transformer) and exports_as_int8(model):
        return _ROUNDING
    return _NOISE if model.compute_dtype == "float32" else 10 * _NOISE


def check_scores(scores: np.ndarray, live_scores: list[float], tolerance: float) -> None:
    if not np.allclose(scores, live_scores, rtol=tolerance, atol=tolerance):
        raise RuntimeError(_difference(scores, np.array(live_scores)))


def rest_sample(rows: list[Any], served: Outputs) -> dict[str, Any]:
    answer: dict[str, Any] = {
        name: first.decode() if isinstance(first, bytes) else first.tolist()
        for name, (first, *_) in served.items()
    }
    answer["score"] = round(answer["score"], 4)
    return {"request": {"instances": rows[:1]}, "response": {"predictions": [answer]}}


def _score_as_own_translation(translator: Translator, text: str) -> float:
    tokenizer, settings = translator.tokenizer, translator.settings
    first = tokenizer.target.encode_prefix(settings.first_token)
    target = [tokenizer.start_id, *first, *tokenizer.encode(text, side="target"), tokenizer.end_id]
    [source] = translator.source_ids([text])
    return live_score(translator.model, source, target, settings.length_penalty, 1 + len(first))


def live_score(
    model: Transformer, source: Any, target: Any, length_penalty: float, given: int = 1
) -> float:
    """By the user's own model and by no graph. `target` opens with so many `given` ids."""
    source, target = tf.constant([list(source)], tf.int32), tf.constant([target], tf.int32)
    logits = model({"source": source, "target": target[:, :-1]}, training=False)
    return float(score_labels(logits[:, given - 1 :], target[:, given:], length_penalty)[0])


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
