"""The recipes that come with the library, and reading a configuration on top of one."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from keras_transformer.common.errors import InputError
from keras_transformer.common.safe_yaml import read_yaml
from keras_transformer.training.config import DROPOUTS, TrainingConfig, flat, merged

_RECIPES = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}
_TUNED = ("tokenizer", "model", "training", "translation")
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
    if isinstance(source, TrainingConfig):
        config = source.overridden_by(changes)
    else:
        config = _built(source, changes)
    anchored = TrainingConfig.checked(_anchored(config.given(), Path.cwd()))
    config = anchored.credited_to(config.recipe, config.inherited())
    return config.without(config.inherited() & _ruled_out(config))


def _built(source: ConfigSource, changes: dict[str, Any]) -> TrainingConfig:
    if is_recipe := str(source) in _RECIPES:
        name, own, changes = str(source), changes, {}
    else:
        own = _read(source, has_data_dir="dir" in _data(changes))
        name = str(own.pop("recipe", "general"))
    recipe = _recipe(name)
    values = _on_recipe(recipe, own)
    try:
        config = TrainingConfig.checked(merged(values, changes))
    except InputError:
        if isinstance(source, str | os.PathLike) and not is_recipe:
            TrainingConfig.checked(values, file=source)  # If the fault is the file's, says so.
        raise
    tuned = flat({section: recipe.get(section, {}) for section in _TUNED})
    return config.credited_to(name, tuned.keys() - flat(merged(own, changes)).keys())


def _ruled_out(config: TrainingConfig) -> set[str]:
    """The keys in which a recipe must give way to the user's other settings."""
    model, sizes = config.model, config.model.sizes()
    if config.init_from:
        network = {f"model.{key}" for key in model.model_fields_set - set(DROPOUTS)}
        return {*network, "tokenizer.vocab_size"}
    other_sinusoids = model.position_offset or model.position_layout != "interleaved"
    adds_positions = model.learned_positions or model.max_length or other_sinusoids
    heads_are_odd = (model.key_dim or sizes["d_model"] // sizes["num_heads"]) % 2
    return {"model.position_scheme"} if adds_positions or heads_are_odd else set()


def _read(source: Any, has_data_dir: bool) -> dict[str, Any]:
    if isinstance(source, Mapping):
        return dict(source)
    if not Path(source).is_file():
        raise InputError(f"{source} is neither a file nor a recipe ({', '.join(_RECIPES)}).")
    values = read_yaml(source) or {}
    if not isinstance(values, dict):
        raise InputError(f"{source} must hold keys and values, such as `model: {{preset: tiny}}`.")
    return _anchored(values, Path(source).resolve().parent, has_data_dir)


def _recipe(name: str) -> dict[str, Any]:
    if name not in _RECIPES:
        raise InputError(
            f"Wrong value for 'recipe': one of {', '.join(_RECIPES)}. Received {name!r}."
        )
    values = read_yaml(_RECIPES[name]) or {}
    return _on_recipe(_recipe(values.pop("recipe")), values) if "recipe" in values else values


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
