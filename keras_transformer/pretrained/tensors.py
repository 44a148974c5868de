"""Reads a model's weights as float32 arrays, and runs no code from their files."""

from collections.abc import Callable
from pathlib import Path
from types import ModuleType

import numpy as np
from safetensors.numpy import load_file

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import reason_of
from keras_transformer.pretrained.family import Tensors
from keras_transformer.pretrained.files import existing, read_object

SAFETENSORS, TORCH = "model.safetensors", "pytorch_model.bin"


def read_tensors(folder: Path) -> Tensors:
    if has_weights(folder, SAFETENSORS):
        return _read_all(folder, SAFETENSORS, _read_safetensors)
    if has_weights(folder, TORCH):
        return _read_all(folder, TORCH, _read_torch)
    raise InputError(f"{folder} has no weights: {SAFETENSORS} or {TORCH} is missing.")


def has_weights(folder: Path, name: str) -> bool:
    return (folder / name).is_file() or (folder / f"{name}.index.json").is_file()


def import_torch() -> ModuleType:
    needed = f"This model has no {SAFETENSORS}, and reading {TORCH} needs PyTorch"
    try:
        import torch
    except ImportError as error:
        raise InputError(f"{needed}: pip install torch") from error
    # Older releases let a file run code in spite of `weights_only`.
    if torch.__version__ < "2.6":  # A subclass of str that compares as a version.
        raise InputError(f"{needed} 2.6 or later: pip install --upgrade torch")
    return torch


def _read_all(folder: Path, name: str, read: Callable[[Path], Tensors]) -> Tensors:
    tensors: Tensors = {}
    for path in [folder / name] if (folder / name).is_file() else _shards(folder, name):
        try:
            tensors |= read(existing(path))
        except (InputError, MemoryError):
            raise
        except Exception as error:  # Each reader has its own, and pickle has many.
            raise InputError(
                f"{path} is damaged, or holds more than tensors: {reason_of(error)}"
            ) from error
    return tensors


def _shards(folder: Path, name: str) -> list[Path]:
    index = folder / f"{name}.index.json"
    files = read_object(index).get("weight_map")
    if not isinstance(files, dict) or any(Path(str(f)).name != f for f in files.values()):
        raise InputError(f"{index} is damaged: its weight_map must name files beside it.")
    return [folder / file for file in sorted(set(files.values()))]


def _read_safetensors(path: Path) -> Tensors:
    return {name: array.astype(np.float32, copy=False) for name, array in load_file(path).items()}


def _read_torch(path: Path) -> Tensors:
    state = import_torch().load(path, map_location="cpu", weights_only=True)
    return {name: tensor.detach().float().numpy() for name, tensor in state.items()}
