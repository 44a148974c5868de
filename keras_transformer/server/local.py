"""Runs an export in this process."""

import functools
from pathlib import Path

import tensorflow as tf

from keras_transformer.common.errors import InputError
from keras_transformer.common.languages import Languages
from keras_transformer.engine import quick_start
from keras_transformer.server.batching import most_calls
from keras_transformer.server.models import SIGNATURE, Columns, Model, by_rows, languages_in
from keras_transformer.server.versions import Versions
from keras_transformer.translator import ExportedBackend, TranslationSettings, storage


def local_source(folder: Path, workers: int, assumed: Languages = (None, None)) -> Versions:
    """`assumed` are the languages of a version that names none."""
    return Versions(folder, functools.partial(_load, workers=workers, assumed=assumed))


def _load(version: Path, workers: int, assumed: Languages) -> Model:
    repertoire, are_its_own = languages_in(version, assumed)
    manifest = storage.read_description(version)
    settings = TranslationSettings.stored(manifest.get("settings"), file=version / storage.MANIFEST)
    # The batcher shares the cores out, and keeps long work from taking them all.
    backend = ExportedBackend(version, settings, manifest, calls=most_calls(workers))
    signature = backend.function(SIGNATURE)

    def run(inputs: Columns) -> Columns:
        with quick_start():
            outputs = signature(**{name: tf.constant(column) for name, column in inputs.items()})
        return {name: tensor.numpy().tolist() for name, tensor in outputs.items()}

    model = Model(repertoire, by_rows(run), are_its_own)
    answers = model.warm_up()
    if refused := {answer.status for answer in answers} & {"bad_language", "bad_format"}:
        raise InputError(f"{version} answers {refused.pop()} to what its manifest offers.")
    return model
