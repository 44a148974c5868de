"""Runs an export in this process."""

import functools
from pathlib import Path

import tensorflow as tf

from keras_transformer.common.errors import InputError
from keras_transformer.common.languages import Languages
from keras_transformer.engine import quick_start
from keras_transformer.server.models import SIGNATURE, Columns, Model, by_rows, languages_in
from keras_transformer.server.versions import Versions
from keras_transformer.translator import ExportedBackend, TranslationSettings, storage

# Between them they reach each part of the graph, whose kernels are made on first use.
_WARM_UP = [
    {"text": "A dog runs. Two men sit.\nIt rains."},
    {"text": "The <b>dog</b> sees {0} cats.", "glossary": "dog\tdog\n", "format": "html"},
]


def local_source(folder: Path, assumed: Languages = (None, None)) -> Versions:
    """`assumed` are the languages of a version that names none."""
    return Versions(folder, functools.partial(_load, assumed=assumed))


def _load(version: Path, assumed: Languages) -> Model:
    repertoire, are_its_own = languages_in(version, assumed)
    manifest = storage.read_description(version)
    settings = TranslationSettings.stored(manifest.get("settings"), file=version / storage.MANIFEST)
    signature = ExportedBackend(version, settings, manifest).function(SIGNATURE)

    def run(inputs: Columns) -> Columns:
        with quick_start():
            outputs = signature(**{name: tf.constant(column) for name, column in inputs.items()})
        return {name: tensor.numpy().tolist() for name, tensor in outputs.items()}

    model = Model(repertoire, by_rows(run), are_its_own)
    asking = model.asking_for(repertoire.pairs[0])
    answers = model.call([asking._replace(**row) for row in _WARM_UP])
    if refused := {answer.status for answer in answers} & {"bad_language", "bad_format"}:
        raise InputError(f"{version} answers {refused.pop()} to what its manifest offers.")
    return model
