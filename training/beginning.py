"""What a new run starts from: fresh weights and a vocabulary, or a trained translator."""

import itertools
import logging
from pathlib import Path
from typing import Any

import numpy as np

from keras_transformer.common.errors import InputError
from keras_transformer.model import Transformer
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.training.config import ModelConfig, TrainingConfig
from keras_transformer.training.data.corpora import TrainingData
from keras_transformer.training.recipes.sizing import sized
from keras_transformer.translator import Translator, storage

logger = logging.getLogger(__name__)

_DROPOUTS = ("dropout", "attention_dropout", "ffn_dropout")


def with_inherited_languages(config: TrainingConfig) -> TrainingConfig:
    """A fine-tuned model's languages choose among a corpus', unless the user has chosen."""
    if not config.init_from:
        return config
    metadata = storage.read_description(storage.locate(config.init_from)).get("metadata") or {}
    return config.with_defaults(
        {"data": {k: metadata.get(k) for k in ("source_lang", "target_lang")}}
    )


def begin(
    config: TrainingConfig, data: TrainingData, tokenizer: Tokenizer | None = None
) -> tuple[TrainingConfig, Tokenizer, Transformer]:
    """The resolved configuration, the tokenizer, and the model with its first weights."""
    if config.init_from:
        return _from_trained(sized(config, data.size), Translator.load(config.init_from))
    characters = {c for pair in itertools.islice(data, 10_000) for c in "".join(pair)}
    config = sized(config, data.size, len(characters))
    resolved = config.model.sizes()
    if config.model.learned_positions and config.model.max_length is None:
        resolved["max_length"] = config.data.max_length + 1
    config = config.overridden_by({"model": resolved})
    tokenizer = tokenizer or _tokenizer(config, data)

    arguments = config.model.model_dump(exclude={"preset"})
    if path := arguments["pretrained_embeddings"]:
        arguments["pretrained_embeddings"] = _read_matrix(path)
    if tokenizer.source is not tokenizer.target:
        arguments["target_vocab_size"] = tokenizer.target_vocab_size
    try:
        return config, tokenizer, Transformer(tokenizer.vocab_size, **arguments)
    except ValueError as error:
        raise InputError(f"Wrong settings in 'model': {error}") from error


def _tokenizer(config: TrainingConfig, data: TrainingData) -> Tokenizer:
    if config.tokenizer.path:
        return Tokenizer.load(config.tokenizer.path)
    texts = (text for pair in data for text in pair)
    tokenizer = Tokenizer.train(
        texts, config.tokenizer.vocab_size, model_type=config.tokenizer.model_type
    )
    logger.info(f"Learnt a vocabulary of {tokenizer.vocab_size:,} pieces.")
    return tokenizer


def _read_matrix(path: Path) -> np.ndarray:
    try:
        return np.asarray(np.load(path, allow_pickle=False), np.float32)
    except (ValueError, TypeError, EOFError) as error:
        raise InputError(f"{path} is not a .npy file of numbers.") from error


def _from_trained(
    config: TrainingConfig, trained: Translator
) -> tuple[TrainingConfig, Tokenizer, Transformer]:
    keras_config = trained.model.get_config()
    architecture: dict[str, Any] = {
        k: v for k, v in keras_config.items() if k in ModelConfig.model_fields
    }
    given = config.given()
    for key, value in given.get("model", {}).items():
        if key not in (*_DROPOUTS, "preset") and value not in (None, architecture.get(key)):
            raise InputError(
                f"'model.{key}' cannot be {value} when fine-tuning: in {config.init_from} it is "
                f"{architecture.get(key)}. Only the dropout rates can change."
            )
    if config.tokenizer.path:
        raise InputError(
            f"Fine-tuning keeps the tokenizer of {config.init_from}: unset 'tokenizer.path'."
        )
    dropouts = {k: v for k, v in given.get("model", {}).items() if k in _DROPOUTS and v is not None}
    config = config.overridden_by({"model": architecture | dropouts}).with_defaults(
        {"translation": trained.settings.model_dump(mode="json")}
    )
    model = Transformer.from_config(keras_config | dropouts)
    model.set_weights(trained.model.get_weights())
    return config, trained.tokenizer, model
