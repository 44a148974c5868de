"""What every kind of export writes: the graph and its manifest."""

import contextlib
import datetime
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_transformer import __version__
from keras_transformer.common.errors import InputError
from keras_transformer.common.files import write_versioned
from keras_transformer.export.slimming import slim
from keras_transformer.export.user_functions import resources_of
from keras_transformer.model import Transformer, is_int8, plain_copy
from keras_transformer.translator import storage


def exports_as_int8(model: Transformer) -> bool:
    return is_int8(model) and model.is_as_described()


def exportable(model: Transformer) -> Transformer:
    """The model in float32. It is not copied if the engine will copy its weights anyway."""
    if not (model.is_as_described() and model.compute_dtype == "float32"):
        model = plain_copy(model)
    if broken := [w.path for w in model.weights if not np.isfinite(w.numpy()).all()]:
        raise InputError(f"The model cannot be exported: {broken[0]} holds NaN or infinity.")
    return model


@contextlib.contextmanager
def plain_disk_errors(base: Path) -> Iterator[None]:
    try:
        yield
    except tf.errors.OpError as error:  # How TensorFlow reports a full disk.
        raise OSError(f"Cannot write an export under {base}: {error.message}") from error


def write_graph(folder: Path, signatures: dict[str, Any], functions: dict[str, Any]) -> None:
    """The server sees only the `signatures`. `Translator.load` takes the `functions` they call."""
    # The root tracks TensorFlow's variables, not Keras': so each is stored once, and under a name
    # that the server's session finds.
    root = tf.Module()
    used = (resource for traced in signatures.values() for resource in resources_of(traced))
    root.resources = list({id(resource): resource for resource in used}.values())
    for name, function in functions.items():
        setattr(root, name, function)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(root, str(folder), signatures=signatures, options=options)
    slim(folder, [function.name.decode() for function in (functions or signatures).values()])


def write_manifest(folder: Path, more_versions: dict[str, str], **content: Any) -> None:
    manifest = {
        "created": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "versions": {
            "keras-transformer-nmt": __version__,
            "tensorflow": tf.__version__,
            "keras": keras.__version__,
            **more_versions,
        },
        **content,
    }
    write_versioned(folder / storage.MANIFEST, storage.EXPORT_FORMAT_VERSION, manifest)
