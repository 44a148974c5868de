"""Pairs from TMX, the format in which translation tools exchange their memories."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import listing, notify
from keras_transformer.corpus.decoding import codec_name
from keras_transformer.corpus.file import TextFile
from keras_transformer.corpus.languages import matching_language, subtags
from keras_transformer.corpus.records import Record
from keras_transformer.corpus.tmx_parser import TmxParser

_SAMPLE_UNITS = 1000
_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")
_HOW_TO_CHOOSE = "Choose with --source-lang and --target-lang."


def read_tmx(file: TextFile, source_lang: str | None, target_lang: str | None) -> Iterator[Record]:
    name = str(file.path)
    declared = _DECLARED_ENCODING.match(next(file.byte_blocks(), b""))
    if declared and not file.encoding and not declared[1].lower().startswith(b"utf"):
        try:
            file = replace(file, encoding=codec_name(declared[1].decode()))
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    parser = TmxParser(name)
    units = parser.units(file.blocks())
    sample = list(islice(units, _SAMPLE_UNITS))
    if not sample:
        return
    present = list(dict.fromkeys(tag for unit in sample for tag in unit.languages))
    wanted = [source_lang, target_lang]
    if source_lang is None or target_lang is None:
        source_lang, target_lang = _complete(wanted, parser.source_language, present, name)
        notify(
            f"{name}: reading {listing([source_lang])} to {listing([target_lang])}.", logging.INFO
        )

    @lru_cache(maxsize=256)
    def positions(languages: tuple[str, ...]) -> list[list[int]]:
        return [matching_language(tag, languages) for tag in (source_lang, target_lang)]

    any_pair = False
    for unit in chain(sample, units):
        sources, targets = positions(unit.languages)
        if len({subtags(unit.languages[i]) for i in sources + targets}) > 2 or (
            sources and sources == targets
        ):
            raise InputError(
                f"{name}, line {unit.line}: it is not clear which of {listing(unit.languages)} "
                "to read. Give full tags to --source-lang and --target-lang."
            )
        any_pair = any_pair or bool(sources and targets)
        # A unit may offer several translations into one language: the first is taken.
        source, target = (unit.segments[found[0]] if found else "" for found in (sources, targets))
        if source or target:
            yield Record(source, target, unit.line)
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
    else:
        raise InputError(
            f"{name} has the languages {listing(present)}, and it is not clear which is the "
            f"source and which the target. {_HOW_TO_CHOOSE}"
        )
    return (other, known) if target else (known, other)
