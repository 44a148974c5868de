"""What an encoder layer and a decoder layer share: self-attention, then the FFN."""

from typing import Any

from keras import ops

from keras_transformer.architecture import LayerOptions
from keras_transformer.common.activations import get_activation, serialize_activation
from keras_transformer.common.checks import (
    check_above_zero,
    check_choice,
    check_positive,
    check_rate,
)
from keras_transformer.common.tensors import Shape, Tensor
from keras_transformer.layers.attention import MultiHeadAttention
from keras_transformer.layers.base import WeightedLayer, output_and_scores
from keras_transformer.layers.cache import Cache, Slots
from keras_transformer.layers.feed_forward import FeedForward
from keras_transformer.layers.groups import check_groups
from keras_transformer.layers.masks import over_heads
from keras_transformer.layers.norms import NORMS
from keras_transformer.layers.residual import Residual
from keras_transformer.layers.schemes import SCHEME_OPTIONS, check_scheme

OPTIONS = ("num_heads", "d_ff", "dropout", *vars(LayerOptions()))


class Block(WeightedLayer):
    """The options are described in `EncoderLayer`."""

    def __init__(self, *, num_heads: int, d_ff: int, dropout: float = 0.1, **options: Any) -> None:
        own = vars(LayerOptions.taken_from(options))
        super().__init__(**options)
        self.num_heads, self.d_ff, self.dropout = num_heads, d_ff, dropout
        for name, value in own.items():
            setattr(self, name, get_activation(value) if name == "activation" else value)
        check_positive(
            num_heads=num_heads, d_ff=d_ff, key_dim=self.key_dim, value_dim=self.value_dim
        )
        check_rate(
            dropout=dropout, attention_dropout=self.attention_dropout, ffn_dropout=self.ffn_dropout
        )
        check_choice(NORMS, norm=self.norm)
        check_groups(num_heads, self.num_kv_heads)
        check_above_zero(attention_scale=self.attention_scale)
        check_scheme(self)
        self.applies_scheme = True  # A stack applies the relative one itself, from one table.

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
        scheme = {name: getattr(self, name) for name in SCHEME_OPTIONS if self.applies_scheme}
        self.self_attention = self._attention("self_attention", shape, shape, **scheme)
        self.self_attention_residual = self._residual("self_attention_residual", shape)

    def _build_feed_forward(self, shape: Shape) -> None:
        self.feed_forward = FeedForward(
            self.d_ff,
            activation=self.activation,
            gated=self.gated,
            dropout=self.ffn_dropout,
            use_bias=self.use_bias,
            **self._weighted("feed_forward"),
        )
        self.feed_forward.build(shape)
        self.feed_forward_residual = self._residual("feed_forward_residual", shape)

    def _attention(
        self, name: str, query_shape: Shape, value_shape: Shape, **scheme: Any
    ) -> MultiHeadAttention:
        layer = MultiHeadAttention(
            self.num_heads,
            self.key_dim or self._width // self.num_heads,
            self.value_dim,
            dropout=self.attention_dropout,
            use_bias=self.use_bias,
            num_kv_heads=self.num_kv_heads,
            attention_scale=self.attention_scale,
            **scheme,
            **self._weighted(name),
        )
        layer.build(query_shape, value_shape)
        return layer

    def _residual(self, name: str, shape: Shape) -> Residual:
        layer = Residual(
            self.dropout, self.norm, self.norm_first, self.norm_epsilon, **self._inherited(name)
        )
        layer.build(shape)
        return layer

    def _attend_to_self(
        self, x: Tensor, mask: Tensor, training: bool | None, **arguments: Any
    ) -> tuple[Tensor, Tensor]:
        self.check_inputs(x, mask)
        prepared = self.self_attention_residual.prepare(x)
        update, weights = output_and_scores(
            self.self_attention,
            prepared,
            prepared,
            query_mask=mask,
            value_mask=mask,
            training=training,
            **arguments,
        )
        return self.self_attention_residual(x, update, training=training), weights

    def _attend_to_past(
        self, x: Tensor, cache: Cache, mask: Tensor, bias: Tensor
    ) -> tuple[Tensor, Cache]:
        slots = self.slots(x, cache, mask)
        positions = slots.positions() if self.self_attention.position_scheme else None
        x = ops.cast(x, self.compute_dtype)
        prepared = self.self_attention_residual.prepare(x)
        cache = slots.filled(
            *self.self_attention.project(prepared, positions=positions and positions.queries)
        )
        self._check_bias(bias, (x.shape[0], self.num_heads, x.shape[1], cache["keys"].shape[2]))
        update, _ = self.self_attention.attend(
            prepared,
            cache["keys"],
            cache["values"],
            slots.visible(),
            bias=over_heads(bias),
            positions=positions,
            causal=True,
            with_weights=False,
        )
        return self.self_attention_residual(x, update, training=False), cache

    def _feed_forward(self, x: Tensor, training: bool | None) -> Tensor:
        update = self.feed_forward(self.feed_forward_residual.prepare(x), training=training)
        return self.feed_forward_residual(x, update, training=training)

    def empty_cache(self, batch_size: Tensor, *, masked: bool = False) -> Cache:
        """The cache before the first `step`: keys and values, (batch, key heads, 0, d_k or d_v).

        The first step that is given a `mask` adds one to the cache. With `masked` it is there from
        the start, as a compiled loop needs if that step is inside it.
        """
        self._check_built()
        attention = self.self_attention
        cache = {
            name: ops.zeros((batch_size, attention.num_kv_heads, 0, width), self.compute_dtype)
            for name, width in {"keys": attention.key_dim, "values": attention.value_dim}.items()
        }
        return {**cache, "mask": ops.zeros((batch_size, 0), "bool")} if masked else cache

    def slots(self, inputs: Tensor, cache: Cache, mask: Tensor) -> Slots:
        """Checks the arguments of a step, and lays its slots after the cache's."""
        self._check_built()
        expected = (cache["keys"].shape[0], None, self._width)
        self._check_shape("inputs", inputs, "rows of the cache, new positions, width", expected)
        mask = None if mask is None else ops.convert_to_tensor(mask)
        self.check_inputs(inputs, mask)
        return Slots(cache, inputs, mask)

    def check_inputs(self, inputs: Tensor, mask: Tensor) -> None:
        self._check_shape("inputs", inputs, "batch, length, width", (None, None, self._width))
        if mask is not None:
            self._check_shape("mask", mask, "batch, length", tuple(inputs.shape[:2]))

    def _check_built(self) -> None:
        if not self.built:
            raise ValueError(f"Call or build this {type(self).__name__} before decoding with it.")

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            **{name: getattr(self, name) for name in OPTIONS},
            "activation": serialize_activation(self.activation),
        }
