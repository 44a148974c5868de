"""All that a resumed `fit` needs, into a checkpoint and out of it."""

import collections
from collections.abc import Iterator, Sequence
from typing import Any

import keras
import numpy as np

from keras_transformer.common.errors import InputError
from keras_transformer.fitting import dropout_states
from keras_transformer.training.state.checkpoints import Checkpoint

_STOCK_CALLBACKS = {
    keras.callbacks.EarlyStopping: ("best", "wait", "best_epoch", "best_weights"),
    keras.callbacks.ModelCheckpoint: ("best",),
    keras.callbacks.ReduceLROnPlateau: ("best", "wait", "cooldown_counter"),
}


def capture(
    model: keras.Model, callbacks: Sequence[keras.callbacks.Callback], state: dict[str, Any]
) -> Checkpoint:
    checkpoint = Checkpoint({**state, "callbacks": {}})
    checkpoint.put_weights(model)
    for group, variables in _variable_groups(model).items():
        checkpoint.put(group, [variable.numpy() for variable in variables])
    for key, callback, attribute in _attributes(callbacks):
        value = getattr(callback, attribute)
        if isinstance(value, list) and value and isinstance(value[0], np.ndarray):
            checkpoint.put(key, value)
        else:
            checkpoint.state["callbacks"][key] = (
                value.item() if isinstance(value, np.generic) else value
            )
    return checkpoint


def restore_model(model: keras.Model, checkpoint: Checkpoint) -> None:
    weights = checkpoint.weights_for(model)
    groups = {
        name: (variables, checkpoint.get(name))
        for name, variables in _variable_groups(model).items()
    }
    for name, (variables, values) in groups.items():
        if [tuple(v.shape) for v in variables] != [value.shape for value in values]:
            raise InputError(f"The {name} settings have changed since the checkpoint was made.")
    model.set_weights(weights)
    for variables, values in groups.values():
        for variable, value in zip(variables, values, strict=True):
            variable.assign(value)


def restore_callbacks(
    callbacks: Sequence[keras.callbacks.Callback], checkpoint: Checkpoint
) -> None:
    """A callback that the checkpoint does not know starts afresh."""
    for key, callback, attribute in _attributes(callbacks):
        if key in checkpoint.state["callbacks"]:
            setattr(callback, attribute, checkpoint.state["callbacks"][key])
        elif arrays := checkpoint.get(key):
            setattr(callback, attribute, arrays)


def _variable_groups(model: keras.Model) -> dict[str, list[keras.Variable]]:
    return {"optimizer": model.optimizer.variables, "dropout": dropout_states(model)}


def _attributes(
    callbacks: Sequence[keras.callbacks.Callback],
) -> Iterator[tuple[str, keras.callbacks.Callback, str]]:
    seen: collections.Counter[str] = collections.Counter()
    for callback in callbacks:
        stock = (names for kind, names in _STOCK_CALLBACKS.items() if isinstance(callback, kind))
        name = type(callback).__name__
        for attribute in getattr(callback, "resumable_attributes", next(stock, ())):
            yield f"{name}/{seen[name]}/{attribute}", callback, attribute
        seen[name] += 1
