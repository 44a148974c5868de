"""tokenizer_config.json, and the files in which older releases keep parts of it."""

from pathlib import Path
from typing import Annotated, Any

import pydantic
from pydantic import Field, NonNegativeInt

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import listing
from keras_transformer.common.settings import Settings
from keras_transformer.pretrained.fields import check_unread
from keras_transformer.pretrained.files import read_object

_Token = Annotated[  # Older releases store a special token as an object.
    str, pydantic.BeforeValidator(lambda t: t.get("content") if isinstance(t, dict) else t)
]


class AddedToken(Settings):
    model_config = pydantic.ConfigDict(extra="ignore")

    content: str = Field(min_length=1)
    special: bool = False
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False


class TokenizerConfig(Settings):
    model_config = pydantic.ConfigDict(extra="ignore")

    tokenizer_class: str | None = None
    source_lang: str | None = None
    target_lang: str | None = None
    src_lang: str | None = None
    tgt_lang: str | None = None
    language_codes: str | None = None
    separate_vocabs: bool = False
    add_prefix_space: bool | None = None
    bos_token: _Token = "<s>"
    pad_token: _Token = "<pad>"
    eos_token: _Token = "</s>"
    unk_token: _Token = "<unk>"
    mask_token: _Token = "<mask>"
    additional_special_tokens: list[_Token] = Field(default_factory=list)
    added_tokens_decoder: dict[NonNegativeInt, AddedToken] = Field(default_factory=dict)

    @property
    def controls(self) -> set[str]:
        return {self.bos_token, self.pad_token, self.eos_token, self.unk_token, self.mask_token}

    def kind(self, named_by_the_model: str | None, *known: str) -> str | None:
        """Which of the `known` classes it is, such as "Nllb", if any file says so."""
        name = self.tokenizer_class or named_by_the_model or ""
        kind = name.removesuffix("Fast").removesuffix("Tokenizer")
        if kind in ("", "PreTrained", "TokenizersBackend"):
            return None
        if kind not in known:
            classes = listing(f"{kind}Tokenizer" for kind in known)
            raise InputError(f"The tokenizer_class is {name!r}. This family takes {classes}.")
        return kind


def read_tokenizer_config(folder: Path) -> TokenizerConfig:
    path = folder / "tokenizer_config.json"
    values: dict[str, Any] = read_object(folder / "special_tokens_map.json", required=False)
    values |= {k: v for k, v in read_object(path, required=False).items() if v is not None}
    check_unread(path, values, TokenizerConfig.model_fields, {})
    if "added_tokens_decoder" not in values:  # Older releases keep them in a file of their own.
        added = read_object(folder / "added_tokens.json", required=False)
        values["added_tokens_decoder"] = {str(i): {"content": token} for token, i in added.items()}
    if isinstance(extra := values.get("extra_special_tokens"), list):  # Its name from release 5 on.
        values.setdefault("additional_special_tokens", extra)
    return TokenizerConfig.checked(values, file=f"The tokenizer in {folder} cannot be imported")
