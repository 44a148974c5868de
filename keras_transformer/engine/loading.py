"""Loads an export in Python, and tells it what a graph cannot find out about its machine."""

import contextlib
import functools
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.framework.function_pb2 import FunctionDef
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from keras_transformer.engine import private_ops, tailoring
from keras_transformer.engine.batching import Batching, one_for_each_core
from keras_transformer.engine.own_session import OwnSession, user_has_chosen_threads
from keras_transformer.engine.resources import keep_apart

_CORES = "parallel_batches"

# Bytes of weights. A smaller model's ops are too short to gain.
_LEAST_FOR_ONEDNN = 40_000_000
_LEAST_FOR_THREADS = 100_000_000


def cores_to_come() -> tf.Variable:
    """How many batches an export runs at once. A server leaves it as it is."""
    return tf.Variable(Batching().parallel, trainable=False, name=_CORES)


def load_for_this_machine(folder: Path, calls: int | None = None) -> Any:
    """`tf.saved_model.load`, with a batch for each core, and what suits the processor.

    A server says how many `calls` it makes at once. Each then runs one batch at a time.
    """
    size = sum(file.stat().st_size for file in folder.glob("variables/*"))
    gains_by_a_session = calls or (size < _LEAST_FOR_THREADS and not user_has_chosen_threads())
    session = OwnSession(calls) if gains_by_a_session and not _has_gpu() else None
    cores = 1 if calls else one_for_each_core()
    try:
        with _tailored(folder.resolve(), size) as view:
            load = functools.partial(_load, view, cores)
            return session.load(load) if session else load()[0]
    except Exception:
        _load(folder, cores)  # Its error has the cause, and names the user's files, not our copy.
        raise


def _load(folder: Path, cores: int) -> tuple[Any, list[Any]]:
    """Also gives the assignments, which outside a graph have been made already."""
    loaded = tf.saved_model.load(str(folder))
    return loaded, [
        resource.assign(cores)
        for resource in getattr(loaded, "resources", ())
        if isinstance(resource, tf.Variable) and resource.name.startswith(_CORES)
    ]


@contextlib.contextmanager
def _tailored(folder: Path, size: int) -> Iterator[Path]:
    """A folder with a changed graph, since TensorFlow reads one only from a file."""
    graph, variables = tf.saved_model.SAVED_MODEL_FILENAME_PB, tf.saved_model.VARIABLES_DIRECTORY
    try:
        temporary = tempfile.TemporaryDirectory()
    except OSError as error:  # As in a read-only container.
        if keep_apart(_functions(_read(folder / graph))):
            raise OSError(
                "it mixes up its tokenizers, and mending that needs a temporary folder. "
                "Set TMPDIR to one that can be written, or export its run again."
            ) from error
        yield folder
        return
    with temporary as view:
        Path(view, graph).write_bytes(_changed(folder / graph, size))
        Path(view, variables).symlink_to(folder / variables)
        yield Path(view)


def _changed(file: Path, size: int) -> bytes:
    saved = _read(file)
    keep_apart(_functions(saved))  # Earlier releases did not, as they exported.
    if not _has_gpu():
        _suit_processor(_functions(saved), size)
    for asset in saved.meta_graphs[0].asset_file_def:  # It may be read when the copy is gone.
        asset.filename = str(file.parent / tf.saved_model.ASSETS_DIRECTORY / asset.filename)
    return saved.SerializeToString()


def _suit_processor(functions: Sequence[FunctionDef], size: int) -> None:
    tailoring.straighten_steps(functions)
    # On x86, TensorFlow leaves oneDNN off without VNNI, BF16 or AMX. It is faster there too.
    if (
        size >= _LEAST_FOR_ONEDNN
        and private_ops.are_present()
        and not private_ops.is_on_by_itself()
    ):
        tailoring.use_onednn(functions)


def _read(file: Path) -> SavedModel:
    return SavedModel.FromString(file.read_bytes())


def _functions(saved: SavedModel) -> Sequence[FunctionDef]:
    (graph,) = saved.meta_graphs
    return graph.graph_def.library.function


def _has_gpu() -> bool:
    return bool(tf.config.get_visible_devices("GPU"))
