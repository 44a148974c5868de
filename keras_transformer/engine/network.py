"""A `Transformer` as the engine runs it, in the fewest ops.

Tokens are the rows of one matrix, so that no product is spent on padding. Tests hold the results
equal to the layers' own, under every option.
"""

import tensorflow as tf

from keras_transformer.decoding import SharedCache, Step
from keras_transformer.engine.ancestry import Ancestry, empty_cache, with_free_slots
from keras_transformer.engine.heads import Grid, hiding
from keras_transformer.engine.shapes import in_common_shape
from keras_transformer.engine.shortlist import ListedOutput, Shortlist
from keras_transformer.engine.stack import Context, Stack
from keras_transformer.engine.tracing import in_one_piece, traced_once
from keras_transformer.engine.weights import Weights


class Network:
    """Sources and targets are ids (sentences, length), padded with 0 on the right."""

    def __init__(self, weights: Weights, shortlist: Shortlist | None = None) -> None:
        self.architecture, self._weights = weights.architecture, weights
        self._encoder, self._decoder = Stack("encoder", weights), Stack("decoder", weights)
        self._output = weights.logits()
        self._listed = shortlist and ListedOutput(shortlist, weights)
        self._encode, self._read = traced_once(self._encode_sources), traced_once(self._read_pairs)

    def start_decoding(
        self, source: tf.Tensor, beam_size: int, required: tf.Tensor | None = None
    ) -> tuple[Step, SharedCache, tuple[()]]:
        """The `step`, `cache` and `context` of a search. A shortlist lets the `required` ids by."""
        sentences = tf.shape(source)[0]
        context = tf.nest.map_structure(lambda x: x[:sentences], self._encode(source))
        self._weights.unpack()
        own = self._listed.own(source, required) if self._listed else ()

        def step(
            ids: tf.Tensor, position: tf.Tensor, cache: SharedCache, _: object
        ) -> tuple[tf.Tensor, SharedCache]:
            cache = with_free_slots(cache, position, beam_size)
            return in_one_piece(lambda: self._step(ids, position, cache, beam_size))

        return step, empty_cache((context, own), sentences, self.architecture), ()

    def logits(self, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        """(sentences, target length, vocabulary)."""
        x, rows, _ = self._read(source, target)
        self._weights.unpack()
        return tf.gather(self._output(x), rows)

    def cross_attention(self, source: tf.Tensor, target: tf.Tensor) -> list[tf.Tensor]:
        """For each layer, (sentences, heads, target length, source length)."""
        *_, weights = self._read(source, target)
        sentences, length = tf.unstack(tf.shape(target))
        return [layer[:sentences, :, :length, : tf.shape(source)[1]] for layer in weights]

    def _step(
        self, ids: tf.Tensor, position: tf.Tensor, cache: SharedCache, beam_size: int
    ) -> tuple[tf.Tensor, SharedCache]:
        past = Ancestry(cache, position, beam_size, self._weights.arithmetic.tile)
        bias = self._decoder.plus_relative(past.bias, position[None], past.positions)
        encoded, own = past.context
        x, _ = self._decoder.run(ids, position[None], past.grid, past.add, bias, encoded)
        return past.grid.real(self._logits(x, past.grid, own)), past.cache()

    def _logits(self, x: tf.Tensor, grid: Grid, own: tuple[tf.Tensor, ...]) -> tf.Tensor:
        return self._listed.logits(x, grid, *own) if self._listed else self._output(x)

    def _read_pairs(
        self, source: tf.Tensor, target: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor, list[tf.Tensor]]:
        context = self._encode(source)
        self._weights.unpack()
        sentences, length = tf.unstack(tf.shape(target))
        x, grid, weights = self._decoder.read(in_common_shape(target), context)
        return x, grid.rows[:sentences, 0, :length], weights

    def _encode_sources(self, source: tf.Tensor) -> Context:
        self._weights.unpack()
        source = in_common_shape(source)
        x, grid, _ = self._encoder.read(source)
        memories = [across.memory_of(x, grid) for across in self._decoder.across]
        return Context(memories, hiding(tf.not_equal(source, 0))[:, None, None])
