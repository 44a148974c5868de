"""Loads an export in Python, and tells it what a graph cannot find out about its machine."""

import tempfile
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from keras_transformer.engine import private_ops, tailoring
from keras_transformer.engine.batching import Batching, one_for_each_core

_CORES = "parallel_batches"
_LARGE_MODEL = 40_000_000  # Bytes. A smaller one's products are too short to gain by oneDNN.


def cores_to_come() -> tf.Variable:
    """How many batches an export runs at once. A server leaves it as it is."""
    return tf.Variable(Batching().parallel, trainable=False, name=_CORES)


def load_for_this_machine(folder: Path, cores: int | None = None) -> Any:
    """`tf.saved_model.load`, with a batch for each core, and a graph that suits the processor."""
    loaded = _load_tailored(folder.resolve()) if _can_tailor() else tf.saved_model.load(str(folder))
    for resource in getattr(loaded, "resources", ()):
        if isinstance(resource, tf.Variable) and resource.name.startswith(_CORES):
            resource.assign(cores or one_for_each_core())
    return loaded


def _can_tailor() -> bool:
    """It is for a CPU, and TensorFlow reads a graph only from a file."""
    try:
        tempfile.gettempdir()
    except FileNotFoundError:  # As in a read-only container.
        return False
    return not tf.config.get_visible_devices("GPU")


def _load_tailored(folder: Path) -> Any:
    graph_file = tf.saved_model.SAVED_MODEL_FILENAME_PB
    saved = SavedModel.FromString((folder / graph_file).read_bytes())
    _tailor(saved.meta_graphs[0], folder)
    with tempfile.TemporaryDirectory() as view:
        Path(view, graph_file).write_bytes(saved.SerializeToString())
        del saved  # TensorFlow reads a copy of its own.
        variables = tf.saved_model.VARIABLES_DIRECTORY
        Path(view, variables).symlink_to(folder / variables)
        return tf.saved_model.load(view)


def _tailor(graph: tf.compat.v1.MetaGraphDef, folder: Path) -> None:
    functions = graph.graph_def.library.function
    tailoring.straighten_steps(functions)
    if _gains_by_onednn(folder):
        tailoring.use_onednn(functions)
    for asset in graph.asset_file_def:  # A user's function may read one when the copy is gone.
        asset.filename = str(folder / tf.saved_model.ASSETS_DIRECTORY / asset.filename)


def _gains_by_onednn(folder: Path) -> bool:
    """On x86, TensorFlow leaves it off without VNNI, BF16 or AMX. It is faster there too."""
    size = sum(file.stat().st_size for file in folder.glob("variables/*"))
    return size >= _LARGE_MODEL and private_ops.are_present() and not private_ops.is_on_by_itself()
