"""The recipes that come with the library, and reading a configuration on top of one."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from keras_transformer.common.errors import InputError
from keras_transformer.common.safe_yaml import read_yaml
from keras_transformer.training.config import TrainingConfig, merged

_RECIPES = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}
_PATH_KEYS = ("init_from", "data.dir", "tokenizer.path", "model.pretrained_embeddings")

ConfigSource = TrainingConfig | Mapping[str, Any] | str | os.PathLike[str]


def load_config(
    source: ConfigSource = "general", overrides: Mapping[str, Any] | None = None
) -> TrainingConfig:
    """The configuration of a recipe's name, a YAML file or a dictionary.

    A file or dictionary may build on a recipe, by the key `recipe`. Relative paths in a file
    start at its folder.

    Args:
        overrides: Values by dotted key, such as `{"model.dropout": 0.2}`.
    """
    changes: dict[str, Any] = {}
    for key, value in (overrides or {}).items():
        for part in reversed(key.split(".")):
            value = {part: value}
        changes = merged(changes, value)
    values = _values(source, has_data_dir="dir" in _data(changes))
    combine = _on_recipe if str(source) in _RECIPES else merged
    try:
        config = TrainingConfig.checked(combine(values, changes))
    except InputError:
        if isinstance(source, str | os.PathLike) and str(source) not in _RECIPES:
            TrainingConfig.checked(values, file=source)  # If the fault is the file's, says so.
        raise
    return TrainingConfig.checked(_anchored(config.given(), Path.cwd()))


def _values(source: ConfigSource, has_data_dir: bool = False) -> dict[str, Any]:
    if isinstance(source, TrainingConfig):
        return source.given()
    if isinstance(source, Mapping):
        values = dict(source)
    elif str(source) in _RECIPES:
        values = read_yaml(_RECIPES[str(source)]) or {}
    elif Path(source).is_file():
        values = read_yaml(source) or {}
        if not isinstance(values, dict):
            raise InputError(
                f"{source} must hold keys and values, such as `model: {{preset: tiny}}`."
            )
        values = _anchored(values, Path(source).resolve().parent, has_data_dir)
    else:
        raise InputError(f"{source} is neither a file nor a recipe ({', '.join(_RECIPES)}).")
    if "recipe" not in values:
        return values
    if (recipe := str(values.pop("recipe"))) not in _RECIPES:
        raise InputError(
            f"Wrong value for 'recipe': one of {', '.join(_RECIPES)}. Received {recipe!r}."
        )
    return _on_recipe(_values(recipe), values)


def _on_recipe(recipe: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    """Another corpus is not validated on the recipe's."""
    if "train" in _data(values):
        _data(recipe).pop("valid", None)
    return merged(recipe, values)


def _data(values: dict[str, Any]) -> dict[str, Any]:
    return values["data"] if isinstance(values.get("data"), dict) else {}


def _anchored(values: dict[str, Any], folder: Path, has_data_dir: bool = False) -> dict[str, Any]:
    """Makes paths absolute, so that a stored configuration means the same from any folder."""

    def anchor(section: Any, key: str) -> None:
        if isinstance(section, dict) and isinstance(section.get(key), str):
            section[key] = str(folder / Path(section[key]).expanduser())

    for dotted in _PATH_KEYS:
        section, _, key = dotted.rpartition(".")
        anchor(values.get(section) if section else values, key)
    data = _data(values)
    # Otherwise the corpora are found in the data folder.
    if not (has_data_dir or data.get("dir") or data.get("download")):
        for corpora in (data.get("train"), data.get("valid")):
            for corpus in corpora if isinstance(corpora, list) else [corpora]:
                for key in ("source", "target", "data", "data_dir"):
                    anchor(corpus, key)
    return values
