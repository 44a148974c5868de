"""What the loader must know of a family of models. Names and defaults are transformers'."""

import abc
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pydantic
from pydantic import Field, NonNegativeInt, PositiveInt

from keras_transformer.architecture import Architecture
from keras_transformer.common.directions import Directions
from keras_transformer.common.settings import Settings
from keras_transformer.pretrained.numbering import Side

Layers = Annotated[int, Field(ge=1, le=1000)]
Tensors = dict[str, np.ndarray]

# The weights that have a row for each id.
SOURCE, TARGET, OUTPUT, OUTPUT_BIAS = "source/table", "target/table", "output/table", "output/bias"


class Generation(Settings):
    """What generation_config.json has the last word on."""

    model_config = pydantic.ConfigDict(extra="ignore")

    decoder_start_token_id: NonNegativeInt = 0
    eos_token_id: NonNegativeInt = 0
    bad_words_ids: list[list[NonNegativeInt]] | None = None
    suppress_tokens: list[NonNegativeInt] | None = None
    forced_bos_token_id: int | None = None
    num_beams: PositiveInt | None = None
    renormalize_logits: bool = False

    @property
    def suppressed_ids(self) -> set[int]:
        words = {i for word in self.bad_words_ids or [] for i in word}
        return {*words, *(self.suppress_tokens or [])} - {self.eos_token_id}

    @pydantic.field_validator("eos_token_id", mode="before")
    @classmethod
    def _may_be_a_list_of_one(cls, value: Any) -> Any:
        return value[0] if isinstance(value, list) and len(value) == 1 else value

    @pydantic.model_validator(mode="after")
    def _can_be_searched(self) -> Self:
        if any(len(word) > 1 for word in self.bad_words_ids or []):
            raise ValueError("bad_words_ids may ban single tokens, but not sequences.")
        if self.forced_bos_token_id is not None:
            raise ValueError("forced_bos_token_id is not supported.")
        return self


class Family(Generation, abc.ABC):
    """A model's config.json, and what follows from it."""

    TOKENIZER_FILES: ClassVar[list[str]]

    vocab_size: PositiveInt
    d_model: int = Field(ge=2)

    @abc.abstractmethod
    def architecture(self) -> Architecture:
        """With their ids. Matrices that it allows to be shared are so only if they are equal."""

    @abc.abstractmethod
    def translation_settings(self) -> dict[str, Any]:
        """Those that differ from the defaults."""

    @abc.abstractmethod
    def their_name(self, weight: str) -> str:
        """Of a weight of the two stacks, as `Architecture` names it."""

    @abc.abstractmethod
    def vocabulary_weights(self) -> dict[str, list[str]]:
        """For `SOURCE` and its kin, each name under which a file may hold it, best first."""

    @abc.abstractmethod
    def adapt(self, tensors: Tensors) -> None:
        """Takes out the tensors that we need none of, and folds in what we have no option for."""

    @abc.abstractmethod
    def sides(self, folder: Path) -> tuple[Side, Side]:
        """The source's and the target's vocabulary."""

    @abc.abstractmethod
    def directions(self, folder: Path, source: Side) -> list[Directions]:
        """The directions that the model is known to translate in."""
