"""How a translator splits text and searches."""

import os
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import Field, NonNegativeInt, PositiveInt

from keras_transformer.common.directions import is_another_task
from keras_transformer.common.settings import Settings
from keras_transformer.protection import check_pattern

_MOST = 10**8  # The graph counts in int32.

_Pattern = Annotated[str, Field(max_length=1000), pydantic.AfterValidator(check_pattern)]

# What a model for another task starts from, in place of translation's defaults.
_OF_ANOTHER_TASK = {
    "split_sentences": False,
    "copy_without_letters": False,
    "placeholders": False,
    "max_tokens": 512,
}

_ABBREVIATIONS = """
    Mr Mrs Ms Dr Prof Sr Jr St Mt Ft Gen Col Capt Lt Sgt Rev Hon Gov Sen Rep Inc Ltd Co Corp Ave
    Blvd Rd Jan Feb Apr Aug Sep Sept Oct Okt Nov Dec Dez Ph.D etc vs cf approx dept incl vol pp al
    Hr Fr Nr Str Abb Abs Mio Mrd Tel Dipl Ing bzw ca evtl ggf inkl sog usw vgl zzgl bspw geb
    Mme Mlle MM Sra Srta Dra Ud Uds Sig Dott
"""


class TranslationSettings(Settings):
    """The beam, the penalty and the length limit default to the paper's.

    Attributes:
        beam_size: How many hypotheses stay live. 1 is greedy decoding.
        length_penalty: The alpha of ((5 + length) / 6)^alpha. Higher favours longer output.
        extra_length: An output holds at most its source's tokens and this many more.
        max_length: And at most this many. For another task, this alone is the limit.
        min_length: The fewest tokens in an output.
        no_repeat_ngram_size: No run of so many tokens comes twice in an output. 0 allows all.
        repetition_penalty: Above 1, it makes each token less likely that the output already holds.
        n_best: How many translations `nbest` gives. By default `beam_size`.
        max_tokens: The most tokens in a source segment. A longer one is cut at a word boundary.
        max_characters: A longer row is refused as `too_long`.
        tokens_per_batch: About how many source tokens are worked on at once; it bounds memory.
        parallel_batches: How many batches share those tokens, and run at once. By default there is
            one for each core, and two on TensorFlow Serving.
        abbreviations: Words whose full stop ends no sentence, as written or capitalised.
        stopping: "exact" searches until no live hypothesis could win. "early" stops once none
            would win if it ended now, which takes fewer steps.
        source_prefix: Words that the model expects before each sentence, such as T5's task.
        source_suffix: Special tokens that it expects after the source's end.
        first_token: One that it expects after the start token, such as NLLB's "deu_Latn".
        translates: False for another task, such as summarising: each text is then read whole and as
            it is, or refused. By default a `source_prefix` that names such a task means that.
        split_sentences: False takes each text whole.
        copy_without_letters: Whether a segment that has no letter, such as "👍" or "12:30", is its
            own translation. A model would invent words for it.
        quantize: "int8" rounds the weights, and multiplies integers on a CPU.
        shortlist: The only target ids that are scored, beside a sentence's own source tokens, terms
            and prefix. `Translator.with_shortlist` makes it from text.
        placeholders: Whether format fields, URLs, e-mail addresses, emoji and characters that the
            model does not know are copied into the translation.
        placeholder_patterns: Regular expressions (RE2) for more that is to be copied.
        checks: Whether each translation is checked, tried again if it fails, and `doubtful` if it
            fails again. Only a model that translates between known languages has the checks.
        min_confidence: A sentence with less fails the checks. By default it suits the model.
    """

    beam_size: int = Field(default=4, ge=1, le=1024)
    length_penalty: float = Field(default=0.6, ge=0, le=10)
    extra_length: int = Field(default=50, ge=0, le=100_000)
    max_length: int | None = Field(default=None, ge=1, le=100_000)
    min_length: int = Field(default=0, ge=0, le=100_000)
    no_repeat_ngram_size: int = Field(default=0, ge=0, le=64)
    repetition_penalty: float = Field(default=1.0, gt=0, le=100)
    n_best: PositiveInt | None = None
    max_tokens: int = Field(default=256, ge=4, le=_MOST)
    max_characters: int = Field(default=10_000, ge=1, le=_MOST)
    tokens_per_batch: int = Field(default=2048, ge=1, le=_MOST)
    parallel_batches: int | None = Field(default=None, ge=1, le=1024)
    abbreviations: tuple[Annotated[str, Field(pattern=r"^\S*\w\S*$")], ...] = tuple(
        _ABBREVIATIONS.split()
    )
    stopping: Literal["exact", "early"] = "early"
    source_prefix: str = Field(default="", max_length=1000)
    source_suffix: str = Field(default="", max_length=1000)
    first_token: str = Field(default="", max_length=1000)
    translates: bool | None = None
    split_sentences: bool = True
    copy_without_letters: bool = True
    quantize: Literal["int8"] | None = None
    shortlist: tuple[NonNegativeInt, ...] = Field(default=(), repr=False)
    placeholders: bool = True
    placeholder_patterns: tuple[_Pattern, ...] = Field(default=(), max_length=100)
    checks: bool = True
    min_confidence: float | None = Field(default=None, ge=0, le=1)

    @classmethod
    def stored(cls, values: Any, *, file: str | os.PathLike[str] | None = None) -> Self:
        """Settings as any release has written them."""
        return cls.checked(cls.completed(values), file=file)

    @staticmethod
    def completed(values: Any) -> Any:
        """The first release knew only the exact rule, and both gave any task translation's ways."""
        if not isinstance(values, dict):
            return values
        if "translates" not in values and is_another_task(values):
            values = _without_defaults_of(TranslationSettings(), values)
        return {"stopping": "exact", **values}

    @property
    def is_another_task(self) -> bool:
        return is_another_task(dict(self))

    def changed(self, **changes: Any) -> Self:
        """With another kind of task come its own defaults."""
        values = dict(self)
        if "beam_size" in changes and (self.n_best or 0) > changes["beam_size"]:
            values["n_best"] = None
        if is_another_task(values | changes) != self.is_another_task:
            usual = TranslationSettings(translates=not self.is_another_task)
            values = _without_defaults_of(usual, values)
        return self.checked(values | changes)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _defaults_suit_the_task(cls, values: Any) -> Any:
        if not (isinstance(values, dict) and is_another_task(values)):
            return values
        has_patterns = bool(values.get("placeholder_patterns"))
        return _OF_ANOTHER_TASK | {"placeholders": has_patterns} | values

    @pydantic.model_validator(mode="after")
    def _lengths_leave_room(self) -> Self:
        if self.max_length is not None and self.min_length > self.max_length:
            raise ValueError(
                f"min_length ({self.min_length}) cannot exceed max_length ({self.max_length})."
            )
        return self

    @pydantic.model_validator(mode="after")
    def _patterns_have_an_effect(self) -> Self:
        if self.placeholder_patterns and not self.placeholders:
            raise ValueError("placeholder_patterns need placeholders, which are switched off.")
        return self

    @pydantic.model_validator(mode="after")
    def _n_best_fits_the_beam(self) -> Self:
        if (self.n_best or 1) > self.beam_size:
            raise ValueError(f"n_best ({self.n_best}) cannot exceed beam_size ({self.beam_size}).")
        return self


def _without_defaults_of(usual: TranslationSettings, values: dict[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in values.items() if k not in _OF_ANOTHER_TASK or v != getattr(usual, k)}
