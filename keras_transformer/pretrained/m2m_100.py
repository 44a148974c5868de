"""M2M-100 (Fan et al., 2021), whose network NLLB-200 (NLLB Team, 2022) has too."""

import dataclasses
import re
from pathlib import Path
from typing import ClassVar, Literal

from pydantic import Field, PositiveInt

from keras_transformer.architecture import Architecture, Rate
from keras_transformer.common.errors import InputError
from keras_transformer.common.languages import Languages
from keras_transformer.pretrained.fairseq import Fairseq
from keras_transformer.pretrained.family import Reading, Tensors
from keras_transformer.pretrained.language_tokens import SUBWORDS, between_any
from keras_transformer.pretrained.tokenizer_config import TokenizerConfig, read_tokenizer_config
from keras_transformer.pretrained.tokens import TOKENIZER_FILES, VOCABULARY, Tokens

# In the order of their ids, by the tokenizer's `language_codes`.
_CODES = {
    "m2m100": """
        af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu
        ha he hi hr ht hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr
        ms my ne nl no ns oc or pa pl ps pt ro ru sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk
        ur uz vi wo xh yi yo zh zu
    """,
    "wmt21": "en ha is ja cs ru zh de",
}
_NLLB_CODE = re.compile("[a-z]{3}_[A-Z][a-z]{3}")


class M2M100(Fairseq):
    TOKENIZER_FILES: ClassVar = [SUBWORDS, VOCABULARY, *TOKENIZER_FILES]

    vocab_size: PositiveInt = 128112
    d_model: int = Field(1024, ge=4, multiple_of=2)
    activation_function: Literal["relu", "gelu", "swish", "silu"] = "relu"
    attention_dropout: Rate = 0.1
    scale_embedding: bool = True

    def architecture(self) -> Architecture:
        return dataclasses.replace(
            super().architecture(),
            norm_first=True,
            position_layout="tensor2tensor",
            position_offset=self.pad_token_id + 1,
        )

    def adapt(self, tensors: Tensors) -> None:
        super().adapt(tensors)
        self._supply_bias(tensors)
        self._drop_sinusoids(tensors, "weights", first_row=self.pad_token_id + 1)

    def reading(self, folder: Path, asked: Languages) -> Reading:
        config = read_tokenizer_config(folder)
        kind = config.kind(self.tokenizer_class, "M2M100", "Nllb")
        if kind == "Nllb" or not (kind or (folder / VOCABULARY).exists()):
            return self._of_nllb(folder, config)
        if (codes := _CODES.get(config.language_codes or "m2m100")) is None:
            raise InputError(f"The tokenizer's language_codes, {config.language_codes!r}, are new.")
        tokens = Tokens.of_vocabulary(folder, SUBWORDS, config)
        return between_any(codes.split(), "__{}__", tokens, self)

    def _of_nllb(self, folder: Path, config: TokenizerConfig) -> Reading:
        tokens = Tokens.of_sentencepiece(folder, SUBWORDS, config, as_fairseq=True)
        listed = [*(t.content for t in tokens.added.values()), *config.additional_special_tokens]
        if not (codes := list(dict.fromkeys(filter(_NLLB_CODE.fullmatch, listed)))):
            raise InputError(f"The tokenizer in {folder} lists no languages, such as eng_Latn.")
        return between_any(codes, "{}", tokens, self)._replace(licence="cc-by-nc-4.0")
