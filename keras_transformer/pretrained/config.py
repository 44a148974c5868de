"""The JSON files that describe a Marian model. Names and defaults are transformers'."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import pydantic
from pydantic import Field, NonNegativeInt, PositiveInt

from keras_transformer.common.errors import InputError
from keras_transformer.common.safe_json import read_json
from keras_transformer.common.settings import Settings

_Rate = Annotated[float, Field(ge=0, lt=1)]
_Layers = Annotated[int, Field(ge=1, le=1000)]
_Token = Annotated[  # Older releases store a special token as an object.
    str, pydantic.BeforeValidator(lambda t: t.get("content") if isinstance(t, dict) else t)
]

# generation_config.json has the last word on these.
_GENERATION_KEYS = (
    "decoder_start_token_id",
    "eos_token_id",
    "bad_words_ids",
    "suppress_tokens",
    "forced_bos_token_id",
    "num_beams",
)


class ModelConfig(Settings):
    model_config = pydantic.ConfigDict(extra="ignore")

    vocab_size: PositiveInt = 58101
    decoder_vocab_size: PositiveInt | None = None
    d_model: int = Field(1024, ge=2)
    encoder_layers: _Layers = 12
    decoder_layers: _Layers = 12
    encoder_attention_heads: PositiveInt = 16
    decoder_attention_heads: PositiveInt = 16
    encoder_ffn_dim: PositiveInt = 4096
    decoder_ffn_dim: PositiveInt = 4096
    activation_function: Literal["relu", "gelu", "swish", "silu"] = "gelu"
    dropout: _Rate = 0.1
    attention_dropout: _Rate = 0.0
    activation_dropout: _Rate = 0.0
    max_position_embeddings: int = Field(1024, ge=5)
    scale_embedding: bool = False
    share_encoder_decoder_embeddings: bool = True
    tie_word_embeddings: bool = True
    decoder_start_token_id: NonNegativeInt = 58100
    eos_token_id: NonNegativeInt = 0
    bad_words_ids: list[list[NonNegativeInt]] | None = None
    suppress_tokens: list[NonNegativeInt] | None = None
    forced_bos_token_id: int | None = None
    num_beams: PositiveInt | None = None

    @property
    def target_vocab_size(self) -> int:
        own = None if self.share_encoder_decoder_embeddings else self.decoder_vocab_size
        return own or self.vocab_size

    @property
    def suppressed_ids(self) -> set[int]:
        words = {i for word in self.bad_words_ids or [] for i in word}
        return {*words, *(self.suppress_tokens or [])} - {self.eos_token_id}

    @pydantic.field_validator("eos_token_id", mode="before")
    @classmethod
    def _may_be_a_list_of_one(cls, value: Any) -> Any:
        return value[0] if isinstance(value, list) and len(value) == 1 else value

    @pydantic.model_validator(mode="after")
    def _can_be_expressed(self) -> Self:
        for size in ("attention_heads", "ffn_dim"):
            encoder, decoder = getattr(self, f"encoder_{size}"), getattr(self, f"decoder_{size}")
            if encoder != decoder:
                raise ValueError(f"encoder_{size} ({encoder}) must be decoder_{size} ({decoder}).")
        if self.d_model % self.encoder_attention_heads:
            raise ValueError("encoder_attention_heads must divide d_model.")
        if any(len(word) > 1 for word in self.bad_words_ids or []):
            raise ValueError("bad_words_ids may ban single tokens, but not sequences.")
        if self.forced_bos_token_id is not None:
            raise ValueError("forced_bos_token_id is not supported.")
        return self


class AddedToken(Settings):
    model_config = pydantic.ConfigDict(extra="ignore")

    content: str
    special: bool = False


class TokenizerConfig(Settings):
    model_config = pydantic.ConfigDict(extra="ignore")

    source_lang: str | None = None
    target_lang: str | None = None
    separate_vocabs: bool = False
    pad_token: _Token = "<pad>"
    eos_token: _Token = "</s>"
    unk_token: _Token = "<unk>"
    added_tokens_decoder: dict[NonNegativeInt, AddedToken] = Field(default_factory=dict)


_Config = TypeVar("_Config", bound=Settings)


def read_config(folder: Path) -> ModelConfig:
    values = read_object(folder / "config.json")
    if (kind := values.get("model_type")) != "marian":
        raise InputError(
            f"{folder / 'config.json'} has model_type {kind!r}. Only 'marian' can be imported."
        )
    generation = read_object(folder / "generation_config.json", required=False)
    values |= {key: generation[key] for key in _GENERATION_KEYS if generation.get(key) is not None}
    return _checked(ModelConfig, values, f"The model in {folder}")


def read_tokenizer_config(folder: Path) -> TokenizerConfig:
    values = read_object(folder / "tokenizer_config.json", required=False)
    if "added_tokens_decoder" not in values:  # Older releases keep them in a file of their own.
        added = read_object(folder / "added_tokens.json", required=False)
        values["added_tokens_decoder"] = {str(i): {"content": token} for token, i in added.items()}
    return _checked(TokenizerConfig, values, f"The tokenizer in {folder}")


def read_object(path: Path, *, required: bool = True) -> dict[str, Any]:
    if not required and not path.exists():
        return {}
    content = read_json(existing(path))
    if not isinstance(content, dict):
        raise InputError(f"{path} is damaged: it holds no JSON object.")
    return content


def existing(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"{path} is missing.")
    return path


def _checked(kind: type[_Config], values: dict[str, Any], subject: str) -> _Config:
    try:
        return kind.checked(values)
    except InputError as error:
        raise InputError(f"{subject} cannot be imported. {error}") from None
