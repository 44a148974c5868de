"""A folder of checkpoints: each is one .npz file of plain arrays, with checksums and no pickle."""

import dataclasses
import io
import json
import logging
import re
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import keras
import numpy as np

from keras_transformer.common.errors import InputError, is_passing, naming
from keras_transformer.common.files import check_version, names_in, replacing
from keras_transformer.common.messages import reason_of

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
    found = [(m, folder / name) for name in names_in(folder) if (m := _NAME.fullmatch(name))]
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
    """Its state, and the arrays whose names start with `prefix`.

    Raises:
        DamagedCheckpointError: All its bytes could be read, and are no checkpoint.
        OSError: They could not be read, which says nothing of them.
    """
    with naming(path), path.open("rb") as file:
        try:
            return _parsed(file, prefix, path)
        except (DamagedCheckpointError, OSError):
            # zipfile reports some faults of the disk as damage, and some damage as a failed seek.
            file.seek(0)
            content = file.read()
        return _parsed(io.BytesIO(content), prefix, path)


def _parsed(file: BinaryIO, prefix: str, path: Path) -> Checkpoint:
    try:
        with zipfile.ZipFile(file) as stored:
            if any(entry.comment for entry in stored.infolist()):  # It would swallow the next ones.
                raise zipfile.BadZipFile("Bad list of arrays")
            names = [name.removesuffix(".npy") for name in stored.namelist()]
            arrays = {n: _array(stored, n) for n in names if n == "state" or n.startswith(prefix)}
        state = json.loads(arrays.pop("state").tobytes())
    except Exception as error:  # zipfile, its decompressors and NumPy each have their own.
        if is_passing(error):
            raise
        message = f"The checkpoint {path} is damaged ({reason_of(error)})."
        raise DamagedCheckpointError(message) from error
    return Checkpoint(check_version(state, _FORMAT_VERSION, path), arrays)


def _array(stored: zipfile.ZipFile, name: str) -> np.ndarray:
    """Read to its end first, for the checksum: NumPy would stop where a damaged header says."""
    return np.load(io.BytesIO(stored.read(f"{name}.npy")), allow_pickle=False)


def newest_whole_checkpoint(folder: Path) -> tuple[Checkpoint | None, list[Path]]:
    """It, and the damaged ones that come after it, each of which gets a warning."""
    damaged: list[Path] = []
    for path in reversed(checkpoint_files(folder)):
        try:
            return read_checkpoint(path), damaged
        except DamagedCheckpointError as error:
            logger.warning(f"{error} Trying the one before.")
            damaged.append(path)
    if damaged:
        raise InputError(
            f"Every checkpoint in {folder} is damaged. Move them away to start afresh."
        )
    return None, []
