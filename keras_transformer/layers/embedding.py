"""Token embedding with positions (sections 3.4 and 3.5 of the paper)."""

from typing import Any, Self

import keras
import numpy as np
from keras import ops

from keras_transformer.common.checks import check_choice, check_positive, check_rate
from keras_transformer.common.tensors import Shape, Tensor, register
from keras_transformer.layers.matrix import MatrixLayer
from keras_transformer.layers.norms import NORMS
from keras_transformer.layers.positions import PositionEncoding


@register
class PositionalEmbedding(MatrixLayer):
    """Dropout(embedding(id) · √d_model + PE(position)).

    Args:
        vocab_size: Ids run from 0 to `vocab_size` - 1.
        d_model: The output's width.
        dropout: The rate of dropout on the sum.
        mask_zero: Whether id 0 is padding, and makes the mask.
        scale: Whether embeddings are multiplied by √d_model.
        add_positions: False leaves positions out, for layers that have a `position_scheme`.
        learned_positions, max_length, position_layout, position_offset: See `PositionEncoding`.
        norm, norm_epsilon: "layer" or "rms" normalises the sum before the dropout, as in BART.
        table_of: Another `PositionalEmbedding` of the same sizes, whose matrix this one reads.
        pretrained: An array (vocab_size, d_model) that the embeddings start from. It is saved as
            weights, not in the configuration.
        embeddings_initializer: By default normal, with a deviation of d_model^-0.5.
        embeddings_regularizer: For the embedding matrix.

    Call arguments:
        inputs: Ids, (batch, length).
        positions: Integers that broadcast to (batch, length). By default 0, 1, 2, …

    Example:
        >>> tuple(PositionalEmbedding(100, 16)(np.array([[5, 6, 0]])).shape)
        (1, 3, 16)
    """

    embeddings = MatrixLayer.kernel

    def __init__(
        self,
        vocab_size: int,
        d_model: int,
        *,
        dropout: float = 0.0,
        mask_zero: bool = True,
        scale: bool = True,
        add_positions: bool = True,
        learned_positions: bool = False,
        max_length: int | None = None,
        position_layout: str = "interleaved",
        position_offset: int = 0,
        norm: str | None = None,
        norm_epsilon: float = 1e-5,
        table_of: "PositionalEmbedding | None" = None,
        pretrained: Any = None,
        embeddings_initializer: Any = None,
        embeddings_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        # Ids may arrive as floats, and half precision would round them.
        super().__init__(**{"autocast": False, **kwargs})
        check_positive(vocab_size=vocab_size, d_model=d_model)
        check_rate(dropout=dropout)
        check_choice((None, *NORMS), norm=norm)
        if pretrained is not None and np.shape(pretrained) != (vocab_size, d_model):
            raise ValueError(
                "Pretrained embeddings must have the shape (vocab_size, d_model) = "
                f"{(vocab_size, d_model)}. Received shape {np.shape(pretrained)}."
            )
        if table_of and (table_of.vocab_size, table_of.d_model) != (vocab_size, d_model):
            raise ValueError(
                f"`table_of` must have (vocab_size, d_model) = {(vocab_size, d_model)}. "
                f"Received {(table_of.vocab_size, table_of.d_model)}."
            )
        if not add_positions and (
            learned_positions or max_length or position_offset or position_layout != "interleaved"
        ):
            raise ValueError(
                "With `add_positions=False`, or under a `position_scheme`, no positions are added "
                f"to the embeddings. Received learned_positions={learned_positions}, "
                f"max_length={max_length}, position_offset={position_offset} and "
                f"position_layout={position_layout!r}."
            )
        self.vocab_size: int = vocab_size
        self.d_model: int = d_model
        self.dropout = dropout
        self.mask_zero = mask_zero
        self.scale = scale
        self.add_positions = add_positions
        self.norm = norm
        self.norm_epsilon = norm_epsilon
        self.table_of = table_of
        self._pretrained = None if pretrained is None else np.asarray(pretrained)
        self.embeddings_initializer = keras.initializers.get(
            embeddings_initializer or keras.initializers.RandomNormal(stddev=d_model**-0.5)
        )
        self.embeddings_regularizer = keras.regularizers.get(embeddings_regularizer)
        self.position_encoding = PositionEncoding(
            learned=learned_positions,
            max_length=max_length,
            layout=position_layout,
            offset=position_offset,
            # As large as the sinusoids, so that order is not lost beside the scaled embeddings.
            initializer=keras.initializers.RandomNormal(stddev=0.5**0.5),
            **self._inherited("positions"),
        )
        if norm:
            self.sum_norm = NORMS[norm](epsilon=norm_epsilon, **self._inherited("norm"))
        self.sum_dropout = self._dropout(dropout)

    def build(self, inputs_shape: Shape | None = None) -> None:
        if self.table_of is None:
            self._add_table()
        elif not self.table_of.built:
            self.table_of.build(inputs_shape)
        self.position_encoding.build((None, None, self.d_model))
        if self.norm:
            self.sum_norm.build((None, None, self.d_model))
        self._restore_adaptations()

    def _add_table(self) -> None:
        initializer = self.embeddings_initializer
        if self._pretrained is not None:
            initializer = keras.initializers.Constant(self._pretrained)
        self._add_matrix(
            "embeddings",
            (self.vocab_size, self.d_model),
            input_axes=(1,),
            initializer=initializer,
            regularizer=self.embeddings_regularizer,
        )

    def _floats(self, rows: Tensor = None) -> Tensor:
        return self.table_of._floats(rows) if self.table_of else super()._floats(rows)

    def call(
        self, inputs: Tensor, positions: Tensor = None, training: bool | None = None
    ) -> Tensor:
        self._check_shape("inputs", inputs, "batch, length", (None, None))
        x = self._floats(rows=ops.cast(inputs, "int32"))
        if self.scale:
            x = x * self.d_model**0.5
        if self.add_positions:
            x = self.position_encoding(x, positions=positions)
        return self.sum_dropout(self.sum_norm(x) if self.norm else x, training=training)

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor = None) -> Tensor:
        return ops.not_equal(inputs, 0) if self.mask_zero else previous_mask

    def _output_spec(
        self, inputs: Tensor, positions: Tensor = None, training: bool | None = None
    ) -> keras.KerasTensor:
        self._check_shape("inputs", inputs, "batch, length", (None, None))
        x = keras.KerasTensor(self.compute_output_shape(inputs.shape), self.compute_dtype)
        return self.position_encoding.compute_output_spec(x, positions) if self.add_positions else x

    def compute_output_shape(self, inputs_shape: Shape) -> Shape:
        return (*inputs_shape, self.d_model)

    def get_config(self) -> dict[str, Any]:
        names = ("vocab_size", "d_model", "dropout", "mask_zero", "scale", "add_positions")
        return {
            **super().get_config(),
            **{name: getattr(self, name) for name in (*names, "norm", "norm_epsilon")},
            "table_of": keras.saving.serialize_keras_object(self.table_of),
            "learned_positions": self.position_encoding.learned,
            "max_length": self.position_encoding.max_length,
            "position_layout": self.position_encoding.layout,
            "position_offset": self.position_encoding.offset,
            "embeddings_initializer": keras.initializers.serialize(self.embeddings_initializer),
            "embeddings_regularizer": keras.regularizers.serialize(self.embeddings_regularizer),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        table_of = keras.saving.deserialize_keras_object(config.get("table_of"))
        return super().from_config({**config, "table_of": table_of})
