"""The projection onto the vocabulary (section 3.4 of the paper)."""

from typing import Any, NamedTuple, Self

import keras
from keras import ops

from keras_transformer.common.tensors import (
    Shape,
    Tensor,
    as_rows,
    like_sequence,
    precise_dtype,
    register,
)
from keras_transformer.layers.embedding import PositionalEmbedding
from keras_transformer.layers.matrix import MatrixLayer


class _Stored(NamedTuple):
    """What a configuration holds of the embedding, until the model's own is found by its name."""

    name: str
    vocab_size: int
    d_model: int


@register
class Logits(MatrixLayer):
    """xEᵀ, where E is an embedding's matrix: a score for each id, in float32.

    The tie survives saving and `clone_model`: a layer that is rebuilt from its configuration takes
    the embedding of the same name among the layers that its input came through.

    Args:
        embedding: The `PositionalEmbedding` of the same model.
        tied: With False, E is a matrix of the layer's own, of the same shape.
        use_bias: Whether a bias is added.

    The input is (batch, ..., d_model), and the output (batch, ..., vocab_size).

    Example:
        >>> embedding = PositionalEmbedding(100, 16)
        >>> tuple(Logits(embedding)(embedding(ops.array([[5, 6, 7]]))).shape)
        (1, 3, 100)
    """

    def __init__(
        self,
        embedding: PositionalEmbedding,
        *,
        tied: bool = True,
        use_bias: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not isinstance(embedding, PositionalEmbedding | _Stored):
            raise ValueError(f"Logits expects a PositionalEmbedding. Received {embedding!r}.")
        self.tied = tied
        self.use_bias = use_bias
        self._matrix_shape = (embedding.vocab_size, embedding.d_model)
        self.input_spec = keras.InputSpec(min_ndim=2, axes={-1: embedding.d_model})
        self._tie_to(embedding)

    def _tie_to(self, embedding: Any) -> None:
        # Held in a closure, so that Keras counts and saves the matrix under the embedding alone.
        self._embedding = lambda: embedding

    def build(self, inputs_shape: Shape) -> None:
        vocab_size, d_model = self._matrix_shape
        if not self.tied:
            initializer = keras.initializers.RandomNormal(stddev=d_model**-0.5)
            self._add_matrix("kernel", self._matrix_shape, input_axes=(1,), initializer=initializer)
        if self.use_bias:
            self.bias = self.add_weight(name="bias", shape=(vocab_size,), initializer="zeros")
        self._restore_adaptations()

    @property
    def matrix(self) -> Tensor:
        """(vocabulary, d_model)."""
        if not self.tied:
            return self.kernel
        embedding = self._embedding()
        if isinstance(embedding, _Stored) or not embedding.built:
            raise ValueError(
                f"Logits is tied to the embedding '{embedding.name}', and expects an input that "
                "came through it. Received one that did not."
            )
        return embedding.embeddings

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

    def compute_output_spec(self, inputs: Tensor) -> Any:
        if self.tied and isinstance(stored := self._embedding(), _Stored):
            graph = keras.Function(keras.utils.get_source_inputs(inputs), inputs)
            self._tie_to(_find_embedding(graph.operations, stored.name) or stored)
        return super().compute_output_spec(inputs)

    def compute_output_shape(self, inputs_shape: Shape) -> Shape:
        return (*inputs_shape[:-1], self._matrix_shape[0])

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "embedding": _Stored(self._embedding().name, *self._matrix_shape)._asdict(),
            "tied": self.tied,
            "use_bias": self.use_bias,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return super().from_config({**config, "embedding": _Stored(**config["embedding"])})


def _find_embedding(operations: list[Any], name: str) -> PositionalEmbedding | None:
    """The last of that name among the operations, or else inside the models among them."""
    for operation in reversed(operations):
        if isinstance(operation, PositionalEmbedding) and operation.name == name:
            return operation
    nested = [layer for op in operations if isinstance(op, keras.Model) for layer in op.layers]
    return _find_embedding(nested, name) if nested else None
