"""Marian (Junczys-Dowmunt et al., 2018), which carries the OPUS-MT models."""

from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pydantic
from pydantic import Field, NonNegativeInt, PositiveInt

from keras_transformer.architecture import Architecture, Rate
from keras_transformer.common.directions import Directions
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
from keras_transformer.pretrained.marian_tokenizer import read_side, read_tokenizer_config
from keras_transformer.pretrained.numbering import Side

_SHARED, _OUTPUT = "model.shared.weight", "lm_head.weight"
_SOURCE, _TARGET = "model.encoder.embed_tokens.weight", "model.decoder.embed_tokens.weight"
_FEED_FORWARD = {"inner": "fc1", "outer": "fc2", "norm": "final_layer_norm"}
_ATTENTIONS = {"self_attention": "self_attn", "cross_attention": "encoder_attn"}
_IN_ATTENTION = {
    **{"query": ".q_proj", "key": ".k_proj", "value": ".v_proj", "output": ".out_proj"},
    "norm": "_layer_norm",
}


class Marian(Family):
    TOKENIZER_FILES: ClassVar = ["*vocab.json", "added_tokens.json", "*.spm"]

    vocab_size: PositiveInt = 58101
    decoder_vocab_size: PositiveInt | None = None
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
    max_position_embeddings: int = Field(1024, ge=5)
    scale_embedding: bool = False
    share_encoder_decoder_embeddings: bool = True
    tie_word_embeddings: bool = True
    decoder_start_token_id: NonNegativeInt = 58100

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
    def target_vocab_size(self) -> int:
        own = None if self.share_encoder_decoder_embeddings else self.decoder_vocab_size
        return own or self.vocab_size

    def architecture(self) -> Architecture:
        return Architecture(
            vocab_size=self.vocab_size,
            target_vocab_size=self.target_vocab_size,
            num_layers=self.encoder_layers,
            num_decoder_layers=self.decoder_layers,
            d_model=self.d_model,
            num_heads=self.encoder_attention_heads,
            d_ff=self.encoder_ffn_dim,
            activation=self.activation_function,
            dropout=self.dropout,
            attention_dropout=self.attention_dropout,
            ffn_dropout=self.activation_dropout,
            position_layout="halves",
            scale_embeddings=self.scale_embedding,
            share_embeddings=self.share_encoder_decoder_embeddings,
            tie_output=self.tie_word_embeddings,
        )

    def translation_settings(self) -> dict[str, Any]:
        return {"max_tokens": min(self.max_position_embeddings - 1, 256)}  # One is the end token's.

    def their_name(self, weight: str) -> str:
        stack, number, sublayer, part, kind = weight.split("/")
        if sublayer == "feed_forward":
            name = _FEED_FORWARD[part]
        else:
            name = _ATTENTIONS[sublayer] + _IN_ATTENTION[part]
        suffix = "weight" if kind in ("kernel", "gamma") else "bias"
        return f"model.{stack}.layers.{number}.{name}.{suffix}"

    def vocabulary_weights(self) -> dict[str, list[str]]:
        shared, tied = self.share_encoder_decoder_embeddings, self.tie_word_embeddings
        any_name = [_SHARED, _SOURCE, _TARGET, _OUTPUT] * (shared and tied)
        return {
            SOURCE: [_SOURCE, *[_SHARED] * shared, *any_name],
            TARGET: [_TARGET, *[_SHARED] * shared, *any_name, *[_OUTPUT] * tied],
            OUTPUT: [_OUTPUT, *any_name, *[_TARGET] * tied],
            OUTPUT_BIAS: ["final_logits_bias"],
        }

    def adapt(self, tensors: Tensors) -> None:
        for name in (f"model.{stack}.embed_positions.weight" for stack in ("encoder", "decoder")):
            if name in tensors and not _are_sinusoids(tensors.pop(name), self.d_model):
                raise InputError(f"{name} does not hold Marian's sinusoids.")

    def sides(self, folder: Path) -> tuple[Side, Side]:
        return read_side(folder, "source", self), read_side(folder, "target", self)

    def directions(self, folder: Path, source: Side) -> list[Directions]:
        config = read_tokenizer_config(folder)
        sources, target = (
            tuple(filter(None, [c])) for c in (config.source_lang, config.target_lang)
        )
        tags = tuple(source.vocabulary.pieces[i].strip("<>") for i in source.vocabulary.tag_ids)
        return [
            Directions(sources, target),
            *[Directions(sources, tags, ">>{target}<< ")] * bool(tags),
        ]


def _are_sinusoids(table: np.ndarray, d_model: int) -> bool:
    if table.shape[1:] != (d_model,):
        return False
    ours = sinusoids(np.arange(len(table)), d_model, "halves")
    return np.allclose(table, ours, atol=0.01)  # The table may have been stored in 16 bits.
