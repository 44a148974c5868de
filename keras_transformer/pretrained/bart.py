"""BART (Lewis et al., 2020), which summarises and rewrites English."""

import dataclasses
import logging
from pathlib import Path
from typing import ClassVar

from pydantic import NonNegativeInt, PositiveInt

from keras_transformer.architecture import STACKS, Architecture
from keras_transformer.common.languages import Languages
from keras_transformer.pretrained.fairseq import Fairseq
from keras_transformer.pretrained.family import Reading, Tensors
from keras_transformer.pretrained.tokenizer_config import read_tokenizer_config
from keras_transformer.pretrained.tokens import MERGES, TOKENIZER_FILES, VOCABULARY, Tokens

logger = logging.getLogger(__name__)

_FIRST_POSITION = 2  # The rows before it are left from fairseq, and are never read.


class Bart(Fairseq):
    TOKENIZER_FILES: ClassVar = [VOCABULARY, MERGES, *TOKENIZER_FILES]
    FIXED: ClassVar = Fairseq.FIXED | {
        **{"normalize_before": False, "add_final_layer_norm": False},
        **{"normalize_embedding": True, "static_position_embeddings": False},
    }
    MAY_TRANSLATE: ClassVar = False

    vocab_size: PositiveInt = 50265
    forced_eos_token_id: NonNegativeInt | list[NonNegativeInt] | None = 2

    def architecture(self) -> Architecture:
        return dataclasses.replace(
            super().architecture(),
            learned_positions=True,
            max_length=self.max_position_embeddings,
            embedding_norm=True,
            share_positions=False,
        )

    def adapt(self, tensors: Tensors) -> None:
        super().adapt(tensors)
        self._supply_bias(tensors)
        for name in (f"model.{stack}.embed_positions.weight" for stack in STACKS):
            if name in tensors:
                tensors[name] = tensors[name][_FIRST_POSITION:]
        if head := [name for name in tensors if name.startswith("classification_head.")]:
            logger.warning("The model is a classifier, and is imported without its head.")
            for name in head:
                del tensors[name]

    def reading(self, folder: Path, asked: Languages) -> Reading:
        config = read_tokenizer_config(folder)
        config.kind(self.tokenizer_class, "Bart", "Roberta")
        side = Tokens.of_bytes(folder, config).side(self, set())
        frame = {"source_prefix": config.bos_token}
        if self.force_bos_token_to_be_generated:
            frame["first_token"] = config.bos_token
        return Reading(side, side, [], frame=frame)
