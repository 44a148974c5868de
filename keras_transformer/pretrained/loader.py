"""From a Hugging Face name or folder to a run folder."""

import os
from pathlib import Path

from keras_transformer.common.errors import InputError
from keras_transformer.common.files import new_folder
from keras_transformer.common.messages import listing
from keras_transformer.pretrained.download import Source
from keras_transformer.pretrained.family import Family, Generation
from keras_transformer.pretrained.files import read_object
from keras_transformer.pretrained.marian import Marian
from keras_transformer.pretrained.network import build_model, check_tensors
from keras_transformer.pretrained.t5 import MT5, T5
from keras_transformer.pretrained.tasks import choose_task
from keras_transformer.pretrained.tensors import read_tensors
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.translator import Translator

_FAMILIES: dict[str, type[Family]] = {"marian": Marian, "t5": T5, "mt5": MT5}


def import_model(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    source_lang: str | None = None,
    target_lang: str | None = None,
    source_prefix: str | None = None,
    split_sentences: bool = True,
) -> Translator:
    """Converts a T5 or a Marian model, and saves it as a run folder, whole or not at all.

    Args:
        source: A folder in the layout of Hugging Face transformers. Failing that, a string such
            as "google-t5/t5-small" is downloaded from the Hugging Face Hub.
        out: A folder that is empty or does not exist yet.
        source_lang, target_lang: Choose among the model's directions.
        source_prefix: The words before each sentence, in place of those of a direction.
        split_sentences: False for a task that reads a whole text, such as "summarize: ".

    Raises:
        InputError: `out` is taken, `source` is not a whole model that we can express, or it lacks
            those languages.
    """
    with new_folder(Path(out)) as run:
        # Whatever can be refused is refused before the weights are downloaded.
        files = Source(source)
        family = _read_family(files.with_files())
        folder = files.with_files(*family.TOKENIZER_FILES)
        sides = family.sides(folder)
        known = family.directions(folder, sides[0])
        cue, metadata = choose_task(known, source_lang, target_lang, source_prefix)
        translator = Translator(
            build_model(family, check_tensors(read_tensors(files.with_weights()), family), *sides),
            Tokenizer(*(side.vocabulary for side in sides)),
            **family.translation_settings(),
            **({"beam_size": family.num_beams} if family.num_beams else {}),
            **cue,
            **({} if split_sentences else {"split_sentences": False}),
        )
        translator.metadata = metadata
        translator.save(run)
    return translator


def _read_family(folder: Path) -> Family:
    values = read_object(folder / "config.json")
    if (kind := str(values.get("model_type"))) not in _FAMILIES:
        raise InputError(
            f"{folder / 'config.json'} has model_type {kind!r}. Only {listing(_FAMILIES)} can be "
            "imported."
        )
    generation = read_object(folder / "generation_config.json", required=False)
    values |= {k: generation[k] for k in Generation.model_fields if generation.get(k) is not None}
    given = {key: value for key, value in values.items() if value is not None}
    return _FAMILIES[kind].checked(given, file=f"The model in {folder} cannot be imported")
