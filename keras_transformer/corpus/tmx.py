"""Pairs from the units of a TMX file: which of their languages is which side."""

import logging
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import listing, notify
from keras_transformer.common.text_files import TextFile
from keras_transformer.corpus.columns import Choice
from keras_transformer.corpus.language_labels import matching_language, subtags
from keras_transformer.corpus.records import DatedRecord, Record
from keras_transformer.formats.lines import take_sample
from keras_transformer.formats.tmx import Tmx

_SAMPLE_UNITS = 1000
_HOW_TO_CHOOSE = "Choose with --source-lang and --target-lang."


def read_tmx(file: TextFile, choice: Choice) -> Iterator[Record]:
    name, memory = str(file.path), Tmx(file)
    units = memory.units()
    if (first := next(units, None)) is None:
        return
    units = (unit for unit in chain([first], units) if unit.segments)
    sample = take_sample(units, _SAMPLE_UNITS, lambda unit: len(repr(unit)))
    if not sample:
        raise InputError(f"{name} holds no pairs: none of its units has a <seg>.")
    present = list(dict.fromkeys(tag for unit in sample for tag in unit.languages))
    if not any(present):
        raise InputError(f"{name} names no languages: each <tuv> needs an xml:lang.")
    # A column may name one of its languages. Any other is meant for a table beside it.
    source_lang, target_lang = (
        language or (str(column) if matching_language(str(column), present) else None)
        for language, column in zip(choice.languages, choice.columns, strict=True)
    )
    wanted = [source_lang, target_lang]
    if source_lang is None or target_lang is None:
        source_lang, target_lang = _complete(wanted, memory.source_language, present, name)
        notify(
            f"{name}: reading {listing([source_lang])} to {listing([target_lang])}.", logging.INFO
        )

    @lru_cache(maxsize=256)
    def positions(languages: tuple[str, ...]) -> list[list[int]] | None:
        sources, targets = (matching_language(tag, languages) for tag in (source_lang, target_lang))
        tags = {subtags(languages[index]) for index in sources + targets}
        return None if len(tags) > 2 or (sources and sources == targets) else [sources, targets]

    choice.labels[:] = source_lang, target_lang
    any_pair = False
    for unit in chain(sample, units):
        if not (found := positions(tuple(unit.languages))):
            raise InputError(
                f"{name}, line {unit.line}: it is not clear which of {listing(unit.languages)} "
                "to read. Give full tags to --source-lang and --target-lang."
            )
        any_pair = any_pair or all(found)
        # A unit may offer several translations into one language: the first is taken.
        source, target = (unit.segments[at[0]] if at else "" for at in found)
        if source or target:
            record = DatedRecord(source, target, unit.line)
            record.date = max(unit.dates, default="")
            yield record
    if not any_pair:
        raise InputError(
            f"{name} has no unit with both {listing([source_lang])} and {listing([target_lang])}: "
            f"it has {listing(present)}. {_HOW_TO_CHOOSE}"
        )


def _complete(
    wanted: list[str | None], declared_source: str | None, present: list[str], name: str
) -> tuple[str, str]:
    """Both languages, given one of them or the source that the header declares."""
    source, target = wanted
    known = source or target or declared_source or ""
    taken = {subtags(present[index]) for index in matching_language(known, present)}
    others = {subtags(tag): tag for tag in present if subtags(tag) not in taken}
    # Regions of one language count as one, unless they are all that the file has.
    foreign = {tag[0] for tag in others} - {subtags(known)[0]}
    if taken and len(others) == 1:
        (other,) = others.values()
    elif taken and len(foreign) == 1:
        (other,) = foreign
    elif len(present) == 1:
        raise InputError(f"{name} has only the language {listing(present)}, so it holds no pairs.")
    else:
        raise InputError(
            f"{name} has the languages {listing(present)}, and it is not clear which is the "
            f"source and which the target. {_HOW_TO_CHOOSE}"
        )
    return (other, known) if target else (known, other)
