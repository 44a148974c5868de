"""Chooses among the directions that a model translates in."""

import logging
from typing import NamedTuple

from keras_transformer.common.errors import InputError
from keras_transformer.common.languages import language_code
from keras_transformer.common.messages import listing

logger = logging.getLogger(__name__)


class Task(NamedTuple):
    """A direction, and the words that ask the model for it. None is any language, or unknown."""

    source_lang: str | None
    target_lang: str | None
    prefix: str = ""


def choose_task(
    known: list[Task], source_lang: str | None, target_lang: str | None, prefix: str | None
) -> Task:
    """With a prefix of the user's own, the languages are only recorded."""
    if prefix is not None:
        return Task(source_lang, target_lang, prefix)
    if not known:
        logger.warning(
            "The model does not say what it translates. If it expects words before each sentence, "
            "import it with --source-prefix."
        )
        return Task(source_lang, target_lang)

    fitting = [
        task
        for task in known
        if _fits(source_lang, task.source_lang) and _fits(target_lang, task.target_lang)
    ]
    if target_lang is None:  # A model that needs no prefix is then taken as it is.
        fitting = [task for task in fitting if not task.prefix] or fitting
    elif any(task.prefix for task in known):
        fitting = [task for task in fitting if task.prefix]
        # Between zh and zh_Hant, which are one language, the spelling decides.
        fitting = [task for task in fitting if task.target_lang == target_lang] or fitting
    if len(fitting) == 1:
        [task] = fitting
        return Task(task.source_lang or source_lang, task.target_lang or target_lang, task.prefix)
    asked = f"{source_lang or 'any language'} into {target_lang or 'any language'}"
    directions = listing(f"{t.source_lang or 'any'} into {t.target_lang}" for t in fitting or known)
    raise InputError(
        ("" if fitting else f"The model does not translate {asked}. ")
        + f"Choose among {directions} with --source-lang and --target-lang, or give the words "
        "that ask for another task with --source-prefix."
    )


def _fits(asked: str | None, offered: str | None) -> bool:
    if asked is None or offered is None:
        return True
    return (language_code(asked) or asked.lower()) == (language_code(offered) or offered.lower())
