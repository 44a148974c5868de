"""The network that BART, mBART, M2M-100 and Marian share in transformers, by fairseq's names."""

from typing import ClassVar, Literal, Self

import numpy as np
import pydantic
from pydantic import Field, NonNegativeInt, PositiveInt

from keras_transformer.architecture import STACKS, Architecture, Rate
from keras_transformer.common.errors import InputError
from keras_transformer.layers.positions import sinusoids
from keras_transformer.pretrained.family import (
    OUTPUT,
    OUTPUT_BIAS,
    SOURCE,
    TARGET,
    Family,
    Layers,
    Tensors,
)

BIAS = "final_logits_bias"
_SHARED, _OUTPUT = "model.shared.weight", "lm_head.weight"
_SOURCE, _TARGET = "model.encoder.embed_tokens.weight", "model.decoder.embed_tokens.weight"
_STACK_OF = {"source": "encoder", "target": "decoder"}
_FEED_FORWARD = {"inner": "fc1", "outer": "fc2", "norm": "final_layer_norm"}
_ATTENTIONS = {"self_attention": "self_attn", "cross_attention": "encoder_attn"}
_IN_ATTENTION = {
    **{"query": ".q_proj", "key": ".k_proj", "value": ".v_proj", "output": ".out_proj"},
    "norm": "_layer_norm",
}


class Fairseq(Family):
    FIXED: ClassVar = {"add_bias_logits": False}

    d_model: int = Field(1024, ge=2)
    encoder_layers: Layers = 12
    decoder_layers: Layers = 12
    encoder_attention_heads: PositiveInt = 16
    decoder_attention_heads: PositiveInt = 16
    encoder_ffn_dim: PositiveInt = 4096
    decoder_ffn_dim: PositiveInt = 4096
    activation_function: Literal["relu", "gelu", "swish", "silu"] = "gelu"
    dropout: Rate = 0.1
    attention_dropout: Rate = 0.0
    activation_dropout: Rate = 0.0
    max_position_embeddings: int = Field(1024, ge=8)
    scale_embedding: bool = False
    share_encoder_decoder_embeddings: bool = True
    tie_word_embeddings: bool = True
    bos_token_id: NonNegativeInt = 0
    pad_token_id: NonNegativeInt = 1
    eos_token_id: NonNegativeInt = 2
    decoder_start_token_id: NonNegativeInt = 2
    force_bos_token_to_be_generated: bool = False

    @pydantic.model_validator(mode="after")
    def _can_be_expressed(self) -> Self:
        for size in ("attention_heads", "ffn_dim"):
            encoder, decoder = getattr(self, f"encoder_{size}"), getattr(self, f"decoder_{size}")
            if encoder != decoder:
                raise ValueError(f"encoder_{size} ({encoder}) must be decoder_{size} ({decoder}).")
        if self.d_model % self.encoder_attention_heads:
            raise ValueError("encoder_attention_heads must divide d_model.")
        return self

    @property
    def positions(self) -> int:
        return self.max_position_embeddings

    def architecture(self) -> Architecture:
        """Each family adds its positions and its norms."""
        return Architecture(
            vocab_size=self.vocab_size,
            num_layers=self.encoder_layers,
            num_decoder_layers=self.decoder_layers,
            d_model=self.d_model,
            num_heads=self.encoder_attention_heads,
            d_ff=self.encoder_ffn_dim,
            activation=self.activation_function,
            dropout=self.dropout,
            attention_dropout=self.attention_dropout,
            ffn_dropout=self.activation_dropout,
            scale_embeddings=self.scale_embedding,
            share_embeddings=self.share_encoder_decoder_embeddings,
            tie_output=self.tie_word_embeddings,
        )

    def their_name(self, weight: str) -> str:
        owner, *path, kind = weight.split("/")
        if owner in _STACK_OF:
            name = f"{_STACK_OF[owner]}.{'layernorm_embedding' if path else 'embed_positions'}"
        elif path == ["norm"]:
            name = f"{owner}.layer_norm"
        elif path[1] == "feed_forward":
            name = f"{owner}.layers.{path[0]}.{_FEED_FORWARD[path[2]]}"
        else:
            name = f"{owner}.layers.{path[0]}.{_ATTENTIONS[path[1]]}{_IN_ATTENTION[path[2]]}"
        return f"model.{name}.{'bias' if kind in ('bias', 'beta') else 'weight'}"

    def vocabulary_weights(self) -> dict[str, list[str]]:
        shared, tied = self.share_encoder_decoder_embeddings, self.tie_word_embeddings
        any_name = [_SHARED, _SOURCE, _TARGET, _OUTPUT] * (shared and tied)
        return {
            SOURCE: [_SOURCE, *[_SHARED] * shared, *any_name],
            TARGET: [_TARGET, *[_SHARED] * shared, *any_name, *[_OUTPUT] * tied],
            OUTPUT: [_OUTPUT, *any_name, *[_TARGET] * tied],
            OUTPUT_BIAS: [BIAS],
        }

    def adapt(self, tensors: Tensors) -> None:
        # A model that was saved without its head, as bart-base was, has shorter names.
        for name in [name for name in tensors if name.startswith(("shared.", *STACKS))]:
            tensors[f"model.{name}"] = tensors.pop(name)
        for stack in STACKS:
            for relic in ("version", "embed_positions._float_tensor"):
                tensors.pop(f"model.{stack}.{relic}", None)

    def _drop_sinusoids(self, tensors: Tensors, name: str, first_row: int = 0) -> None:
        """Some files store them. Rows before the first position's are not read."""
        layout = self.architecture().position_layout
        for key in (f"model.{stack}.embed_positions.{name}" for stack in STACKS):
            if (table := tensors.pop(key, None)) is None:
                continue
            ours = np.asarray(sinusoids(np.arange(len(table)), self.d_model, layout))
            # The table may have been stored in 16 bits.
            if table.shape != ours.shape or np.abs(table - ours)[first_row:].max(initial=0) > 0.01:
                raise InputError(f"{key} does not hold the sinusoids of its family.")

    def _supply_bias(self, tensors: Tensors) -> None:
        tensors.setdefault(BIAS, np.zeros((1, self.vocab_size), np.float32))
