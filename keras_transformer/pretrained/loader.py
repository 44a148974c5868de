"""From a Hugging Face name or folder to a translator, in memory or as a run folder."""

import os
from pathlib import Path
from typing import Any

from keras_transformer.common.errors import InputError
from keras_transformer.common.files import new_folder
from keras_transformer.common.messages import listing
from keras_transformer.pretrained.bart import Bart
from keras_transformer.pretrained.card import licence_of
from keras_transformer.pretrained.download import Source
from keras_transformer.pretrained.family import Family
from keras_transformer.pretrained.fields import check_unread
from keras_transformer.pretrained.files import read_object
from keras_transformer.pretrained.generation import Generation
from keras_transformer.pretrained.m2m_100 import M2M100
from keras_transformer.pretrained.marian import Marian
from keras_transformer.pretrained.mbart import MBart
from keras_transformer.pretrained.network import build_model, check_tensors
from keras_transformer.pretrained.settings import completed, task_of
from keras_transformer.pretrained.t5 import MT5, T5
from keras_transformer.pretrained.tensors import read_tensors
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.translator import TranslationSettings, Translator

_FAMILIES: dict[str, type[Family]] = {
    **{"bart": Bart, "m2m_100": M2M100, "marian": Marian, "mbart": MBart},
    **{"t5": T5, "mt5": MT5},
}


def load(
    source: str | os.PathLike[str],
    *,
    source_lang: str | None = None,
    target_lang: str | None = None,
    source_prefix: str | None = None,
    **settings: Any,
) -> Translator:
    """A published T5, Marian, BART, mBART, M2M-100 or NLLB as a `Translator`, in memory.

    Args:
        source: A folder in the layout of Hugging Face transformers. Failing that, a string such
            as "google-t5/t5-small" is downloaded from the Hugging Face Hub.
        source_lang, target_lang: The languages of a text that names none.
        source_prefix: The words before each text, in place of those of a direction.
        **settings: Fields of `TranslationSettings`, which win over the model's own.

    Raises:
        InputError: `source` is not a whole model that we can express, or it lacks those languages.
    """
    # Whatever can be refused is refused before the weights are downloaded.
    TranslationSettings.checked(settings)
    files, asked = Source(source), (source_lang, target_lang)
    family = _read_family(files.with_files())
    folder = files.with_files(*family.TOKENIZER_FILES)
    reading = family.reading(folder, asked)
    task, metadata = task_of(family, reading, asked, source_prefix)
    if licence := licence_of(folder, reading.licence):
        metadata["license"] = licence

    tensors = check_tensors(read_tensors(files.with_weights()), family)
    model = build_model(family, tensors, reading.source, reading.target)
    tokenizer = Tokenizer(reading.source.vocabulary, reading.target.vocabulary)
    own = completed(task | settings, family, reading, model, tokenizer)
    translator = Translator(model, tokenizer, **own)
    translator.metadata = metadata
    return translator


def import_model(
    source: str | os.PathLike[str], out: str | os.PathLike[str], **options: Any
) -> Translator:
    """As `load`, whose `options` it takes, and saves the result as a run folder.

    `out` must be empty or not exist yet, and is written whole or not at all.
    """
    with new_folder(Path(out)) as run:
        translator = load(source, **options)
        translator.save(run)
    return translator


def _read_family(folder: Path) -> Family:
    values = read_object(path := folder / "config.json")
    if (kind := str(values.get("model_type"))) not in _FAMILIES:
        raise InputError(
            f"{path} has model_type {kind!r}. Only {listing(_FAMILIES)} can be imported."
        )
    family = _FAMILIES[kind]
    check_unread(path, values, family.model_fields, family.FIXED)
    generation = read_object(path := folder / "generation_config.json", required=False)
    check_unread(path, generation, family.model_fields, {})
    values |= {k: generation[k] for k in Generation.model_fields if generation.get(k) is not None}
    given = {key: value for key, value in values.items() if value is not None}
    return family.checked(given, file=f"The model in {folder} cannot be imported")
