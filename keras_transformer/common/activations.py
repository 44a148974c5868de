"""Keras' activations, and one that it has no name for."""

from typing import Any

import keras

from keras_transformer.common.tensors import Tensor, register


@register
def gelu_tanh(x: Tensor) -> Tensor:
    """GELU by its tanh approximation, as in GPT-2 and T5 1.1."""
    return keras.activations.gelu(x, approximate=True)


def get_activation(identifier: Any) -> Any:
    return gelu_tanh if identifier == "gelu_tanh" else keras.activations.get(identifier)


def serialize_activation(activation: Any) -> Any:
    return "gelu_tanh" if activation is gelu_tanh else keras.activations.serialize(activation)


def name_or_itself(activation: Any) -> Any:
    return name if isinstance(name := serialize_activation(activation), str) else activation


def with_shared_activation(options: dict[str, Any]) -> dict[str, Any]:
    """Where a configuration says that its blocks shared one activation layer, makes that layer."""
    options = dict(options)
    if options.pop("share_activation", False):
        options["activation"] = get_activation(options["activation"])
    return options
