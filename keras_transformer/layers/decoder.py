"""The decoder (section 3.1 of the paper)."""

from typing import Any

import keras
from keras import ops

from keras_transformer.common.tensors import Shape, Tensor, register
from keras_transformer.layers.base import output_and_scores
from keras_transformer.layers.block import Block
from keras_transformer.layers.cache import Cache
from keras_transformer.layers.stack import Stack


@register
class DecoderLayer(Block):
    """Causal self-attention, attention over the encoder's output, then the FFN.

    Args:
        num_heads: The number of attention heads.
        d_ff: The FFN's inner width.
        cross_attention: False leaves out the attention over `memory`, as in a language model.
        **options: As for `EncoderLayer`.

    Call arguments:
        inputs: (batch, length, width). The output has the same shape.
        memory: The encoder's output, (batch, memory length, any width).
        mask, memory_mask: (batch, length of each), False at padding. By default the Keras masks.
        attention_mask: Narrows the self-attention, which stays causal. True attends.
        cross_attention_mask: Narrows the attention over `memory`. True attends.
        attention_bias: Floats that are added to the self-attention's scores.
        return_attention_scores: Whether to return the weights too, as a dictionary with "self"
            and "cross", each (batch, heads, length, keys).
        inputs_mask: Keras' name for `mask` in a call with several tensors. Leave it to Keras.

    Example:
        >>> layer = DecoderLayer(num_heads=4, d_ff=64)
        >>> x, memory = ops.ones((2, 5, 16)), ops.ones((2, 7, 16))
        >>> tuple(layer(x, memory).shape)
        (2, 5, 16)
        >>> y, cache = layer.step(x[:, :1], layer.empty_cache(2), layer.project_memory(memory))
    """

    def __init__(
        self, *, num_heads: int, d_ff: int, cross_attention: bool = True, **options: Any
    ) -> None:
        super().__init__(num_heads=num_heads, d_ff=d_ff, **options)
        self.cross_attention = cross_attention

    def build(self, inputs_shape: Shape, memory_shape: Shape | None = None) -> None:
        self._check_memory_is_expected(memory_shape)
        self._build_self_attention(inputs_shape)
        if memory_shape is not None:
            self._memory_width = self._sequence_width("memory", memory_shape)
            self.memory_attention = self._attention("memory_attention", inputs_shape, memory_shape)
            self.memory_attention_residual = self._residual(
                "memory_attention_residual", inputs_shape
            )
        self._build_feed_forward(inputs_shape)
        self._restore_adaptations()

    def call(
        self,
        inputs: Tensor,
        memory: Tensor = None,
        *,
        mask: Tensor = None,
        memory_mask: Tensor = None,
        attention_mask: Tensor = None,
        cross_attention_mask: Tensor = None,
        attention_bias: Tensor = None,
        return_attention_scores: bool = False,
        training: bool | None = None,
        inputs_mask: Tensor = None,
    ) -> Tensor | tuple[Tensor, dict[str, Tensor]]:
        self._check_memory_is_expected(memory)
        mask = inputs_mask if mask is None else mask
        weights = {}
        x, weights["self"] = self._attend_to_self(
            inputs,
            mask,
            training,
            attention_mask=attention_mask,
            attention_bias=attention_bias,
            return_attention_scores=return_attention_scores,
            use_causal_mask=True,
        )
        if memory is not None:
            self._check_memory(memory, memory_mask, batch=x.shape[0])
            update, weights["cross"] = output_and_scores(
                self.memory_attention,
                self.memory_attention_residual.prepare(x),
                memory,
                query_mask=mask,
                value_mask=memory_mask,
                attention_mask=cross_attention_mask,
                return_attention_scores=return_attention_scores,
                training=training,
            )
            x = self.memory_attention_residual(x, update, training=training)
        x = self._feed_forward(x, training)
        return (x, weights) if return_attention_scores else x

    def project_memory(self, memory: Tensor, memory_mask: Tensor = None) -> Cache:
        """What `step` needs of the encoder's output: its keys, values and mask, computed once.

        `memory_mask` is (batch, memory length), by default the Keras mask of `memory`.
        """
        self._check_built()
        self._check_memory_is_expected(memory)
        self._check_memory(memory, memory_mask, batch=None)
        keys, values = self.memory_attention.project(memory)
        mask = _KerasMask(name="keras_mask")(memory) if memory_mask is None else memory_mask
        return {"keys": keys, "values": values, "mask": ops.expand_dims(mask, (1, 2))}

    def step(
        self,
        inputs: Tensor,
        cache: Cache,
        context: Cache | None = None,
        *,
        mask: Tensor = None,
        attention_bias: Tensor = None,
    ) -> tuple[Tensor, Cache]:
        """The outputs at the next positions, and the cache grown by them.

        Args:
            inputs: (batch, new positions, width).
            cache: From `empty_cache`, or from the step before.
            context: From `project_memory`. It may have one row for every k consecutive rows of
                `inputs`, so that the beams of a sentence share it.
            mask: (batch, new positions), False at padding, on either side. The cache remembers
                it. By default there is no padding, whatever Keras mask `inputs` carries.
            attention_bias: As in a call, with the cache's slots and then the new ones as keys.
        """
        self._check_memory_is_expected(context)
        x, cache = self._attend_to_past(inputs, cache, mask, attention_bias)
        if context is not None:
            self._check_rows_share_context(x.shape[0], context["keys"].shape[0])
            queries = self.memory_attention_residual.prepare(x)
            queries = ops.reshape(queries, (ops.shape(context["keys"])[0], -1, self._width))
            update, _ = self.memory_attention.attend(queries, **context, with_weights=False)
            x = self.memory_attention_residual(x, ops.reshape(update, ops.shape(x)), training=False)
        return self._feed_forward(x, training=False), cache

    def _check_memory_is_expected(self, memory: Any) -> None:
        if self.cross_attention and memory is None:
            raise ValueError(
                "A decoder expects the encoder's output, as in `decoder(inputs, memory)`. "
                "Received none. For a decoder that stands alone, set `cross_attention=False`."
            )
        if not self.cross_attention and memory is not None:
            raise ValueError(
                "A decoder with `cross_attention=False` expects no memory. Received one."
            )

    def _check_rows_share_context(self, rows: Any, sentences: Any) -> None:
        if isinstance(rows, int) and isinstance(sentences, int) and rows % max(sentences, 1):
            raise ValueError(
                f"Expected `inputs` with a multiple of the context's {sentences} rows. "
                f"Received {rows}."
            )

    def _check_memory(self, memory: Tensor, mask: Tensor, batch: int | None) -> None:
        self._check_shape(
            "memory", memory, "batch, length, width", (batch, None, self._memory_width)
        )
        if mask is not None:
            self._check_shape("memory_mask", mask, "batch, length", tuple(memory.shape[:2]))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "cross_attention": self.cross_attention}


