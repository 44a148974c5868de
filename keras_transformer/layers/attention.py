"""Multi-head attention (section 3.2 of the paper)."""

from typing import Any

from keras import ops

from keras_transformer.common.checks import check_above_zero, check_positive, check_rate
from keras_transformer.common.tensors import (
    Shape,
    Tensor,
    as_rows,
    like_sequence,
    precise_dtype,
    register,
)
from keras_transformer.layers.base import WeightedLayer
from keras_transformer.layers.fused import IS_FUSED, fused_attention
from keras_transformer.layers.groups import check_groups, grouped_matmul
from keras_transformer.layers.masks import (
    all_of,
    causal_mask,
    over_heads,
    over_keys,
    over_queries,
    sum_of,
    zero_where_blind,
)
from keras_transformer.layers.projection import Projection
from keras_transformer.layers.relative import RelativeBias
from keras_transformer.layers.rotary import rotate
from keras_transformer.layers.schemes import SCHEME_OPTIONS, check_scheme, positions_of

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
        num_kv_heads: How many heads the keys and values have, each shared by a group of
            consecutive query heads. By default `num_heads`.
        attention_scale: What QKᵀ is multiplied by. By default 1 / √d_k.
        position_scheme: "rotary" turns queries and keys by their positions. "relative" adds to
            each score a learnt number for its distance. By default attention knows no order.
        rotary_base: Pair i of dimensions turns by position / base^(2i/d_k).
        rotary_layout: "interleaved" pairs neighbours, and "halves" dimension i with i + d_k/2.
        relative_buckets: How many ranges of distance each head learns a number for.
        relative_max_distance: From here on, all distances share the last bucket.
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
        attention_bias: Floats that are added to the scaled scores, shaped as `attention_mask`.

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
        num_kv_heads: int | None = None,
        attention_scale: float | None = None,
        position_scheme: str | None = None,
        rotary_base: float = 10000.0,
        rotary_layout: str = "interleaved",
        relative_buckets: int = 32,
        relative_max_distance: int = 128,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_positive(
            num_heads=num_heads, key_dim=key_dim, value_dim=value_dim, output_dim=output_dim
        )
        check_rate(dropout=dropout)
        check_groups(num_heads, num_kv_heads)
        check_above_zero(attention_scale=attention_scale)
        self.num_heads = num_heads
        self.key_dim = key_dim
        self.value_dim = value_dim or key_dim
        self.dropout = dropout
        self.use_bias = use_bias
        self.output_dim = output_dim
        self.num_kv_heads = num_kv_heads or num_heads
        self.attention_scale = attention_scale or key_dim**-0.5
        self.position_scheme = position_scheme
        self.rotary_base = rotary_base
        self.rotary_layout = rotary_layout
        self.relative_buckets = relative_buckets
        self.relative_max_distance = relative_max_distance
        check_scheme(self)
        if position_scheme == "rotary" and key_dim % 2:
            raise ValueError(f"Rotary positions need an even `key_dim`. Received {key_dim}.")

    def build(self, query_shape: Shape, value_shape: Shape, key_shape: Shape | None = None) -> None:
        def projection(name: str, inputs: tuple[int, ...], outputs: tuple[int, ...]) -> Projection:
            layer = Projection(inputs, outputs, self.use_bias, **self._weighted(name))
            layer.build()
            return layer

        self._query_width = self._sequence_width("query", query_shape)
        self._value_width = self._sequence_width("value", value_shape)
        self._key_width = self._sequence_width("key", key_shape or value_shape)
        h, groups, d_k, d_v = self.num_heads, self.num_kv_heads, self.key_dim, self.value_dim
        self.query_projection = projection("query", (self._query_width,), (h, d_k))
        self.key_projection = projection("key", (self._key_width,), (groups, d_k))
        self.value_projection = projection("value", (self._value_width,), (groups, d_v))
        self.output_projection = projection(
            "output", (h, d_v), (self.output_dim or self._query_width,)
        )
        self.weight_dropout = self._dropout(self.dropout)
        if self.position_scheme == "relative":
            self.relative_bias = RelativeBias(
                h,
                self.relative_buckets,
                self.relative_max_distance,
                **self._inherited("relative_bias"),
            )
            self.relative_bias.build()
        self._restore_adaptations()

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
        *,
        attention_bias: Tensor = None,
    ) -> Tensor | tuple[Tensor, Tensor]:
        self._check_arguments(query, value, key, query_mask, value_mask, key_mask)
        scores_shape = (query.shape[0], self.num_heads, query.shape[1], value.shape[1])
        self._check_pairs("attention_mask", attention_mask, scores_shape)
        self._check_bias(attention_bias, scores_shape)

        key_mask = all_of(value_mask, key_mask)
        lengths = ops.shape(query)[1], ops.shape(value)[1]
        mask = all_of(
            over_keys(key_mask),
            over_queries(query_mask),
            over_heads(attention_mask),
            causal_mask(*lengths) if use_causal_mask else None,
        )
        positions = positions_of(*lengths, query_mask, key_mask) if self.position_scheme else None
        keys, values = self.project(value, key, positions=positions and positions.keys)
        output, weights = self.attend(
            query,
            keys,
            values,
            mask,
            bias=over_heads(attention_bias),
            positions=positions,
            causal=use_causal_mask,
            with_weights=return_attention_scores,
            training=training,
        )
        return (output, weights) if return_attention_scores else output

    def project(
        self, value: Tensor, key: Tensor = None, *, positions: Tensor = None
    ) -> tuple[Tensor, Tensor]:
        """KWᴷ and VWⱽ, as (batch, key heads, keys, d_k or d_v): what a cache holds."""
        key = value if key is None else key
        keys = _split_heads(self.key_projection(as_rows(key)), key, self.key_dim)
        values = _split_heads(self.value_projection(as_rows(value)), value, self.value_dim)
        if self.position_scheme == "rotary":
            keys = rotate(keys, positions, self.rotary_base, self.rotary_layout)
        return keys, values

    def attend(
        self,
        query: Tensor,
        keys: Tensor,
        values: Tensor,
        mask: Tensor = None,
        *,
        bias: Tensor = None,
        positions: Any = None,
        causal: bool = False,
        with_weights: bool = True,
        training: bool | None = False,
    ) -> tuple[Tensor, Tensor]:
        """The output and the weights, given the results of `project`.

        `mask` and `bias` broadcast to (batch, heads, queries, keys). A position scheme needs the
        `positions`, and the relative one whether the mask is `causal`. Unless `with_weights`, the
        weights are None.
        """
        queries = self.query_projection(as_rows(query)) * self.attention_scale
        queries = _split_heads(queries, query, self.key_dim)
        if self.position_scheme == "rotary":
            queries = rotate(queries, positions.queries, self.rotary_base, self.rotary_layout)
        if self.position_scheme == "relative":
            bias = sum_of(self.relative_bias(*positions, causal=causal), bias)

        if IS_FUSED and not (with_weights or (training and self.dropout)):
            heads = fused_attention(queries, keys, values, mask, bias)
        else:
            weights = self._attention_weights(queries, keys, mask, bias)
            heads = grouped_matmul(self.weight_dropout(weights, training=training), values)

        # Softmax would spread a fully masked query over keys that it must not see.
        heads = zero_where_blind(heads, mask)
        heads = ops.transpose(heads, (0, 2, 1, 3))
        concatenated = ops.reshape(heads, (-1, self.num_heads * self.value_dim))
        output = like_sequence(self.output_projection(concatenated), query)
        return output, zero_where_blind(weights, mask) if with_weights else None

    def _attention_weights(
        self, queries: Tensor, keys: Tensor, mask: Tensor, bias: Tensor
    ) -> Tensor:
        """softmax(QKᵀ), of queries that are scaled already."""
        scores = grouped_matmul(queries, ops.transpose(keys, (0, 1, 3, 2)))
        scores = ops.cast(scores, precise_dtype(self.compute_dtype))
        if bias is not None:
            scores += ops.cast(bias, scores.dtype)
        if mask is not None:
            scores += ops.cast(ops.logical_not(mask), scores.dtype) * _MASKED_SCORE
        return ops.cast(_softmax(scores), self.compute_dtype)

    def _check_arguments(
        self,
        query: Tensor,
        value: Tensor,
        key: Tensor,
        query_mask: Tensor,
        value_mask: Tensor,
        key_mask: Tensor,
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

    def compute_output_shape(
        self, query_shape: Shape, value_shape: Shape, key_shape: Shape | None = None
    ) -> Shape:
        return (*query_shape[:-1], self.output_dim or query_shape[-1])

    def get_config(self) -> dict[str, Any]:
        sizes = ("num_heads", "num_kv_heads", "key_dim", "value_dim", "output_dim")
        names = (*sizes, "dropout", "use_bias", "attention_scale", *SCHEME_OPTIONS)
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}


def _split_heads(rows: Tensor, sequence: Tensor, width: int) -> Tensor:
    batch, length, _ = ops.shape(sequence)
    heads = ops.reshape(rows, (batch, length, rows.shape[-1] // width, width))
    return ops.transpose(heads, (0, 2, 1, 3))


def _softmax(scores: Tensor) -> Tensor:
    # Keras warns of a softmax over one key, which is just what the first step of decoding has.
    return ops.exp(ops.log_softmax(scores)) if scores.shape[-1] == 1 else ops.softmax(scores)
