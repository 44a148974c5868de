"""What a new run starts from: fresh weights and a vocabulary, or a trained translator."""

import itertools
import logging
from pathlib import Path

import numpy as np

from keras_transformer.common.errors import InputError
from keras_transformer.model import Transformer
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.training.config import TrainingConfig
from keras_transformer.training.data.corpora import TrainingData
from keras_transformer.training.fine_tuning import from_trained
from keras_transformer.training.recipes.sizing import sized

logger = logging.getLogger(__name__)


def begin(
    config: TrainingConfig, data: TrainingData, tokenizer: Tokenizer | None = None
) -> tuple[TrainingConfig, Tokenizer, Transformer]:
    """The resolved configuration, the tokenizer, and the model with its first weights."""
    if config.init_from:
        return from_trained(config, config.init_from)
    if config.training.lora_rank:
        raise InputError("'training.lora_rank' adapts a trained model: `train --from MODEL`.")
    characters = {c for pair in itertools.islice(data, 10_000) for c in "".join(pair)}
    config = sized(config, data.size, len(characters))
    # Where sources without letters are the task itself, as sums or dates are, none is copied.
    if 2 * sum(not any(map(str.isalpha, source)) for source, _ in data.valid) > len(data.valid):
        config = config.with_defaults({"translation": {"copy_without_letters": False}})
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
