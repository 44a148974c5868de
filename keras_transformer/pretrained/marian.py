"""Marian (Junczys-Dowmunt et al., 2018), which carries the OPUS-MT models."""

import dataclasses
import re
from pathlib import Path
from typing import ClassVar

import langcodes
from pydantic import NonNegativeInt, PositiveInt

from keras_transformer.architecture import Architecture
from keras_transformer.common.directions import Directions
from keras_transformer.common.languages import Languages, language_code
from keras_transformer.pretrained.card import listed_sources
from keras_transformer.pretrained.fairseq import Fairseq
from keras_transformer.pretrained.family import Reading, Tensors
from keras_transformer.pretrained.marian_tokenizer import read_side
from keras_transformer.pretrained.tokenizer_config import read_tokenizer_config


class Marian(Fairseq):
    TOKENIZER_FILES: ClassVar = ["*vocab.json", "added_tokens.json", "*.spm"]
    FIXED: ClassVar = Fairseq.FIXED | {
        **{"normalize_before": False, "add_final_layer_norm": False},
        **{"normalize_embedding": False, "static_position_embeddings": True},
    }

    vocab_size: PositiveInt = 58101
    decoder_vocab_size: PositiveInt | None = None
    eos_token_id: NonNegativeInt = 0
    decoder_start_token_id: NonNegativeInt = 58100

    def architecture(self) -> Architecture:
        own = None if self.share_encoder_decoder_embeddings else self.decoder_vocab_size
        return dataclasses.replace(
            super().architecture(),
            target_vocab_size=own or self.vocab_size,
            position_layout="halves",
        )

    def adapt(self, tensors: Tensors) -> None:
        super().adapt(tensors)
        self._drop_sinusoids(tensors, "weight")

    def reading(self, folder: Path, asked: Languages) -> Reading:
        config = read_tokenizer_config(folder)
        source, target = (read_side(folder, side, config, self) for side in ("source", "target"))
        sources, targets = _members(config.source_lang), _members(config.target_lang)
        if config.source_lang and not sources:
            sources = listed_sources(folder)
        # Without a tag, a model of several targets leaves it to each text to start with one.
        directions = [Directions(sources, targets if len(targets) == 1 else ())]
        if tags := tuple(source.vocabulary.pieces[i][2:-2] for i in source.vocabulary.tag_ids):
            directions.append(Directions(sources, tags, ">>{target}<< "))
        return Reading(source, target, directions)


def _members(name: str | None) -> tuple[str, ...]:
    """The languages of "de" or "da+sv". A group such as "mul", "roa" or "ROMANCE" names none."""
    codes = tuple(filter(None, (name or "").split("+")))
    return () if any(map(_is_group, codes)) else codes


def _is_group(name: str) -> bool:
    if name.isupper() or not (code := language_code(name)):
        return len(name) > 3 or name == "ZH"
    return bool(re.search("languages|creoles", langcodes.get(code).display_name(), re.IGNORECASE))
