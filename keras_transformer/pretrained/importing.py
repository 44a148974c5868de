"""From a Hugging Face name or folder to a run folder."""

import os
from pathlib import Path

from keras_transformer.common.files import new_folder
from keras_transformer.inference import TranslationSettings
from keras_transformer.pretrained.config import read_config, read_tokenizer_config
from keras_transformer.pretrained.download import locate
from keras_transformer.pretrained.network import build_model, check_tensors
from keras_transformer.pretrained.numbering import read_side
from keras_transformer.pretrained.tensors import read_tensors
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.translator import Translator


def import_marian(source: str | os.PathLike[str], out: str | os.PathLike[str]) -> Translator:
    """Converts a Marian model, and saves it as a run folder, whole or not at all.

    Args:
        source: A folder in the layout of Hugging Face transformers. Failing that, a string such
            as "Helsinki-NLP/opus-mt-en-de" is downloaded from the Hugging Face Hub.
        out: A folder that is empty or does not exist yet.

    Raises:
        InputError: `out` is taken, or `source` is not a whole Marian model that we can express.
    """
    with new_folder(Path(out)) as folder:
        translator = _convert(locate(source))
        translator.save(folder)
    return translator


def _convert(folder: Path) -> Translator:
    config, tokenizer_config = read_config(folder), read_tokenizer_config(folder)
    tensors = check_tensors(read_tensors(folder), config)
    source = read_side(folder, "source", config, tokenizer_config)
    target = read_side(folder, "target", config, tokenizer_config)
    defaults = TranslationSettings.checked({})
    translator = Translator(
        build_model(config, tensors, source, target),
        Tokenizer(source.vocabulary, target.vocabulary),
        beam_size=config.num_beams or defaults.beam_size,
        # One position is the end token's.
        max_tokens=min(config.max_position_embeddings - 1, defaults.max_tokens),
    )
    languages = {"source_lang", "target_lang"}
    translator.metadata = tokenizer_config.model_dump(include=languages, exclude_none=True)
    return translator
