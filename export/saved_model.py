"""A SavedModel that goes from raw text to raw text."""

import os
from pathlib import Path
from typing import Any

import tensorflow as tf

from keras_transformer import _storage
from keras_transformer._files import write_versioned
from keras_transformer._graph import TranslationGraph
from keras_transformer.translator import Translator


def export_saved_model(
    translator: Translator, base_path: str | os.PathLike[str], **settings: Any
) -> Path:
    """Writes the next numbered version under `base_path`, and returns its path.

    `settings` override the translator's, and are fixed in the export.
    """
    translator = translator.with_settings(**settings)
    base = Path(base_path)
    base.mkdir(parents=True, exist_ok=True)
    folder = base / str(max(_storage.versions(base), default=0) + 1)
    _write_graph(translator, folder)
    (folder / _storage.MANIFEST).parent.mkdir()
    manifest = {"settings": translator.settings.model_dump(), "metadata": translator.metadata}
    write_versioned(folder / _storage.MANIFEST, _storage.EXPORT_FORMAT_VERSION, manifest)
    return folder


def _write_graph(translator: Translator, folder: Path) -> None:
    model, tokenizer = _storage.plain_copy(translator.model), translator.tokenizer
    graph = TranslationGraph(model, tokenizer, translator.settings)
    # The root tracks TensorFlow's variables, not Keras': so each is stored once, and under a name
    # that the server's session finds.
    root = tf.Module()
    root.weights = [weight.value for weight in model.weights]
    root.splitters = [tokenizer.source.splitter, tokenizer.target.splitter]
    tf.saved_model.save(root, str(folder), signatures=graph.signatures)
