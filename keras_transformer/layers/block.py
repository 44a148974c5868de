"""What an encoder layer and a decoder layer share: self-attention, then the FFN."""

from typing import Any, TypeAlias

import keras
from keras import ops

from keras_transformer.common.checks import check_positive, check_rate
from keras_transformer.common.tensors import Shape, Tensor
from keras_transformer.layers.attention import MultiHeadAttention, causal_mask
from keras_transformer.layers.base import WeightedLayer
from keras_transformer.layers.feed_forward import FeedForward
from keras_transformer.layers.residual import Residual

Cache: TypeAlias = dict[str, Tensor]

_PLAIN_OPTIONS = (
    "num_heads",
    "d_ff",
    "key_dim",
    "value_dim",
    "dropout",
    "attention_dropout",
    "ffn_dropout",
    "gated",
    "norm_first",
    "norm_epsilon",
)


class Block(WeightedLayer):
    """The options are described in `EncoderLayer`."""

    def __init__(
        self,
        *,
        num_heads: int,
        d_ff: int,
        key_dim: int | None = None,
        value_dim: int | None = None,
        dropout: float = 0.1,
        attention_dropout: float = 0.0,
        ffn_dropout: float = 0.0,
        activation: Any = "relu",
        gated: bool = False,
        norm_first: bool = False,
        norm_epsilon: float = 1e-5,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_positive(num_heads=num_heads, d_ff=d_ff, key_dim=key_dim, value_dim=value_dim)
        check_rate(dropout=dropout, attention_dropout=attention_dropout, ffn_dropout=ffn_dropout)
        self.num_heads = num_heads
        self.d_ff = d_ff
        self.key_dim = key_dim
        self.value_dim = value_dim
        self.dropout = dropout
        self.attention_dropout = attention_dropout
        self.ffn_dropout = ffn_dropout
        self.activation = keras.activations.get(activation)
        self.gated = gated
        self.norm_first = norm_first
        self.norm_epsilon = norm_epsilon

    def _build_self_attention(self, shape: Shape) -> None:
        self._width = self._sequence_width("inputs", shape)
        if self._width == 1:
            raise ValueError(
                f"{type(self).__name__} received a width of 1, and expects at least 2: layer "
                "normalisation would erase a single channel. Widen it first, with a Dense layer."
            )
        if self.key_dim is None and self._width % self.num_heads:
            raise ValueError(
                f"{type(self).__name__} expects a width that `num_heads` divides, or a `key_dim`. "
                f"Received width {self._width} and num_heads={self.num_heads}."
            )
        self.self_attention = self._attention("self_attention", shape, shape)
        self.self_attention_residual = self._residual("self_attention_residual", shape)

    def _build_feed_forward(self, shape: Shape) -> None:
        self.feed_forward = FeedForward(
            self.d_ff,
            activation=self.activation,
            gated=self.gated,
            dropout=self.ffn_dropout,
            **self._weighted("feed_forward"),
        )
        self.feed_forward.build(shape)
        self.feed_forward_residual = self._residual("feed_forward_residual", shape)

    def _attention(self, name: str, query_shape: Shape, value_shape: Shape) -> MultiHeadAttention:
        layer = MultiHeadAttention(
            self.num_heads,
            self.key_dim or self._width // self.num_heads,
            self.value_dim,
            dropout=self.attention_dropout,
            **self._weighted(name),
        )
        layer.build(query_shape, value_shape)
        return layer

    def _residual(self, name: str, shape: Shape) -> Residual:
        layer = Residual(self.dropout, self.norm_first, self.norm_epsilon, **self._inherited(name))
        layer.build(shape)
        return layer

    def _attend_to_self(
        self, x: Tensor, mask: Tensor, attention_mask: Tensor, causal: bool, training: bool | None
    ) -> tuple[Tensor, Tensor]:
        self._check_shape("inputs", x, "batch, length, width", (None, None, self._width))
        if mask is not None:
            self._check_shape("mask", mask, "batch, length", tuple(x.shape[:2]))
        prepared = self.self_attention_residual.prepare(x)
        update, weights = self.self_attention(
            prepared,
            prepared,
            query_mask=mask,
            value_mask=mask,
            attention_mask=attention_mask,
            use_causal_mask=causal,
            return_attention_scores=True,
            training=training,
        )
        return self.self_attention_residual(x, update, training=training), weights

    def _attend_to_past(self, x: Tensor, cache: Cache) -> tuple[Tensor, Cache]:
        self._check_built()
        expected = (cache["keys"].shape[0], None, self._width)
        self._check_shape("inputs", x, "rows of the cache, new positions, width", expected)
        x = ops.cast(x, self.compute_dtype)
        prepared = self.self_attention_residual.prepare(x)
        keys, values = self.self_attention.project(prepared)
        keys = ops.concatenate([cache["keys"], keys], axis=2)
        values = ops.concatenate([cache["values"], values], axis=2)
        mask = None
        if x.shape[1] != 1:
            past = ops.shape(cache["keys"])[2]
            mask = causal_mask(ops.shape(x)[1], ops.shape(keys)[2], offset=past)
        update, _ = self.self_attention.attend(prepared, keys, values, mask)
        x = self.self_attention_residual(x, update, training=False)
        return x, {"keys": keys, "values": values}

    def _feed_forward(self, x: Tensor, training: bool | None) -> Tensor:
        update = self.feed_forward(self.feed_forward_residual.prepare(x), training=training)
        return self.feed_forward_residual(x, update, training=training)

    def empty_cache(self, batch_size: Tensor) -> Cache:
        """The cache before the first `step`: keys and values, (batch, heads, 0, d_k or d_v)."""
        self._check_built()
        widths = {"keys": self.self_attention.key_dim, "values": self.self_attention.value_dim}
        return {
            name: ops.zeros((batch_size, self.num_heads, 0, width), self.compute_dtype)
            for name, width in widths.items()
        }

    def _check_built(self) -> None:
        if not self.built:
            raise ValueError(f"Call or build this {type(self).__name__} before decoding with it.")

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            **{name: getattr(self, name) for name in _PLAIN_OPTIONS},
            "activation": keras.activations.serialize(self.activation),
        }
