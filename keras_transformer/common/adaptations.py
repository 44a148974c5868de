"""What was done to a layer's parts after they were made: freezing, LoRA and int8.

Our layers make their own sublayers, whose configurations Keras therefore never stores. So the
outermost layer's configuration holds these changes, by the path of each part that has any.
"""

from collections.abc import Iterator
from typing import Any, TypeAlias

import keras
import numpy as np
from keras import ops

from keras_transformer.common.checks import check_above_zero, check_positive
from keras_transformer.common.keras_internals import sublayers

Adaptations: TypeAlias = dict[str, dict[str, Any]]


def parts(layer: keras.Layer) -> Iterator[tuple[str, keras.Layer]]:
    """The layer and all within it, by path, each before its own parts. A shared one comes once."""
    seen: set[int] = set()

    def visit(part: keras.Layer, path: str) -> Iterator[tuple[str, keras.Layer]]:
        if id(part) not in seen:
            seen.add(id(part))
            yield path, part
            for inner in sublayers(part):
                yield from visit(inner, f"{path}/{inner.name}")

    return visit(layer, ".")


def own_weights(layer: keras.Layer) -> list[keras.Variable]:
    of_parts = {id(weight) for part in sublayers(layer) for weight in part.weights}
    return [weight for weight in layer.weights if id(weight) not in of_parts]


def enable_lora(layer: keras.Layer, rank: int, alpha: float | None) -> None:
    """Freezes the layer's weights, and gives each of its projections a pair of adapters."""
    check_positive(rank=rank)
    check_above_zero(lora_alpha=alpha)
    projections = [part for _, part in parts(layer) if hasattr(part, "add_adapters")]
    if not (layer.built and projections):
        raise ValueError(
            "LoRA adapts the attention and the FFN of a layer that is built. "
            f"Received '{layer.name}', which {'has neither' if layer.built else 'is not built'}."
        )
    if any(projection.lora_enabled for projection in projections):
        raise ValueError(f"LoRA is already enabled in '{layer.name}'.")
    for weight in layer.weights:
        weight.trainable = False
    for projection in projections:
        projection.add_adapters(int(rank), float(alpha or rank))


def record(layer: keras.Layer) -> dict[str, Adaptations]:
    """The entry for the layer's configuration, or none if nothing was done."""
    trainable: dict[str, bool] = {}
    adaptations: Adaptations = {}
    for path, part in parts(layer):
        trainable[path] = part.trainable
        changes = dict(getattr(part, "own_adaptations", {}))
        if part.trainable != trainable.get(path.rpartition("/")[0], part.trainable):
            changes["trainable"] = part.trainable
        unlike = [w for w in own_weights(part) if w.trainable != part.trainable]
        if flags := {weight.name: weight.trainable for weight in unlike}:
            changes["trainable_weights"] = flags
        if changes:
            adaptations[path] = changes
    return {"adaptations": adaptations} if adaptations else {}


def left_out(config: dict[str, Any]) -> dict[str, Any]:
    """The configuration without the entry of `record`."""
    return {key: value for key, value in config.items() if key != "adaptations"}


def restore(layer: keras.Layer, adaptations: Adaptations) -> None:
    """Does to a newly built layer what `record` found. The weights' values are loaded later."""
    for path, part in parts(layer) if adaptations else ():
        changes = adaptations.get(path, {})
        if "trainable" in changes:
            part.trainable = changes["trainable"]
        if changes.get("int8") and not part.quantization_mode:  # Two layers may share the part.
            part.make_int8_weights()
        if "lora" in changes:
            part.add_adapters(**changes["lora"])
        for weight in own_weights(part):
            weight.trainable = changes.get("trainable_weights", {}).get(
                weight.name, weight.trainable
            )


def freezing_alone(adaptations: Adaptations) -> Adaptations:
    """Without LoRA and int8, and without the flags of single weights where those may be theirs."""
    has_lora = any("lora" in changes for changes in adaptations.values())

    def of_part(changes: dict[str, Any]) -> dict[str, Any]:
        kept = (
            ["trainable"] if has_lora or "int8" in changes else ["trainable", "trainable_weights"]
        )
        return {key: changes[key] for key in kept if key in changes}

    return {path: of_part(changes) for path, changes in adaptations.items()}


def effective_value(layer: keras.Layer, name: str) -> np.ndarray:
    """The floats that act as the layer's own weight of that name."""
    if getattr(layer, "own_adaptations", None):
        return ops.convert_to_numpy(getattr(layer, name))
    return next(weight for weight in own_weights(layer) if weight.name == name).numpy()
