"""The projection onto the vocabulary (section 3.4 of the paper)."""

from typing import Any

import keras
from keras import ops

from keras_transformer.common.tensors import Shape, Tensor, as_rows, like_sequence, precise_dtype
from keras_transformer.layers.base import Layer
from keras_transformer.layers.embedding import PositionalEmbedding


class Logits(Layer):
    """xEᵀ, where E is the embedding's matrix if `tied`, and otherwise a matrix of its own."""

    def __init__(
        self, embedding: PositionalEmbedding, *, tied: bool, use_bias: bool, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.tied = tied
        self.use_bias = use_bias
        self._matrix_shape = (embedding.vocab_size, embedding.d_model)
        # Held in a closure, so that Keras counts and saves the matrix under the embedding alone.
        self._shared_matrix = lambda: embedding.embeddings

    def build(self, inputs_shape: Shape) -> None:
        vocab_size, d_model = self._matrix_shape
        if not self.tied:
            initializer = keras.initializers.RandomNormal(stddev=d_model**-0.5)
            self.kernel = self.add_weight(
                name="kernel", shape=self._matrix_shape, initializer=initializer
            )
        if self.use_bias:
            self.bias = self.add_weight(name="bias", shape=(vocab_size,), initializer="zeros")

    @property
    def matrix(self) -> Tensor:
        """(vocabulary, d_model)."""
        return self._shared_matrix() if self.tied else self.kernel

    def call(self, inputs: Tensor) -> Tensor:
        matrix = ops.cast(self.matrix, self.compute_dtype)
        if inputs.shape[1] == 1:
            # In a decoding step, turning the few rows is far cheaper than turning the matrix.
            logits = ops.transpose(ops.matmul(matrix, ops.transpose(as_rows(inputs))))
        else:
            logits = ops.matmul(as_rows(inputs), ops.transpose(matrix))
        if self.use_bias:
            logits = ops.add(logits, self.bias)
        return like_sequence(ops.cast(logits, precise_dtype(self.compute_dtype)), inputs)
