"""What the loader must know of a family of models. Names and defaults are transformers'."""

import abc
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from keras_transformer.architecture import Architecture
from keras_transformer.common.directions import Directions
from keras_transformer.common.languages import Languages
from keras_transformer.pretrained.generation import Generation
from keras_transformer.pretrained.numbering import Side

Layers = Annotated[int, Field(ge=1, le=1000)]
Tensors = dict[str, np.ndarray]

# The weights that have a row for each id.
SOURCE, TARGET, OUTPUT, OUTPUT_BIAS = "source/table", "target/table", "output/table", "output/bias"


class Reading(NamedTuple):
    """How a model reads and writes text.

    Attributes:
        source, target: The vocabularies.
        directions: Those that it is known to translate in.
        languages: Those that it takes if the user names none.
        frame: The settings `source_prefix`, `source_suffix` and `first_token` for every direction.
        licence: Its usual one, for a folder that states none.
    """

    source: Side
    target: Side
    directions: list[Directions]
    languages: Languages = (None, None)
    frame: dict[str, str] = {}  # noqa: RUF012 (it is only read)
    licence: str | None = None


class Family(Generation, abc.ABC):
    """A model's config.json, and what follows from it."""

    TOKENIZER_FILES: ClassVar[list[str]]
    # Fields that transformers no longer reads, with the values that it takes them to have.
    FIXED: ClassVar[dict[str, Any]] = {}
    # Whether a model translates, if its files name no languages and the user does not either.
    MAY_TRANSLATE: ClassVar[bool] = True

    vocab_size: PositiveInt
    d_model: int = Field(ge=2)
    pad_token_id: NonNegativeInt = 0
    tokenizer_class: str | None = None

    @property
    @abc.abstractmethod
    def positions(self) -> int:
        """The most tokens that it has learnt to read, with the special ones."""

    @abc.abstractmethod
    def architecture(self) -> Architecture:
        """With their ids. Matrices that it allows to be shared are so only if they are equal."""

    def translation_settings(self) -> dict[str, Any]:
        """Those that suit the family's translators better than the defaults."""
        return {}

    @abc.abstractmethod
    def their_name(self, weight: str) -> str:
        """Of a weight that is not among `vocabulary_weights`, as `Architecture` names it."""

    @abc.abstractmethod
    def vocabulary_weights(self) -> dict[str, list[str]]:
        """For `SOURCE` and its kin, each name under which a file may hold it, best first."""

    @abc.abstractmethod
    def adapt(self, tensors: Tensors) -> None:
        """Takes out the tensors that we need none of, and folds in what we have no option for."""

    @abc.abstractmethod
    def reading(self, folder: Path, asked: Languages) -> Reading:
        """From the tokenizer's files. Few families need to know which languages were `asked`."""
