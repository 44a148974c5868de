"""The settings that make a translator treat a published model as it was trained to be treated."""

from typing import Any

import numpy as np

from keras_transformer.common.directions import asks_for_translation, is_another_task
from keras_transformer.common.errors import InputError
from keras_transformer.common.languages import Languages, language_code
from keras_transformer.model import Transformer
from keras_transformer.pretrained.family import Family, Reading
from keras_transformer.pretrained.tasks import choose_task
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.translator import TranslationSettings

_SAMPLE = "The council met on Monday. It agreed to build a new bridge over the river next year."


def task_of(
    family: Family, reading: Reading, asked: Languages, prefix: str | None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings that frame each text, and the metadata. It needs no weights."""
    has_language_tokens = any(group.first_token for group in reading.directions)
    if prefix is not None and (has_language_tokens or "source_suffix" in reading.frame):
        raise InputError(
            "This model is told its languages by tokens of its own, and takes no source prefix. "
            "Give --source-lang and --target-lang, or in Python `source_lang` and `target_lang`."
        )
    if not family.MAY_TRANSLATE:
        prefix = reading.frame.get("source_prefix", "") + (prefix or "")
    source, target = (given or own for given, own in zip(asked, reading.languages, strict=True))
    cue, metadata = choose_task(reading.directions, source, target, prefix)
    settings: dict[str, Any] = reading.frame | {key: value for key, value in cue.items() if value}
    if not family.MAY_TRANSLATE:
        codes = {language_code(name or "") for name in asked}
        settings["translates"] = len(codes - {None}) == 2
    elif prefix is not None and not target and _names_another_task(prefix, reading):
        settings["translates"] = False
    if family.forced_bos_token_id is not None:
        if (forced := reading.target.piece(family.forced_bos_token_id)) is None:
            raise InputError(
                f"forced_bos_token_id is {family.forced_bos_token_id}, which is no special token."
            )
        if not has_language_tokens:
            settings["first_token"] = forced
    return settings, metadata


def _names_another_task(prefix: str, reading: Reading) -> bool:
    """With a blank one, a model that must be asked takes each text's own instruction."""
    if prefix.strip():
        return not asks_for_translation(prefix)
    return bool(reading.directions) and all(group.source_prefix for group in reading.directions)


def completed(
    task: dict[str, Any], family: Family, reading: Reading, model: Transformer, tokenizer: Tokenizer
) -> dict[str, Any]:
    """`task`, with the search and the limits that the model's files ask for."""
    opening = reading.frame.get("source_prefix")
    if opening and "first_token" not in task and _writes_first(opening, model, tokenizer):
        task = task | {"first_token": opening}
    firsts = [task.get("first_token"), *(group.first_token for group in reading.directions)]
    search = family.search_settings(has_first_token=any(firsts))
    # Lengths that the user sets move the model's own, if they would contradict them.
    if task.get("max_length") and "min_length" in search:
        search["min_length"] = min(search["min_length"], task["max_length"])
    if "max_length" in search:
        search["max_length"] = max(search["max_length"], task.get("min_length", 0))
    around = " ".join(task.get(name, "") for name in ("source_prefix", "source_suffix"))
    room = family.positions - 1 - len(tokenizer.source.encode_prefix(around))  # Less the end.
    if is_another_task(task):
        # Theirs divides by length^α, which grows a little faster than the paper's penalty.
        penalty = min(max(family.length_penalty, 0), 10)
        return {"max_tokens": room, "length_penalty": penalty} | search | task
    usual = TranslationSettings().max_tokens
    # A long sentence is cut into parts whose translations fit, with room to grow by half.
    fitting = max(search.get("max_length", 2 * usual) * 2 // 3, usual // 2)
    return {"max_tokens": min(room, usual, fitting)} | family.translation_settings() | search | task


def _writes_first(piece: str, model: Transformer, tokenizer: Tokenizer) -> bool:
    """Some BARTs open their output with "<s>" unforced, and others never do. No file says which."""
    opening = tokenizer.source.encode_prefix(piece)
    words = tokenizer.encode(_SAMPLE)[: model.architecture.most_positions - 1 - len(opening)]
    source = np.array([[*opening, *words, tokenizer.source.end_id]])
    logits = model({"source": source, "target": np.array([[tokenizer.start_id]])})
    return [np.argmax(logits)] == tokenizer.target.encode_prefix(piece)
