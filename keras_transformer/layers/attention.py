"""Multi-head attention (section 3.2 of the paper)."""

import functools
from typing import Any

from keras import ops

from keras_transformer.common.checks import check_positive, check_rate
from keras_transformer.common.tensors import (
    Shape,
    Tensor,
    as_rows,
    like_sequence,
    precise_dtype,
    register,
)
from keras_transformer.layers.base import WeightedLayer
from keras_transformer.layers.projection import Projection

_MASKED_SCORE = -1e9  # Added in float32: it would overflow float16.


@register
class MultiHeadAttention(WeightedLayer):
    """Attention(Q, K, V) = softmax(QKᵀ / √d_k) V, in several heads.

    It is called like `keras.layers.MultiHeadAttention`, and takes that layer's weights through
    `set_weights`.

    Args:
        num_heads: The number of heads, h.
        key_dim: The width of each head's queries and keys, d_k.
        value_dim: The width of each head's values, d_v. By default `key_dim`.
        dropout: The rate of dropout on the attention weights.
        use_bias: Whether the four projections add a bias.
        output_dim: The output's width. By default the query's.
        **kwargs: `kernel_initializer`, `bias_initializer`, `kernel_regularizer`,
            `bias_regularizer`, and what any Keras layer takes.

    Call arguments:
        query: (batch, queries, width).
        value: (batch, keys, any width).
        key: (batch, keys, any width). By default `value`.
        query_mask, value_mask, key_mask: (batch, length), False at padding. Keras fills them in.
        attention_mask: (queries, keys), (batch, queries, keys) or (batch, heads, queries, keys),
            True where a query may attend. Axes of size 1 broadcast. A query that may attend to
            nothing gets weights of zero.
        return_attention_scores: Whether to return the weights too: (batch, heads, queries, keys).
        use_causal_mask: Whether query t is kept from the keys after t.

    Example:
        >>> x = ops.ones((2, 5, 16))
        >>> tuple(MultiHeadAttention(num_heads=4, key_dim=4)(x, x).shape)
        (2, 5, 16)
    """

    def __init__(
        self,
        num_heads: int,
        key_dim: int,
        value_dim: int | None = None,
        *,
        dropout: float = 0.0,
        use_bias: bool = True,
        output_dim: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_positive(
            num_heads=num_heads, key_dim=key_dim, value_dim=value_dim, output_dim=output_dim
        )
        check_rate(dropout=dropout)
        self.num_heads = num_heads
        self.key_dim = key_dim
        self.value_dim = value_dim or key_dim
        self.dropout = dropout
        self.use_bias = use_bias
        self.output_dim = output_dim

    def build(self, query_shape: Shape, value_shape: Shape, key_shape: Shape | None = None) -> None:
        def projection(name: str, inputs: tuple[int, ...], outputs: tuple[int, ...]) -> Projection:
            layer = Projection(inputs, outputs, self.use_bias, **self._weighted(name))
            layer.build()
            return layer

        self._query_width = self._sequence_width("query", query_shape)
        self._value_width = self._sequence_width("value", value_shape)
        self._key_width = self._sequence_width("key", key_shape or value_shape)
        keys, values = (self.num_heads, self.key_dim), (self.num_heads, self.value_dim)
        self.query_projection = projection("query", (self._query_width,), keys)
        self.key_projection = projection("key", (self._key_width,), keys)
        self.value_projection = projection("value", (self._value_width,), values)
        self.output_projection = projection(
            "output", values, (self.output_dim or self._query_width,)
        )
        self.weight_dropout = self._dropout(self.dropout)

    def call(
        self,
        query: Tensor,
        value: Tensor,
        key: Tensor = None,
        query_mask: Tensor = None,
        value_mask: Tensor = None,
        key_mask: Tensor = None,
        attention_mask: Tensor = None,
        return_attention_scores: bool = False,
        training: bool | None = None,
        use_causal_mask: bool = False,
    ) -> Tensor | tuple[Tensor, Tensor]:
        self._check_arguments(query, value, key, query_mask, value_mask, key_mask, attention_mask)
        masks = [ops.expand_dims(m, (1, 2)) for m in (value_mask, key_mask) if m is not None]
        if query_mask is not None:
            masks.append(ops.expand_dims(query_mask, (1, 3)))
        if attention_mask is not None:
            per_head = len(attention_mask.shape) != 3
            masks.append(attention_mask if per_head else ops.expand_dims(attention_mask, 1))
        if use_causal_mask:
            masks.append(causal_mask(ops.shape(query)[1], ops.shape(value)[1]))
        mask = functools.reduce(ops.logical_and, masks) if masks else None

        keys, values = self.project(value, key)
        output, weights = self.attend(query, keys, values, mask, training=training)
        return (output, weights) if return_attention_scores else output

    def project(self, value: Tensor, key: Tensor = None) -> tuple[Tensor, Tensor]:
        """KWᴷ and VWⱽ, as (batch, heads, keys, d_k or d_v): what a cache holds."""
        key = value if key is None else key
        return (
            self._split_heads(self.key_projection(as_rows(key)), key),
            self._split_heads(self.value_projection(as_rows(value)), value),
        )

    def attend(
        self,
        query: Tensor,
        keys: Tensor,
        values: Tensor,
        mask: Tensor = None,
        *,
        training: bool | None = False,
    ) -> tuple[Tensor, Tensor]:
        """The output and the weights, given the results of `project`.

        `mask` broadcasts to (batch, heads, queries, keys).
        """
        queries = self.query_projection(as_rows(query)) * self.key_dim**-0.5
        scores = ops.matmul(self._split_heads(queries, query), ops.transpose(keys, (0, 1, 3, 2)))
        scores = ops.cast(scores, precise_dtype(self.compute_dtype))
        if mask is not None:
            scores += ops.cast(ops.logical_not(mask), scores.dtype) * _MASKED_SCORE
        weights = ops.cast(_softmax(scores), self.compute_dtype)
        heads = ops.matmul(self.weight_dropout(weights, training=training), values)
        if mask is not None:
            # Softmax would spread a fully masked query over keys that it must not see.
            sees_a_key = ops.cast(ops.any(mask, axis=-1, keepdims=True), self.compute_dtype)
            heads, weights = heads * sees_a_key, weights * sees_a_key

        heads = ops.transpose(heads, (0, 2, 1, 3))
        concatenated = ops.reshape(heads, (-1, self.num_heads * self.value_dim))
        return like_sequence(self.output_projection(concatenated), query), weights

    def _split_heads(self, rows: Tensor, sequence: Tensor) -> Tensor:
        batch, length, _ = ops.shape(sequence)
        heads = ops.reshape(rows, (batch, length, self.num_heads, rows.shape[-1] // self.num_heads))
        return ops.transpose(heads, (0, 2, 1, 3))

    def _check_arguments(
        self,
        query: Tensor,
        value: Tensor,
        key: Tensor,
        query_mask: Tensor,
        value_mask: Tensor,
        key_mask: Tensor,
        attention_mask: Tensor,
    ) -> None:
        axes = "batch, length, width"
        self._check_shape("query", query, axes, (None, None, self._query_width))
        batch, queries, _ = query.shape
        self._check_shape("value", value, axes, (batch, None, self._value_width))
        keys = value.shape[1]
        self._check_shape(
            "key", value if key is None else key, axes, (batch, keys, self._key_width)
        )
        for name, mask, length in [
            ("query_mask", query_mask, queries),
            ("value_mask", value_mask, keys),
            ("key_mask", key_mask, keys),
        ]:
            if mask is not None:
                self._check_shape(name, mask, "batch, length", (batch, length))
        if attention_mask is not None:
            axes, expected = {
                2: ("queries, keys", (queries, keys)),
                4: ("batch, heads, queries, keys", (batch, self.num_heads, queries, keys)),
            }.get(len(attention_mask.shape), ("batch, queries, keys", (batch, queries, keys)))
            self._check_shape("attention_mask", attention_mask, axes, expected, broadcasts=True)

    def compute_output_shape(
        self, query_shape: Shape, value_shape: Shape, key_shape: Shape | None = None
    ) -> Shape:
        return (*query_shape[:-1], self.output_dim or query_shape[-1])

    def get_config(self) -> dict[str, Any]:
        names = ("num_heads", "key_dim", "value_dim", "dropout", "use_bias", "output_dim")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}


def causal_mask(queries: Tensor, keys: Tensor, offset: Tensor = 0) -> Tensor:
    """(queries, keys): True where the key is no later than the query's position + `offset`."""
    query_positions = ops.expand_dims(ops.arange(queries, dtype="int32") + offset, 1)
    return ops.arange(keys, dtype="int32") <= query_positions


def _softmax(scores: Tensor) -> Tensor:
    # Keras warns of a softmax over one key, which is just what the first step of decoding has.
    return ops.exp(ops.log_softmax(scores)) if scores.shape[-1] == 1 else ops.softmax(scores)
