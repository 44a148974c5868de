"""Keeps the import paths of earlier releases alive. An old path gives the very same module."""

import importlib
import importlib.abc
import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_MOVED_MODULES = {
    f"keras_transformer.{old}": f"keras_transformer.{new}"
    for old, new in {
        "errors": "common.errors",
        "evaluation": "translator.evaluation",
        "marian": "pretrained",
        "settings": "inference.settings",
        **{name: f"model.{name}" for name in ("losses", "metrics", "muon", "schedule")},
        **{f"text.{name}": f"common.{name}" for name in ("safe_json", "safe_yaml")},
        **{f"text.{n}": f"corpus.{n}" for n in ("corpus", "lines", "screening", "statistics")},
        **{f"training.{n}": f"training.callbacks.{n}" for n in ("averaging", "bleu")},
        **{f"training.{n}": f"training.data.{n}" for n in ("batches", "grammar", "tfds")},
        "training.resuming": "training.state.resuming",
    }.items()
}

READER_NAMES_IN_TEXT = (
    "Corpus",
    "PairLimits",
    "Record",
    "Screening",
    "ScreeningReport",
    "read_lines",
)


class Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """For `sys.meta_path`."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        return importlib.util.spec_from_loader(name, self) if name in _MOVED_MODULES else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(_MOVED_MODULES[module.__name__])


def getattr_of(package: str) -> Callable[[str], Any]:
    """A `__getattr__` for that package, which finds what it once held."""

    def find(name: str) -> Any:
        if f"{package}.{name}" in _MOVED_MODULES:
            return importlib.import_module(f"{package}.{name}")
        if package == "keras_transformer.text" and name in READER_NAMES_IN_TEXT:
            return getattr(importlib.import_module("keras_transformer.corpus"), name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
