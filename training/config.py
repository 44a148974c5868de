"""The typed settings of a training run. docs/training.md describes each key."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import Field, PositiveFloat, PositiveInt

from keras_transformer.architecture import Options, Rate
from keras_transformer.common.activations import get_activation
from keras_transformer.common.settings import Settings
from keras_transformer.corpus import Corpus, PairLimits
from keras_transformer.model import PRESETS
from keras_transformer.training.data.tfds import TfdsCorpus
from keras_transformer.training.data.token_cache import MAX_LENGTH
from keras_transformer.translator import TranslationSettings

DROPOUTS = ("dropout", "attention_dropout", "ffn_dropout")  # They leave the network as it is.

FileName = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]


def _kind(corpus: Any) -> str:
    is_tfds = "tfds" in corpus if isinstance(corpus, dict) else isinstance(corpus, TfdsCorpus)
    return "<tfds>" if is_tfds else "<files>"


Corpora = Annotated[
    list[
        Annotated[
            Annotated[Corpus, pydantic.Tag("<files>")]
            | Annotated[TfdsCorpus, pydantic.Tag("<tfds>")],
            pydantic.Discriminator(_kind),
        ]
    ],
    pydantic.BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
]


class Download(Settings):
    name: FileName
    url: str = Field(pattern=r"^https?://.*/$")
    sha256: dict[FileName, Annotated[str, Field(pattern="^[0-9a-f]{64}$")]]


class DataConfig(Settings):
    train: Corpora = Field(default_factory=list)
    valid: Corpora = Field(default_factory=list)
    source_lang: str | None = None
    target_lang: str | None = None
    new_languages: bool = False
    dir: Path | None = None
    download: Download | None = None
    limits: PairLimits = PairLimits()
    max_length: int = Field(default=256, ge=4, le=MAX_LENGTH)
    held_out: PositiveInt = 1000


class TokenizerConfig(Settings):
    vocab_size: PositiveInt = 37_000
    model_type: Literal["bpe", "unigram"] = "bpe"
    path: Path | None = None


class ModelConfig(Settings, Options):  # type: ignore[misc]  # Frozen too, by its settings.
    """`Transformer`'s arguments. The five sizes default to the preset's."""

    preset: Literal["tiny", "base", "big"] = "base"
    num_layers: PositiveInt | None = None
    d_model: int | None = Field(default=None, ge=2)
    num_heads: PositiveInt | None = None
    d_ff: PositiveInt | None = None
    dropout: Rate | None = None
    activation: str = "relu"
    pretrained_embeddings: Path | None = None

    @pydantic.field_validator("activation")
    @classmethod
    def _is_known_to_keras(cls, name: str) -> str:
        try:
            get_activation(name)
        except (ValueError, TypeError):
            raise ValueError("Keras has no activation of that name") from None
        return name

    def sizes(self) -> dict[str, Any]:
        preset = PRESETS[self.preset]
        return {k: v if getattr(self, k) is None else getattr(self, k) for k, v in preset.items()}


class FitConfig(Settings):
    max_steps: PositiveInt = 100_000
    max_epochs: PositiveInt | None = None
    tokens_per_update: PositiveInt = 25_000
    tokens_per_pass: PositiveInt = 4096
    lora_rank: PositiveInt | None = None
    optimizer: Literal["adam", "muon"] = "adam"
    weight_decay: PositiveFloat | None = None
    warmup_steps: PositiveInt = 4000
    peak_rate: PositiveFloat | None = None
    cooldown_after: int | None = Field(default=None, ge=0)
    subword_dropout: Rate = 0.0
    label_smoothing: Rate = 0.1
    consistency: float = Field(default=0.0, ge=0)
    consistency_after: int = Field(default=0, ge=0)
    clip_norm: PositiveFloat | None = None
    precision: Literal["float32", "mixed_float16", "mixed_bfloat16"] = "float32"
    xla: bool = False
    moving_average: Rate | None = None
    average_last: int | None = Field(default=None, ge=2)
    validate_every: PositiveInt | None = None
    patience: PositiveInt | None = None
    bleu_tokenizer: str | None = None
    checkpoint_every: PositiveInt | None = None
    keep_checkpoints: int = Field(default=3, ge=2)


@dataclasses.dataclass(frozen=True)
class _Origin:
    """A recipe, and what it has set by dotted key. Equal settings are equal whoever chose them."""

    recipe: str | None = dataclasses.field(default=None, compare=False)
    values: dict[str, Any] = dataclasses.field(default_factory=dict, compare=False)


class TrainingConfig(Settings):
    """What `train` takes. `load_config` makes one from a recipe, a YAML file or a dictionary.

    With `size_to_corpus`, what is not set follows the corpus' size. Without, it is the paper's.
    """

    format_version: Literal[1] = 1
    size_to_corpus: bool = True
    seed: int = Field(default=0, ge=0, lt=2**31)
    init_from: Path | None = None
    data: DataConfig = DataConfig()
    tokenizer: TokenizerConfig = TokenizerConfig()
    model: ModelConfig = ModelConfig()
    training: FitConfig = FitConfig()
    translation: TranslationSettings = TranslationSettings()

    _origin: _Origin = _Origin()

    def overridden_by(self, values: dict[str, Any]) -> Self:
        config = self.checked(merged(self.given(), values))
        return config.credited_to(self.recipe, self.inherited() - flat(values).keys())

    def with_defaults(self, values: dict[str, Any]) -> Self:
        """With those values in the places that were left unset."""
        config = self.checked(merged(values, self.given()))
        return config.credited_to(self.recipe, self.inherited())

    def without(self, keys: Iterable[str]) -> Self:
        """With those keys unset. Each is `section.name`."""
        values = self.given()
        for section, name in (key.split(".") for key in keys):
            del values[section][name]
        return self.checked(values).credited_to(self.recipe, self.inherited())

    def credited_to(self, recipe: str | None, keys: set[str]) -> Self:
        """With a record that the values of those dotted keys are the recipe's."""
        config = self.model_copy()
        config._origin = _Origin(recipe, {k: v for k, v in flat(self.given()).items() if k in keys})
        return config

    @property
    def recipe(self) -> str | None:
        return self._origin.recipe

    def inherited(self) -> set[str]:
        """The dotted keys whose values are the recipe's, and not the user's."""
        given = flat(self.given())
        return {k for k, value in self._origin.values.items() if k in given and given[k] == value}

    def given(self) -> dict[str, Any]:
        """The values that were set, as plain data."""
        return self.model_dump(mode="json", exclude_unset=True)


def merged(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """Key by key, except that one corpus replaces another whole."""
    result = dict(base)
    for key, value in over.items():
        both_nest = isinstance(value, dict) and isinstance(result.get(key), dict)
        merge = both_nest and key not in ("train", "valid")
        result[key] = merged(result[key], value) if merge else value
    return result


def flat(values: dict[str, Any]) -> dict[str, Any]:
    """By dotted key."""
    result: dict[str, Any] = {}
    for key, value in values.items():
        inner = flat(value) if isinstance(value, dict) else None
        result |= {key: value} if inner is None else {f"{key}.{k}": v for k, v in inner.items()}
    return result
