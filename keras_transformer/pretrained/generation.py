"""How a model asks to be searched. Names and defaults are transformers'."""

from typing import Any, Self

import pydantic
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from keras_transformer.common.settings import Settings

_DEFAULT_MAX_LENGTH = 20  # Old releases wrote it into the files of models that had set none.


class Generation(Settings):
    """What generation_config.json has the last word on."""

    model_config = pydantic.ConfigDict(extra="ignore")

    decoder_start_token_id: NonNegativeInt = 0
    eos_token_id: NonNegativeInt = 0
    bad_words_ids: list[list[NonNegativeInt]] | None = None
    suppress_tokens: list[NonNegativeInt] | None = None
    forced_bos_token_id: NonNegativeInt | None = None
    forced_eos_token_id: NonNegativeInt | list[NonNegativeInt] | None = None
    renormalize_logits: bool = False
    num_beams: PositiveInt | None = None
    length_penalty: float = 1.0
    max_length: PositiveInt | None = None
    max_new_tokens: PositiveInt | None = None
    min_length: NonNegativeInt = 0
    min_new_tokens: NonNegativeInt | None = None
    no_repeat_ngram_size: NonNegativeInt = 0
    repetition_penalty: PositiveFloat = 1.0

    @property
    def suppressed_ids(self) -> set[int]:
        words = {i for word in self.bad_words_ids or [] for i in word}
        return {*words, *(self.suppress_tokens or [])} - {self.eos_token_id}

    def search_settings(self, *, has_first_token: bool) -> dict[str, Any]:
        """Those that it sets. Their lengths count the start token and all that is forced."""
        least = self.min_length - 1 if self.min_new_tokens is None else self.min_new_tokens
        least, most = max(least - has_first_token, 0), self.max_new_tokens
        if most is None and self.max_length not in (None, _DEFAULT_MAX_LENGTH):
            most = (self.max_length or 0) - 1
        if most is not None:
            most = max(most - has_first_token - (self.forced_eos_token_id is not None), 1)
        settings = {
            "beam_size": self.num_beams,
            "max_length": most,
            "min_length": min(least, most or least),
            "no_repeat_ngram_size": self.no_repeat_ngram_size,
            "repetition_penalty": self.repetition_penalty,
        }
        return {name: value for name, value in settings.items() if value}

    @pydantic.field_validator("eos_token_id", mode="before")
    @classmethod
    def _may_be_a_list_of_one(cls, value: Any) -> Any:
        is_one = isinstance(value, list) and value and value.count(value[0]) == len(value)
        return value[0] if is_one else value

    @pydantic.model_validator(mode="after")
    def _can_be_searched(self) -> Self:
        if any(len(word) > 1 for word in self.bad_words_ids or []):
            raise ValueError("bad_words_ids may ban single tokens, but not sequences.")
        return self
