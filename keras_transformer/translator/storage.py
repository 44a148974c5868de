"""The folders that hold a translator: saved ones (a run folder is one), and exports."""

from pathlib import Path
from typing import Any

import keras

from keras_transformer.common.errors import InputError, is_passing, naming
from keras_transformer.common.files import read_versioned, replacing, write_versioned
from keras_transformer.common.messages import reason_of
from keras_transformer.model import Transformer, as_plain
from keras_transformer.text.tokenizer import Tokenizer

SAVED_FORMAT_VERSION = 2  # From 2 on, the settings and the metadata describe the checks.
DESCRIPTION = "translator.json"
MODEL = "model.keras"
TOKENIZER = "tokenizer"

EXPORT_FORMAT_VERSION = 2
MANIFEST = Path("assets.extra", "manifest.json")
BARE_KIND = "bare model"  # The manifest's "kind" in an export that holds no tokenizer of ours.


def locate(path: Path) -> Path:
    """The saved translator or exported version at `path`; of a base folder, its newest version."""
    if not path.is_dir():
        problem = "is a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Expected a run folder or an export.")
    if (path / DESCRIPTION).exists() or is_export(path):
        return path
    if numbered := versions(path):
        if not is_export(newest := numbered[max(numbered)]):
            raise InputError(f"{newest} is not a whole export: it has no saved_model.pb.")
        return newest
    raise InputError(
        f"{path} holds no model: there is no {DESCRIPTION}, saved_model.pb or numbered version. "
        "A run has one after its first validation."
    )


def is_export(path: Path) -> bool:
    return (path / "saved_model.pb").exists()


def versions(base: Path) -> dict[int, Path]:
    """The numbered folders that TensorFlow Serving would see."""
    return {
        int(p.name): p
        for p in base.iterdir()
        if p.name.isascii() and p.name.isdigit() and p.is_dir()
    }


def save(path: Path, model: Transformer, tokenizer: Tokenizer, description: dict[str, Any]) -> None:
    tokenizer.save(path / TOKENIZER)
    with replacing(path / MODEL) as partial:
        as_plain(model).save(partial)
    write_versioned(path / DESCRIPTION, SAVED_FORMAT_VERSION, description)


def read_description(path: Path) -> dict[str, Any]:
    if is_export(path):
        manifest = read_versioned(path / MANIFEST, EXPORT_FORMAT_VERSION)
        if manifest.get("kind") == BARE_KIND:
            raise InputError(
                f"{path} is the export of a bare Transformer, not of a Translator. Serve it, or "
                "call `tf.saved_model.load(path).signatures['serving_default']`."
            )
        return manifest
    return read_versioned(path / DESCRIPTION, SAVED_FORMAT_VERSION)


def load_model(path: Path) -> Transformer:
    file = path / MODEL
    if not file.is_file():
        raise InputError(f"{file} is missing.")
    try:
        model = keras.saving.load_model(file.resolve(), compile=False, safe_mode=True)
    except Exception as error:  # Keras passes on whatever zipfile, json and h5py raise.
        if is_passing(error):
            with naming(file):
                raise
        raise InputError(
            f"{file} is damaged, or is not a Keras model: {reason_of(error)}"
        ) from error
    if not isinstance(model, Transformer):
        raise InputError(f"{file} holds a {type(model).__name__}, not a Transformer.")
    return model
