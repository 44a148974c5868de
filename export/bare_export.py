"""Writes the export of a bare `Transformer`, and compares it with the live model."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import tensorflow as tf

from keras_transformer.common.errors import InputError
from keras_transformer.decoding import Restraints, score_labels
from keras_transformer.export.bare_model import BareGraph, BareSettings
from keras_transformer.export.checking import (
    TEXTS,
    check_same,
    check_scores,
    noise_of,
    rest_sample,
    session_of,
)
from keras_transformer.export.publishing import publish, staging
from keras_transformer.export.server_files import write_server_files
from keras_transformer.export.writing import (
    exportable,
    exports_as_int8,
    plain_disk_errors,
    write_graph,
    write_manifest,
)
from keras_transformer.model import Transformer
from keras_transformer.translator import (
    storage,
)


def export_bare_model(
    model: Transformer, base: Path, functions: dict[str, Any], settings: dict[str, Any]
) -> Path:
    if not {"start_id", "end_id"} <= set(settings):
        raise InputError("The export of a bare Transformer needs `start_id` and `end_id`.")
    if "max_characters" in settings and "preprocess" not in functions:
        raise InputError("`max_characters` limits text, so it needs a `preprocess`.")
    quantize: Literal["int8"] | None = "int8" if exports_as_int8(model) else None
    plain = exportable(model)
    graph = BareGraph(plain, BareSettings.checked(settings), **functions, quantize=quantize)
    warmup = {"serving_default": {graph.input.name: sample_rows(graph)}}
    with staging(base) as folder:
        with plain_disk_errors(base):
            write_graph(folder, {"serving_default": graph.signature}, {})
            write_server_files(folder, warmup)
        write_manifest(
            folder,
            {},
            kind=storage.BARE_KIND,
            signatures={"serving_default": [graph.input.name]},
            sample=check_bare_export(folder, model, graph),
            settings=graph.settings.model_dump(),
        )
        return publish(folder)


def sample_rows(graph: BareGraph) -> list[Any]:
    """A request that reaches the search of a bare model's export."""
    if graph.preprocess is None:
        last_id = graph.architecture.vocab_size - 1
        ids = np.tril(np.arange(16).reshape(4, 4) % last_id + 1)
        return ids[::-1, : graph.max_tokens].tolist()
    if graph.admit(tf.constant(TEXTS))[1].numpy().all():
        raise InputError(
            f"The export would refuse even {TEXTS[-1]!r}. The model takes up to "
            f"{graph.max_tokens} ids from 0 to {graph.architecture.vocab_size - 1}, and "
            f"`preprocess` gives {graph.preprocess(tf.constant(TEXTS[-1:])).numpy()[0]}."
        )
    return TEXTS


def check_bare_export(folder: Path, model: Transformer, graph: BareGraph) -> dict[str, Any]:
    """As `check_export`. `graph` was saved, and is on a float32 copy of the user's `model`."""
    rows, settings = sample_rows(graph), graph.settings
    with session_of(folder) as run:
        served = run("serving_default", **{graph.input.name: rows})
    check_same(served, graph.signature(tf.constant(rows)))

    source, _ = graph.admit(tf.constant(rows))
    source = source[tf.reduce_any(source != 0, axis=1)]
    found, scores = graph.search(source)
    live_scores = [
        _live_score(model, np.trim_zeros(row, "b"), np.trim_zeros(ids, "b"), settings)
        for row, ids in zip(source.numpy(), found.numpy(), strict=True)
    ]
    check_scores(scores.numpy(), live_scores, noise_of(model))
    return rest_sample(rows, served)


def _live_score(model: Transformer, source: Any, output: Any, settings: BareSettings) -> float:
    """By the user's own model and by no graph."""
    fed, skipped = tf.constant([[*settings.opening, *output]], tf.int32), len(settings.opening) - 1
    logits = model({"source": tf.constant([source], tf.int32), "target": fed}, training=False)
    # Each position has seen the ids up to its own. The rest of its row repeats the start token.
    places = np.tril(np.arange(fed.shape[1]))
    logits = Restraints(repetition_penalty=settings.repetition_penalty).penalised(
        tf.cast(logits, tf.float32), tf.gather(fed, places, axis=1)
    )
    labels = tf.constant([[*output, settings.end_id]], tf.int32)
    return float(score_labels(logits[:, skipped:], labels, settings.length_penalty)[0])
