"""The one road from a model to a search: the engine if it can run it, else the model's methods."""

from collections.abc import Mapping
from typing import Literal, Protocol, TypeAlias

import tensorflow as tf

from keras_transformer.architecture import Architecture
from keras_transformer.common.errors import InputError
from keras_transformer.decoding import Step
from keras_transformer.engine.int8 import Int8Matrices
from keras_transformer.engine.matrices import Matrices
from keras_transformer.engine.network import Network
from keras_transformer.engine.shortlist import Shortlist
from keras_transformer.engine.weights import LiveWeights, PreparedWeights

_Nest: TypeAlias = object  # Of tensors, in any structure.
_Pair: TypeAlias = dict[str, tf.Tensor]


class Model(Protocol):
    """What the engine knows of a `Transformer`."""

    architecture: Architecture
    compute_dtype: str
    decode_step: Step

    def is_as_described(self) -> bool: ...
    def named_weights(self) -> Mapping[str, tf.Tensor]: ...
    def start_decoding(self, source: tf.Tensor) -> tuple[_Nest, _Nest]: ...
    def attention_scores(self, inputs: _Pair) -> dict[str, tf.Tensor]: ...
    def __call__(self, inputs: _Pair, training: bool) -> tf.Tensor: ...


class OwnMethods:
    """What a `Network` offers, through the model's own methods."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def start_decoding(
        self, source: tf.Tensor, beam_size: int, required: tf.Tensor | None = None
    ) -> tuple[Step, _Nest, _Nest]:
        return self._model.decode_step, *self._model.start_decoding(source)

    def logits(self, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        return self._model({"source": source, "target": target}, training=False)

    def cross_attention(self, source: tf.Tensor, target: tf.Tensor) -> list[tf.Tensor]:
        weights = self._model.attention_scores({"source": source, "target": target})["cross"]
        return tf.unstack(tf.cast(weights, tf.float32), axis=1)


def network_of(
    model: Model,
    *,
    is_fixed: bool = False,
    quantize: Literal["int8"] | None = None,
    shortlist: Shortlist | None = None,
) -> Network | OwnMethods:
    """Weights that are fixed, as an export's are, are prepared once."""
    if not model.is_as_described():
        if quantize or shortlist:
            raise InputError(
                f"{quantize or 'A shortlist'} needs a Transformer whose methods no subclass "
                f"replaces, and whose activation has no weights. Received a {type(model).__name__}."
            )
        return OwnMethods(model)
    if model.compute_dtype != "float32" and not quantize:
        if shortlist:
            raise InputError(f"A shortlist needs a float32 model. Received {model.compute_dtype}.")
        return OwnMethods(model)

    described = model.architecture, model.named_weights()
    if not (quantize or is_fixed):
        return Network(LiveWeights(*described), shortlist)
    with tf.init_scope():
        kind = Int8Matrices() if quantize else Matrices()
        return Network(PreparedWeights(*described, kind), shortlist)
