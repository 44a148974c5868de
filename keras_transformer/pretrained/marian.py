"""Marian (Junczys-Dowmunt et al., 2018), which carries the OPUS-MT models."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import keras
import numpy as np
import pydantic
from pydantic import Field, NonNegativeInt, PositiveInt

from keras_transformer.common.errors import InputError
from keras_transformer.layers import PositionEncoding
from keras_transformer.pretrained.family import (
    OUTPUT,
    OUTPUT_BIAS,
    SOURCE,
    TARGET,
    Family,
    Layers,
    Rate,
    Tensors,
    Weight,
)
from keras_transformer.pretrained.marian_tokenizer import read_side, read_tokenizer_config
from keras_transformer.pretrained.numbering import Side
from keras_transformer.pretrained.tasks import Task

_SHARED, _OUTPUT = "model.shared.weight", "lm_head.weight"
_SOURCE, _TARGET = "model.encoder.embed_tokens.weight", "model.decoder.embed_tokens.weight"
_ATTENTIONS = {"self_attn": "self_attention", "encoder_attn": "memory_attention"}
_PROJECTIONS = {"q": "query", "k": "key", "v": "value", "out": "output"}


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

    def architecture(self) -> dict[str, Any]:
        return {
            "num_layers": self.encoder_layers,
            "num_decoder_layers": self.decoder_layers,
            "d_model": self.d_model,
            "num_heads": self.encoder_attention_heads,
            "d_ff": self.encoder_ffn_dim,
            "activation": self.activation_function,
            "dropout": self.dropout,
            "attention_dropout": self.attention_dropout,
            "ffn_dropout": self.activation_dropout,
            "position_layout": "halves",
            "scale_embeddings": self.scale_embedding,
            "share_embeddings": self.share_encoder_decoder_embeddings,
            "tie_output": self.tie_word_embeddings,
        }

    def translation_settings(self) -> dict[str, Any]:
        return {"max_tokens": min(self.max_position_embeddings - 1, 256)}  # One is the end token's.

    def weights(self) -> Iterator[Weight]:
        d_model, d_ff = self.d_model, self.encoder_ffn_dim
        for stack, layers, attentions in [
            ("encoder", self.encoder_layers, ["self_attn"]),
            ("decoder", self.decoder_layers, ["self_attn", "encoder_attn"]),
        ]:
            parts: list[tuple[str, str, tuple[int, ...]]] = [
                ("fc1", "feed_forward.inner", (d_ff, d_model)),
                ("fc2", "feed_forward.outer", (d_model, d_ff)),
                ("final_layer_norm", "feed_forward_residual.norm", (d_model,)),
            ]
            for kind in attentions:
                name = _ATTENTIONS[kind]
                parts.append((f"{kind}_layer_norm", f"{name}_residual.norm", (d_model,)))
                for short, long in _PROJECTIONS.items():
                    parts.append(
                        (f"{kind}.{short}_proj", f"{name}.{long}_projection", (d_model,) * 2)
                    )
            for n in range(layers):
                for kind, name, shape in parts:
                    theirs, ours = f"model.{stack}.layers.{n}.{kind}", f"{stack}.blocks.{n}.{name}"
                    weight, bias = ("gamma", "beta") if len(shape) == 1 else ("kernel", "bias")
                    yield Weight(f"{theirs}.weight", f"{ours}.{weight}", shape)
                    yield Weight(f"{theirs}.bias", f"{ours}.{bias}", shape[:1])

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

    def tasks(self, folder: Path, source: Side) -> list[Task]:
        config = read_tokenizer_config(folder)
        tags = [source.vocabulary.pieces[i] for i in source.vocabulary.tag_ids]
        return [
            Task(config.source_lang, config.target_lang),
            *(Task(config.source_lang, tag.strip("<>"), f"{tag} ") for tag in tags),
        ]


def _are_sinusoids(table: np.ndarray, d_model: int) -> bool:
    if table.shape[1:] != (d_model,):
        return False
    ours = PositionEncoding(layout="halves", dtype="float32")(keras.ops.zeros((1, *table.shape)))
    return np.allclose(table, ours[0], atol=0.01)  # The table may have been stored in 16 bits.
