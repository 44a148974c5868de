"""Turns a run or a published model into an export, once, and keeps that in the user's cache."""

import hashlib
import logging
import logging.handlers
import multiprocessing
import os
import re
import shutil
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import pooch
from filelock import FileLock

from keras_transformer import __version__, pretrained
from keras_transformer.common.errors import InputError
from keras_transformer.export import export_saved_model
from keras_transformer.server.models import SIGNATURE
from keras_transformer.server.versions import is_version
from keras_transformer.translator import Translator, storage

logger = logging.getLogger(__name__)


def is_exported(model: str) -> bool:
    """Whether it is a version or a base folder."""
    path = Path(model)
    is_folder = path.is_dir() and not _is_run(path)
    return is_folder and (is_version(path) or bool(storage.versions(path)))


def export_of(model: str) -> Path:
    """The folder to serve for an export, a run, a published model's folder or its name."""
    if is_exported(model):
        return Path(model)
    if Path(model).exists() and not (Path(model) / "config.json").exists():
        storage.locate(Path(model))  # Says what is wrong, unless it is a run.
    home = _home_of(model)
    base = home / _fingerprint(Path(model))
    home.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{home}.lock"):
        if not (base.is_dir() and storage.versions(base)):
            logger.info(f"Exporting {model} to {home}. This takes a few minutes, once.")
            shutil.rmtree(home, ignore_errors=True)  # The export of what it was before.
            _export_in_a_process(model, base)
    return base


def _is_run(path: Path) -> bool:
    return (path / storage.DESCRIPTION).exists()


def _home_of(model: str) -> Path:
    cache = os.environ.get("KERAS_TRANSFORMER_CACHE") or pooch.os_cache("keras-transformer")
    whole = Path(model).resolve() if Path(model).exists() else Path(model)
    return Path(cache, "exports", f"{re.sub(r'[^A-Za-z0-9.-]', '_', whole.name)}-{_digest(whole)}")


def _fingerprint(path: Path) -> str:
    """It changes with our release, and when a folder's model is saved anew."""
    files = [path / storage.DESCRIPTION, path / storage.MODEL] if _is_run(path) else path.glob("*")
    states = [(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files if f.is_file()]
    return _digest((__version__, storage.EXPORT_FORMAT_VERSION, sorted(states)))


def _digest(value: object) -> str:
    return hashlib.sha256(str(value).encode(errors="replace")).hexdigest()[:12]


def _export_in_a_process(model: str, base: Path) -> None:
    """Exporting takes several times the memory of serving, and would never give it back."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        try:
            for warning in process.submit(_export, model, base).result():
                logger.warning(warning)
        except BrokenProcessPool:
            raise InputError(f"The export of {model} was killed, perhaps for memory.") from None
        except KeyboardInterrupt:
            for child in multiprocessing.active_children():
                child.terminate()
            raise


def _export(model: str, base: Path) -> list[str]:
    """Returns its warnings, such as that of a licence, since this process has no log."""
    warnings = logging.handlers.BufferingHandler(capacity=1000)
    warnings.setLevel(logging.WARNING)
    logging.getLogger("keras_transformer").addHandler(warnings)
    translator = Translator.load(model) if _is_run(Path(model)) else pretrained.load(model)
    export_saved_model(translator, base, signatures=[SIGNATURE])
    return [record.getMessage() for record in warnings.buffer]
