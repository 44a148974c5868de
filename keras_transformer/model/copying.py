"""A copy of a model as it is stored and exported."""

from keras_transformer.common import adaptations
from keras_transformer.layers import MatrixLayer
from keras_transformer.model.transformer import Transformer


def as_plain(model: Transformer) -> Transformer:
    """For one who only reads it: the model itself, if a `plain_copy` would be no different."""
    is_plain = (
        model.dtype_policy.name == "float32"
        and not model.compiled
        and not any(getattr(p, "own_adaptations", None) for _, p in adaptations.parts(model))
        and not any(hasattr(weight.value, "distribute_strategy") for weight in model.weights)
    )
    return model if is_plain else plain_copy(model)


def plain_copy(model: Transformer) -> Transformer:
    """The same function in float32, with adapters merged and int8 weights turned to floats.

    It has no optimizer or strategy. Layers that were frozen stay so, and what LoRA froze does not.
    """
    config = {**model.get_config(), "dtype": "float32"}
    config["adaptations"] = adaptations.freezing_alone(config.get("adaptations", {}))
    copy = type(model).from_config(config)
    sources = dict(adaptations.parts(model))
    for path, part in adaptations.parts(copy):
        for weight in adaptations.own_weights(part):
            weight.assign(adaptations.effective_value(sources[path], weight.name))
    return copy


def is_int8(model: Transformer) -> bool:
    """Whether `quantize` has rounded every matrix, so that an int8 copy would lose no weight."""
    parts = (part for _, part in adaptations.parts(model))
    return not any(part.holds_floats for part in parts if isinstance(part, MatrixLayer))
