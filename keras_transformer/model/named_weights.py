"""A `Transformer`'s weights under the names and in the shapes that its `Architecture` gives."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import keras
from keras import ops

from keras_transformer.common.tensors import Tensor

if TYPE_CHECKING:
    from keras_transformer.model.transformer import Transformer


class NamedWeights(Mapping[str, Tensor]):
    """Each is read when it is asked for, as the floats that act: adapters merged, int8 unpacked."""

    def __init__(self, model: "Transformer") -> None:
        self._model, self._shapes = model, model.architecture.weight_shapes()

    def __getitem__(self, name: str) -> Tensor:
        shape = self._shapes[name]
        return ops.reshape(self._weight(name), shape)

    def __contains__(self, name: object) -> bool:
        return name in self._shapes

    def __iter__(self) -> Iterator[str]:
        return iter(self._shapes)

    def __len__(self) -> int:
        return len(self._shapes)

    def assign(self, name: str, value: Tensor) -> None:
        variable = self._weight(name)
        if not isinstance(variable, keras.Variable):
            raise ValueError(f"{name} has adapters or is int8. Assign it in a `plain_copy`.")
        variable.assign(ops.reshape(value, variable.shape))

    def _weight(self, name: str) -> Tensor:
        model = self._model
        match name.split("/"):
            case ["output", kind]:
                return model.logits.kernel if kind == "table" else model.logits.bias
            case ["source" | "target" as side, kind]:
                layer = getattr(model, f"{side}_embedding")
                return layer.embeddings if kind == "table" else layer.position_encoding.table
            case ["source" | "target" as side, "norm", kind]:
                return getattr(getattr(model, f"{side}_embedding").sum_norm, kind)
            case [stack, "relative_bias"]:
                return getattr(model, stack).relative_bias.table
            case [stack, "norm", kind]:
                return getattr(getattr(model, stack).final_norm, kind)
            case [stack, number, sublayer, part, kind]:
                block = getattr(model, stack).blocks[int(number)]
                sublayer = sublayer.replace("cross", "memory")
                if part == "norm":
                    return getattr(getattr(block, f"{sublayer}_residual").norm, kind)
                part = part if sublayer == "feed_forward" else f"{part}_projection"
                return getattr(getattr(getattr(block, sublayer), part), kind)
        raise KeyError(name)
