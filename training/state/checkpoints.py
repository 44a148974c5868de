"""A folder of checkpoints: each is one .npz file of plain arrays, with checksums and no pickle."""

import dataclasses
import json
import logging
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_transformer.common.errors import InputError
from keras_transformer.common.files import check_version, replacing

logger = logging.getLogger(__name__)

_FORMAT_VERSION = 1
_NAME = re.compile(r"step-(\d+)(-interrupted)?\.npz")


class DamagedCheckpointError(InputError):
    pass


@dataclasses.dataclass
class Checkpoint:
    """`state` is JSON. `arrays` has "weights/<path>", and "<group>/<number>" for lists."""

    state: dict[str, Any]
    arrays: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)

    def put(self, group: str, values: list[Any]) -> None:
        self.arrays |= {f"{group}/{i}": np.asarray(value) for i, value in enumerate(values)}

    def get(self, group: str) -> list[np.ndarray]:
        count = sum(name.rpartition("/")[0] == group for name in self.arrays)
        return [self.arrays[f"{group}/{i}"] for i in range(count)]

    def put_weights(self, model: keras.Model) -> None:
        self.arrays |= {f"weights/{weight.path}": weight.numpy() for weight in model.weights}

    def weights_for(self, model: keras.Model) -> list[np.ndarray]:
        stored = {
            n.removeprefix("weights/"): a
            for n, a in self.arrays.items()
            if n.startswith("weights/")
        }
        shapes = {weight.path: tuple(weight.shape) for weight in model.weights}
        for path in sorted(shapes.keys() | stored.keys()):
            before = stored[path].shape if path in stored else "absent"
            if before != shapes.get(path):
                raise InputError(
                    f"The architecture has changed: the weight {path} is {before} in the "
                    f"checkpoint and {shapes.get(path, 'absent')} in the model."
                )
        return [stored[weight.path] for weight in model.weights]


def checkpoint_files(folder: Path, *, interrupted: bool = True) -> list[Path]:
    """Oldest first. Those made by an interruption fall between the regular ones."""
    found = [(m, path) for path in folder.glob("step-*") if (m := _NAME.fullmatch(path.name))]
    found.sort(key=lambda entry: (int(entry[0][1]), not entry[0][2]))
    return [path for match, path in found if interrupted or not match[2]]


def write_checkpoint(folder: Path, checkpoint: Checkpoint, *, interrupted: bool, keep: int) -> Path:
    """Writes it whole or not at all, and only then prunes to the last `keep` regular ones."""
    path = folder / f"step-{checkpoint.state['step']:08}{'-interrupted' * interrupted}.npz"
    state = json.dumps({"format_version": _FORMAT_VERSION, **checkpoint.state})
    arrays: dict[str, Any] = {"state": np.frombuffer(state.encode(), np.uint8), **checkpoint.arrays}
    with replacing(path) as partial:
        np.savez(partial, allow_pickle=False, **arrays)
    kept = {*checkpoint_files(folder, interrupted=False)[-keep:], *checkpoint_files(folder)[-2:]}
    for old in set(checkpoint_files(folder)) - kept:
        old.unlink()
    return path


def read_checkpoint(path: Path, prefix: str = "") -> Checkpoint:
    """Its state, and the arrays whose names start with `prefix`."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            state = json.loads(stored["state"].tobytes())
            arrays = {n: stored[n] for n in stored.files if n != "state" and n.startswith(prefix)}
    except PermissionError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        ValueError,
        OSError,
        RuntimeError,
    ) as error:
        raise DamagedCheckpointError(f"The checkpoint {path} is damaged ({error}).") from error
    return Checkpoint(check_version(state, _FORMAT_VERSION, path), arrays)


def newest_whole_checkpoint(folder: Path, *, set_aside: bool) -> Checkpoint | None:
    """Passes over damaged ones with a warning. With `set_aside`, they are renamed `*.damaged`."""
    damaged: list[Path] = []
    for path in reversed(checkpoint_files(folder)):
        try:
            checkpoint = read_checkpoint(path)
        except DamagedCheckpointError as error:
            logger.warning(f"{error} Trying the one before.")
            damaged.append(path)
            continue
        for path in damaged if set_aside else ():
            path.replace(path.with_suffix(".damaged"))
        return checkpoint
    if damaged:
        raise InputError(
            f"Every checkpoint in {folder} is damaged. Move them away to start afresh."
        )
    return None
