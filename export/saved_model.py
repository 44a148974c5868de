"""A SavedModel that goes from raw text to raw text."""

import datetime
import os
import re
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tensorflow_text

from keras_transformer import __version__
from keras_transformer.common.errors import InputError
from keras_transformer.common.files import write_versioned
from keras_transformer.export.checking import check_export
from keras_transformer.export.publishing import publish, staging
from keras_transformer.export.server_files import write_server_files
from keras_transformer.inference import SIGNATURE_INPUTS, TranslationGraph
from keras_transformer.translator import Translator, storage


def export_saved_model(
    translator: Translator, base_path: str | os.PathLike[str], **settings: Any
) -> Path:
    """Publishes the next numbered version under `base_path`, and returns its path.

    The version appears whole or not at all, and only after it has been loaded and compared with
    the model. It is float32 and needs no accelerator, however the model was trained.

    Args:
        translator: One with a Keras model, so not one loaded from an export.
        base_path: The folder that TensorFlow Serving watches. It is made if need be.
        **settings: Override the translator's `TranslationSettings`, and are fixed in the export.
    """
    translator = translator.with_settings(**settings)
    base = _base_folder(base_path)
    model = storage.plain_copy(translator.model)
    if broken := [w.path for w in model.weights if not np.isfinite(w.numpy()).all()]:
        raise InputError(f"The model cannot be exported: {broken[0]} holds NaN or infinity.")
    graph = TranslationGraph(model, translator.tokenizer, translator.settings)

    with staging(base) as folder:
        try:
            _write_graph(graph, folder)
            write_server_files(folder)
        except tf.errors.OpError as error:  # How TensorFlow reports a full disk.
            raise OSError(f"Cannot write an export under {base}: {error.message}") from error
        _write_manifest(translator, check_export(folder, translator, graph), folder)
        return publish(folder)


def _base_folder(base_path: str | os.PathLike[str]) -> Path:
    base = Path(base_path)
    if re.match(r"\w\w+:/", str(base)):
        raise InputError(
            f"{base_path} is not a local folder. An object store cannot publish a version "
            "atomically: export to a local folder, and upload from there."
        )
    if re.search(r"\[.+\]|\\", str(base)):
        raise InputError(
            f"TensorFlow cannot load weights from {base}: it reads square brackets and "
            "backslashes in a path as a pattern. Choose another folder."
        )
    if base.is_file():
        raise InputError(f"{base} is a file. Expected a folder for numbered versions.")
    if storage.is_export(base):
        raise InputError(f"{base} is one version of an export. Give the folder that holds it.")
    return base


def _write_graph(graph: TranslationGraph, folder: Path) -> None:
    # The root tracks TensorFlow's variables, not Keras': so each is stored once, and under a name
    # that the server's session finds.
    root = tf.Module()
    root.weights = [weight.value for weight in graph.model.weights]
    root.splitters = [graph.tokenizer.source.splitter, graph.tokenizer.target.splitter]
    tf.saved_model.save(root, str(folder), signatures=graph.signatures)


def _write_manifest(translator: Translator, sample: dict[str, Any], folder: Path) -> None:
    manifest = {
        "created": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "versions": {
            "keras-transformer-nmt": __version__,
            "tensorflow": tf.__version__,
            "tensorflow-text": tensorflow_text.__version__,
            "keras": keras.__version__,
        },
        "signatures": SIGNATURE_INPUTS,
        "metadata": translator.metadata,
        "sample": sample,
        "settings": translator.settings.model_dump(),
    }
    write_versioned(folder / storage.MANIFEST, storage.EXPORT_FORMAT_VERSION, manifest)
