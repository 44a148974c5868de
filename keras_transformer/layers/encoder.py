"""The encoder (section 3.1 of the paper)."""

from typing import Any

from keras import ops

from keras_transformer.common.tensors import Shape, Tensor, register
from keras_transformer.layers.block import Block
from keras_transformer.layers.cache import Cache
from keras_transformer.layers.stack import Stack


@register
class EncoderLayer(Block):
    """Self-attention, then the FFN, each as LayerNorm(x + Dropout(Sublayer(x))).

    Args:
        num_heads: The number of attention heads.
        d_ff: The FFN's inner width.
        causal: Whether each position sees only itself and those before it.
        **options: Any of the following, and what any Keras layer takes.
            key_dim: d_k. By default the width / `num_heads`.
            value_dim: d_v. By default d_k.
            dropout: On each sublayer's output. By default 0.1.
            attention_dropout, ffn_dropout: Inside those sublayers. By default 0.
            activation, gated: See `FeedForward`.
            norm_first: Whether to normalise before each sublayer, not after the sum.
            norm_epsilon: By default 1e-5.
            norm: "layer", the default, or "rms".
            use_bias: Whether the projections of attention and the FFN add a bias.
            num_kv_heads, attention_scale: See `MultiHeadAttention`.
            position_scheme, rotary_base, rotary_layout, relative_buckets, relative_max_distance:
                See `MultiHeadAttention`. They apply to self-attention alone.
            kernel_initializer, bias_initializer, kernel_regularizer, bias_regularizer.

    Call arguments:
        inputs: (batch, length, width). The output has the same shape.
        mask: (batch, length), False at padding. By default the Keras mask of `inputs`.
        attention_mask: As for `MultiHeadAttention`: True attends.
        attention_bias: Floats that are added to the scores, shaped as `attention_mask`.
        return_attention_scores: Whether to return the weights too: (batch, heads, length, length).
        inputs_mask: Keras' name for `mask` in a call with several tensors. Leave it to Keras.

    Example:
        >>> tuple(EncoderLayer(num_heads=4, d_ff=64)(ops.ones((2, 5, 16))).shape)
        (2, 5, 16)
    """

    def __init__(self, *, num_heads: int, d_ff: int, causal: bool = False, **options: Any) -> None:
        super().__init__(num_heads=num_heads, d_ff=d_ff, **options)
        self.causal = causal

    def build(self, inputs_shape: Shape) -> None:
        self._build_self_attention(inputs_shape)
        self._build_feed_forward(inputs_shape)
        self._restore_adaptations()

    def call(
        self,
        inputs: Tensor,
        *,
        mask: Tensor = None,
        attention_mask: Tensor = None,
        attention_bias: Tensor = None,
        return_attention_scores: bool = False,
        training: bool | None = None,
        inputs_mask: Tensor = None,
    ) -> Tensor | tuple[Tensor, Tensor]:
        mask = inputs_mask if mask is None else mask
        x, weights = self._attend_to_self(
            inputs,
            mask,
            training,
            attention_mask=attention_mask,
            attention_bias=attention_bias,
            return_attention_scores=return_attention_scores,
            use_causal_mask=self.causal,
        )
        x = self._feed_forward(x, training)
        return (x, weights) if return_attention_scores else x

    def step(
        self, inputs: Tensor, cache: Cache, *, mask: Tensor = None, attention_bias: Tensor = None
    ) -> tuple[Tensor, Cache]:
        """For a causal layer, as `DecoderLayer.step`: the next outputs, and the grown cache."""
        if not self.causal:
            raise ValueError("Only a causal encoder can go step by step. Received causal=False.")
        x, cache = self._attend_to_past(inputs, cache, mask, attention_bias)
        return self._feed_forward(x, training=False), cache

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "causal": self.causal}


@register
class Encoder(Stack):
    """A stack of `num_layers` of `EncoderLayer`, whose options and call arguments it takes.

    With `norm_first`, it ends in a norm. Its attention scores are
    (batch, layers, heads, length, length).

    Example:
        >>> tuple(Encoder(num_layers=2, num_heads=4, d_ff=64)(ops.ones((2, 5, 16))).shape)
        (2, 5, 16)
    """

    def __init__(self, *, num_layers: int, num_heads: int, d_ff: int, **options: Any) -> None:
        super().__init__(EncoderLayer, num_layers, num_heads=num_heads, d_ff=d_ff, **options)

    def build(self, inputs_shape: Shape) -> None:
        self._build_blocks(inputs_shape)

    def call(
        self,
        inputs: Tensor,
        *,
        mask: Tensor = None,
        attention_mask: Tensor = None,
        attention_bias: Tensor = None,
        return_attention_scores: bool = False,
        training: bool | None = None,
        inputs_mask: Tensor = None,
    ) -> Tensor | tuple[Tensor, Tensor]:
        x, all_weights = self._through_blocks(
            inputs,
            causal=self.blocks[0].causal,
            mask=inputs_mask if mask is None else mask,
            attention_mask=attention_mask,
            attention_bias=attention_bias,
            return_attention_scores=return_attention_scores,
            training=training,
        )
        return (x, ops.stack(all_weights, axis=1)) if return_attention_scores else x

    def step(
        self,
        inputs: Tensor,
        cache: list[Cache],
        *,
        mask: Tensor = None,
        attention_bias: Tensor = None,
    ) -> tuple[Tensor, list[Cache]]:
        """As `EncoderLayer.step`, through all the layers."""
        return self._step_blocks(inputs, mask, attention_bias, cache)
