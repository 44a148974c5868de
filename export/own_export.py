"""Writes the export of a user's own model, and compares it with the live one."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from keras_transformer.common.errors import InputError
from keras_transformer.export.bare_model import BareSettings, answers
from keras_transformer.export.checking import TEXTS, check_same, rest_sample, session_of
from keras_transformer.export.own_inputs import Rows
from keras_transformer.export.own_model import OwnGraph
from keras_transformer.export.own_trials import PROMPT
from keras_transformer.export.publishing import publish, staging
from keras_transformer.export.server_files import write_server_files
from keras_transformer.export.writing import plain_disk_errors, write_graph, write_manifest
from keras_transformer.translator import storage

_CHECKED_ROWS = 4


def export_own_model(
    model: Any, base: Path, given: dict[str, Any], settings: dict[str, Any]
) -> Path:
    """`given` holds those of `inputs`, `prompt`, `preprocess` and `postprocess` that were."""
    if not {"inputs", PROMPT} & set(given):
        raise InputError(
            "The export of your own model needs an example of what it takes: `inputs=` as for "
            "`generate`, or `prompt=`."
        )
    settings = {"start_id": 0, **settings} if PROMPT in given else settings
    if missing := [
        key for key in ("start_id", "end_id", "max_length") if settings.get(key) is None
    ]:
        raise InputError(f"The export of your own model needs `{'` and `'.join(missing)}`.")
    if "max_characters" in settings and "preprocess" not in given:
        raise InputError("`max_characters` limits text, so it needs a `preprocess`.")
    graph = OwnGraph(model, BareSettings.checked(settings), **given)
    warmup = _made_up_request(graph)
    with staging(base) as folder:
        with plain_disk_errors(base):
            write_graph(folder, {"serving_default": graph.signature}, {})
            write_server_files(folder, {"serving_default": warmup})
        write_manifest(
            folder,
            {},
            kind=storage.BARE_KIND,
            signatures={"serving_default": list(graph.specs)},
            sample=_check_export(folder, graph, warmup),
            settings={**graph.settings.model_dump(), "max_tokens": graph.inputs.max_tokens},
        )
        return publish(folder)


def _made_up_request(graph: OwnGraph) -> Rows:
    """For the files of the export, which must not hold the user's example."""
    if graph.preprocess:
        return {"text": np.array(TEXTS[:1], object)}
    return {name: np.ones_like(rows[:1]) for name, rows in _within_limits(graph).items()}


def _within_limits(graph: OwnGraph) -> Rows:
    example = {
        name: tf.constant(rows[:_CHECKED_ROWS]) for name, rows in graph.trials.example.items()
    }
    return {name: x.numpy() for name, x in graph.inputs.admit(example)[0].items()}


def _check_export(folder: Path, graph: OwnGraph, warmup: Rows) -> dict[str, Any]:
    """Raises if it differs from the model, and otherwise returns a REST request with its answer."""
    request = {"text": TEXTS} if graph.preprocess else _within_limits(graph)
    with session_of(folder) as run:
        served, sample = run("serving_default", **request), run("serving_default", **warmup)
    rows, refused, skipped = graph.admit({name: tf.constant(x) for name, x in request.items()})
    searched = ~skipped.numpy()
    if not searched.any():
        raise InputError(f"The export would refuse even {request}, as no ids that the model takes.")
    found = graph.trials.search({name: x[searched] for name, x in rows.items()})
    ids = found.ids[:, 0]
    live = answers(ids, found.scores[:, 0], refused[searched], ids.shape[1], graph.postprocess)
    check_same({name: x[searched] for name, x in served.items()}, live, 2 * graph.trials.noise)

    instance = {name: x.tolist()[0] for name, x in warmup.items()}
    return rest_sample([instance] if len(instance) > 1 else [*instance.values()], sample)
