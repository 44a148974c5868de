"""What a run takes over from the translator that it fine-tunes."""

import contextlib
from pathlib import Path

from keras_transformer.common.errors import InputError
from keras_transformer.model import Transformer
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.training.config import DROPOUTS, ModelConfig, TrainingConfig
from keras_transformer.training.data.token_cache import MAX_LENGTH
from keras_transformer.training.recipes.sizing import sized_for_fine_tuning
from keras_transformer.training.state.run_folder import RunFolder
from keras_transformer.translator import Translator, storage

_OF_THE_TASK = ("source_prefix", "translates")


def from_trained(
    config: TrainingConfig, path: Path
) -> tuple[TrainingConfig, Tokenizer, Transformer]:
    """The configuration filled in from the translator at `path`, its tokenizer and its model."""
    trained, given = Translator.load(path), config.given()
    described = trained.model.architecture
    options = vars(described) | {"num_decoder_layers": described.depth("decoder")}
    # An activation without a name is no setting. The run keeps it in the model's configuration.
    architecture = {
        key: value
        for key, value in options.items()
        if key in ModelConfig.model_fields and not callable(value)
    }
    asked = {key: value for key, value in given.get("model", {}).items() if value is not None}
    dropouts = {key: asked.pop(key) for key in DROPOUTS if key in asked}
    for key, value in asked.items():
        implied = config.model.sizes() if key == "preset" else {key: value}
        for name in sorted(implied.keys() - {"dropout"}):
            if implied[name] != architecture.get(name):
                raise InputError(
                    f"'model.{key}' cannot be {value} when fine-tuning: in {path}, {name} is "
                    f"{architecture.get(name)}. Only the dropout rates can change."
                )
    _check_tokenizer_is_kept(config, path, trained.tokenizer)
    task = {k: v for k, v in given.get("translation", {}).items() if k in _OF_THE_TASK}
    settings = trained.settings.changed(**task)
    search = settings.model_dump(mode="json")
    if search["stopping"] == "exact":  # Older runs have it unasked, and it costs time and BLEU.
        del search["stopping"]
    config = config.overridden_by({"model": architecture | dropouts})
    config = config.with_defaults({"translation": search})
    if settings.is_another_task:  # Its sources are whole texts.
        longest = min(settings.max_tokens, MAX_LENGTH)
        config = config.with_defaults({"data": {"max_length": longest}})
    config = sized_for_fine_tuning(config, trained.model)
    model = Transformer.from_config(trained.model.get_config() | dropouts)
    model.set_weights(trained.model.get_weights())
    return config, trained.tokenizer, model


def inherited_licence(*models: Path | None) -> dict[str, str]:
    """As metadata, from the first of the `models` that has one: a run so far, or its parent."""
    for model in filter(None, models):
        with contextlib.suppress(InputError, KeyError):
            described = storage.read_description(storage.locate(model))
            return {"license": (described.get("metadata") or {})["license"]}
    return {}


def _check_tokenizer_is_kept(config: TrainingConfig, path: Path, tokenizer: Tokenizer) -> None:
    """Its settings may only repeat what is true of it, or what it was learnt with."""
    if "format_version" in config.model_fields_set and not config.tokenizer.path:
        return  # A stored configuration spells out every default, asked for or not.
    for key, value in config.given().get("tokenizer", {}).items():
        if value in (None, tokenizer.vocab_size):
            continue
        if value != RunFolder(path).completed(TrainingConfig()).given().get("tokenizer", {}).get(
            key
        ):
            raise InputError(f"Fine-tuning keeps the tokenizer of {path}: unset 'tokenizer.{key}'.")