@register
class Decoder(Stack):
    """A stack of `num_layers` of `DecoderLayer`, whose options and call arguments it takes.

    With `norm_first`, it ends in a norm. Its attention scores are each
    (batch, layers, heads, length, keys).

    Example:
        >>> decoder = Decoder(num_layers=2, num_heads=4, d_ff=64)
        >>> tuple(decoder(ops.ones((2, 5, 16)), ops.ones((2, 7, 16))).shape)
        (2, 5, 16)
    """

    def __init__(self, *, num_layers: int, num_heads: int, d_ff: int, **options: Any) -> None:
        super().__init__(DecoderLayer, num_layers, num_heads=num_heads, d_ff=d_ff, **options)

    def build(self, inputs_shape: Shape, memory_shape: Shape | None = None) -> None:
        self._build_blocks(inputs_shape, memory_shape)

    def call(
        self,
        inputs: Tensor,
        memory: Tensor = None,
        *,
        mask: Tensor = None,
        memory_mask: Tensor = None,
        attention_mask: Tensor = None,
        cross_attention_mask: Tensor = None,
        attention_bias: Tensor = None,
        return_attention_scores: bool = False,
        training: bool | None = None,
        inputs_mask: Tensor = None,
    ) -> Tensor | tuple[Tensor, dict[str, Tensor]]:
        x, all_weights = self._through_blocks(
            inputs,
            memory,
            causal=True,
            mask=inputs_mask if mask is None else mask,
            memory_mask=memory_mask,
            attention_mask=attention_mask,
            cross_attention_mask=cross_attention_mask,
            attention_bias=attention_bias,
            return_attention_scores=return_attention_scores,
            training=training,
        )
        if not return_attention_scores:
            return x
        return x, keras.tree.map_structure(lambda *each: ops.stack(each, axis=1), *all_weights)

    def project_memory(self, memory: Tensor, memory_mask: Tensor = None) -> list[Cache]:
        """As `DecoderLayer.project_memory`, for each layer."""
        return [block.project_memory(memory, memory_mask) for block in self.blocks]

    def step(
        self,
        inputs: Tensor,
        cache: list[Cache],
        context: list[Cache] | None = None,
        *,
        mask: Tensor = None,
        attention_bias: Tensor = None,
    ) -> tuple[Tensor, list[Cache]]:
        """As `DecoderLayer.step`, through all the layers."""
        return self._step_blocks(inputs, mask, attention_bias, cache, *filter(None, [context]))


class _KerasMask(keras.layers.Layer):
    """The mask that Keras carries beside a sequence, which only a layer's `call` is handed."""

    def call(self, inputs: Tensor, mask: Tensor = None) -> Tensor:
        return ops.ones(ops.shape(inputs)[:2], "bool") if mask is None else mask

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor) -> None:
        return None
