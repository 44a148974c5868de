"""A `Transformer` as inference runs it: its layers' weights and options, in the fewest ops.

Tokens are the rows of one matrix, so that no product is spent on padding. Tests hold the results
equal to the layers' own, under every option.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import tensorflow as tf

from keras_transformer.common.errors import InputError
from keras_transformer.decoding import SharedCache
from keras_transformer.engine import int8
from keras_transformer.engine.ancestry import Ancestry, empty_cache
from keras_transformer.engine.heads import Grid, Memory, hiding, rounded_up
from keras_transformer.engine.matrices import FloatMatrix
from keras_transformer.engine.shortlist import Shortlist
from keras_transformer.engine.sublayers import Attention, Embedding, FeedForward
from keras_transformer.engine.tracing import traced_once
from keras_transformer.engine.weights import LiveWeights, PreparedWeights
from keras_transformer.model import Transformer
from keras_transformer.text.tokenizer import Tokenizer

Context: TypeAlias = tuple[list[Memory], tf.Tensor]  # The encoder's output for each layer; a bias.
Remember: TypeAlias = Callable[[int, tf.Tensor, tf.Tensor], Memory]


WIDEST_BEAM = 16  # The shared cache's work grows with the square of the beam.


def network_of(
    model: Transformer, tokenizer: Tokenizer, settings: Any, *, is_fixed: bool
) -> "Network | OwnLayers":
    methods = ("call", "start_decoding", "decode_step")
    is_own = any(getattr(type(model), m) is not getattr(Transformer, m) for m in methods)
    if is_own or settings.beam_size > WIDEST_BEAM:
        if option := settings.quantize or (settings.shortlist and "A shortlist"):
            raise InputError(
                f"{option} needs a beam of at most {WIDEST_BEAM}, and a Transformer whose methods "
                f"no subclass replaces. Received a beam of {settings.beam_size} and a "
                f"{type(model).__name__}."
            )
        return OwnLayers(model)
    weights: LiveWeights
    if settings.quantize:
        weights = PreparedWeights(int8.matrix_for_this_machine())
    elif model.compute_dtype == "float32":
        weights = PreparedWeights(FloatMatrix) if is_fixed else LiveWeights()
    elif settings.shortlist:
        raise InputError(f"A shortlist needs a float32 model. Received {model.compute_dtype}.")
    else:
        return OwnLayers(model)
    if settings.shortlist:
        return Network(model, weights, Shortlist(settings.shortlist, tokenizer, model, weights))
    return Network(model, weights)


class Network:
    """Sources and targets are ids (sentences, length), padded with 0 on the right."""

    def __init__(
        self, model: Transformer, weights: LiveWeights, shortlist: Shortlist | None = None
    ) -> None:
        self._encoder = _Stack(model.source_embedding, model.encoder, weights)
        self._decoder = _Stack(model.target_embedding, model.decoder, weights)
        self._output = weights.output(model.logits, model.target_embedding)
        self._weights, self._shortlist = weights, shortlist
        self._encode, self._read = traced_once(self._encode_sources), traced_once(self._read_pairs)
        self.variables = list({id(v): v for v in weights.variables}.values())

    def start_decoding(
        self, source: tf.Tensor, beam_size: int, required: tf.Tensor
    ) -> tuple[Any, Any, Any]:
        """The `step`, `cache` and `context` of a search. A shortlist lets the `required` ids by."""
        attention, layers = self._decoder.attention, len(self._decoder.blocks)
        context = self._encode(source)
        self._weights.unpack()
        own = self._shortlist.own(source, required) if self._shortlist else ()
        output = self._shortlist.logits if self._shortlist else lambda x, *_: self._output(x)
        cache = empty_cache((context, own), tf.shape(source)[0], attention, layers)
        return functools.partial(self._step, beam_size, output), cache, ()

    def logits(self, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        """(sentences, target length, vocabulary)."""
        x, rows, _ = self._read(source, target)
        self._weights.unpack()
        return tf.gather(self._output(x), rows)

    def cross_attention(self, source: tf.Tensor, target: tf.Tensor) -> list[tf.Tensor]:
        """For each layer, (sentences, heads, target length, source length)."""
        *_, weights = self._read(source, target)
        return [layer[..., : tf.shape(source)[1]] for layer in weights]

    def _read_pairs(self, source: tf.Tensor, target: tf.Tensor) -> tuple[Any, ...]:
        context = self._encode(source)
        self._weights.unpack()
        x, grid, weights = self._decoder.read(target, context)
        return x, grid.rows[:, 0], weights

    def _encode_sources(self, source: tf.Tensor) -> Context:
        self._weights.unpack()
        length = tf.shape(source)[1]
        source = tf.pad(source, [[0, 0], [0, rounded_up(length) - length]])
        x, grid, _ = self._encoder.read(source)
        memories = [across.memory_of(x, grid) for _, across, _ in self._decoder.blocks]
        return memories, hiding(tf.not_equal(source, 0))[:, None, None]

    def _step(
        self, beam_size: int, output: Any, ids: tf.Tensor, position: tf.Tensor, cache: Any, _: Any
    ) -> tuple[tf.Tensor, SharedCache]:
        past = Ancestry(cache, position, beam_size)
        bias = self._decoder.plus_relative(past.bias, position[None], past.positions)
        context, own = past.context
        x, _ = self._decoder.run(ids, position[None], past.grid, past.add, bias, context)
        return output(x, past.grid, own), past.cache()


class _Stack:
    """The encoder or the decoder, with its embedding."""

    def __init__(self, embedding: Any, stack: Any, weights: LiveWeights) -> None:
        first = stack.blocks[0]
        self.attention = first.self_attention
        self._is_causal = getattr(first, "causal", True)
        self._embed = Embedding(embedding, weights)
        self.blocks: list[tuple[Attention, Any, FeedForward]] = [
            (
                Attention(block.self_attention, block.self_attention_residual, weights),
                hasattr(block, "memory_attention")
                and Attention(
                    block.memory_attention, block.memory_attention_residual, weights, across=True
                ),
                FeedForward(block.feed_forward, block.feed_forward_residual, weights),
            )
            for block in stack.blocks
        ]
        self._finish = weights.norm(stack.final_norm) if first.norm_first else lambda x: x
        is_relative = first.position_scheme == "relative"
        self._relative_bias = weights.kept(stack.relative_bias) if is_relative else None

    def read(self, ids: tf.Tensor, context: Any = None) -> tuple[tf.Tensor, Grid, list[tf.Tensor]]:
        """All positions at once: the output's rows, their grid, and the cross-attention."""
        present, positions = tf.not_equal(ids, 0), tf.range(tf.shape(ids)[1])
        visible = present[:, None, None]
        if self._is_causal:
            visible &= positions <= positions[:, None]
        bias, grid = self.plus_relative(hiding(visible), positions, positions[None]), Grid(present)

        def remember(layer: int, keys: tf.Tensor, values: tf.Tensor) -> Memory:
            return self.blocks[layer][0].laid_out(keys, values, grid)

        x, weights = self.run(ids[present], grid.places, grid, remember, bias, context)
        return x, grid, weights

    def run(
        self,
        ids: tf.Tensor,
        positions: tf.Tensor,
        grid: Grid,
        remember: Remember,
        bias: tf.Tensor,
        context: Any,
    ) -> tuple[tf.Tensor, list[tf.Tensor]]:
        """Figure 1 of the paper. `remember` adds a layer's new keys and values to its past."""
        x, cross_attention = self._embed(ids, positions), []
        for layer, (within, across, feed_forward) in enumerate(self.blocks):
            queries, keys, values = within.project(x, positions)
            x, _ = within.attend(x, queries, grid, remember(layer, keys, values), bias)
            if across:
                (queries,) = across.project(x, positions)
                x, weights = across.attend(x, queries, grid, context[0][layer], context[1])
                cross_attention.append(weights)
            x = feed_forward(x)
        return self._finish(x), cross_attention

    def plus_relative(self, bias: tf.Tensor, queries: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
        if self._relative_bias is None:
            return bias
        return bias + self._relative_bias.call(queries[None], keys, causal=self._is_causal)


class OwnLayers:
    """The same methods through the model's own: for a subclass, half precision or a wide beam."""

    def __init__(self, model: Transformer) -> None:
        self._model = model
        self.variables = [weight.value for weight in model.weights]

    def start_decoding(self, source: tf.Tensor, *_: Any) -> tuple[Any, Any, Any]:
        return self._model.decode_step, *self._model.start_decoding(source)

    def logits(self, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        return self._model({"source": source, "target": target}, training=False)

    def cross_attention(self, source: tf.Tensor, target: tf.Tensor) -> list[tf.Tensor]:
        weights = self._model.attention_scores({"source": source, "target": target})["cross"]
        return tf.unstack(tf.cast(weights, tf.float32), axis=1)
