"""Pairs from TMX, the format in which translation tools exchange their memories."""

import logging
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from keras_transformer.common.charsets import codec_name
from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import listing, notify
from keras_transformer.common.text_files import TextFile
from keras_transformer.corpus.columns import Choice
from keras_transformer.corpus.language_labels import matching_language, subtags
from keras_transformer.corpus.records import Record, take_sample, tidy
from keras_transformer.corpus.xml_controls import without_controls
from keras_transformer.corpus.xml_elements import Element, ElementReader

_SAMPLE_UNITS = 1000
_MAX_UNIT_SEGMENTS = 1000
_LONGEST_LANGUAGE = 100
_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["'](?!(?i:utf))([\w.-]+)""")
# These hold the formatting codes of the original document, not its text.
_CODE_ELEMENTS = {"bpt", "ept", "it", "ph", "ut"}
_BREAK_CODE = re.compile(r"<br\b|\\(line|tab|par)\b", re.IGNORECASE)
_HOW_TO_CHOOSE = "Choose with --source-lang and --target-lang."


class _Unit(NamedTuple):
    line: int
    languages: tuple[str, ...]
    segments: list[Element]


def read_tmx(file: TextFile, choice: Choice) -> Iterator[Record]:
    name = str(file.path)
    header: dict[str, str] = {}
    units = _read_units(_as_declared(file), header)
    sample = take_sample(units, _SAMPLE_UNITS, lambda unit: len(repr(unit)))
    if not sample:
        return
    present = list(dict.fromkeys(tag for unit in sample for tag in unit.languages))
    if not any(present):
        raise InputError(f"{name} names no languages: each <tuv> needs an xml:lang.")
    # A TMX file's columns are its languages.
    source_lang, target_lang = (
        language or (None if column is None else str(column))
        for language, column in zip(choice.languages, choice.columns, strict=True)
    )
    wanted = [source_lang, target_lang]
    if source_lang is None or target_lang is None:
        source_lang, target_lang = _complete(wanted, header.get("srclang"), present, name)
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
        source, target = (_text(unit.segments[at[0]]) if at else "" for at in (sources, targets))
        if source or target:
            yield Record(source, target, unit.line)
    if not any_pair:
        raise InputError(
            f"{name} has no unit with both {listing([source_lang])} and {listing([target_lang])}: "
            f"it has {listing(present)}. {_HOW_TO_CHOOSE}"
        )


def _as_declared(file: TextFile) -> TextFile:
    declared = _DECLARED_ENCODING.match(next(file.byte_blocks(), b""))
    if not declared or file.encoding or file.is_unicode():
        return file
    try:
        return TextFile(file.path, codec_name(declared[1].decode()))
    except InputError as error:
        raise InputError(f"{file.path}: {error}") from None


def _read_units(file: TextFile, header: dict[str, str]) -> Iterator[_Unit]:
    """Fills in `header` on the way."""
    name = str(file.path)
    reader = ElementReader(name, "tmx", ("header", "tu"))
    any_unit = any_segment = False
    for element in reader.read(without_controls(file.blocks(), name)):
        if element.tag == "header":
            header.update(srclang=element.attributes.get("srclang", ""))
            continue
        languages, segments = [], []
        for variant in element.children("tuv"):
            for segment in variant.children("seg"):
                # TMX 1.1 calls it "lang".
                language = variant.attributes.get("xml:lang") or variant.attributes.get("lang", "")
                languages.append(language[:_LONGEST_LANGUAGE])
                segments.append(segment)
        if len(segments) > _MAX_UNIT_SEGMENTS:
            raise InputError(
                f"{name}, line {element.line}: "
                f"a unit is past the limit of {_MAX_UNIT_SEGMENTS:,} segments."
            )
        any_unit = True
        if segments:
            any_segment = True
            yield _Unit(element.line, tuple(languages), segments)
    if any_unit and not any_segment:
        raise InputError(f"{name} holds no pairs: none of its units has a <seg> within a <tuv>.")


def _text(segment: Element) -> str:
    text = "".join(_pieces(segment))
    has_markup = any(isinstance(part, Element) for part in segment.content)
    if has_markup or re.search(r"\n[ \t]", text):
        text = re.sub(r"[ \t\n]+", " ", text)
    return tidy(text)


def _pieces(element: Element, is_code: bool = False) -> Iterator[str]:
    for part in element.content:
        if isinstance(part, Element):
            yield from _pieces(part, is_code or part.tag in _CODE_ELEMENTS)
        elif not is_code:
            yield part
        elif _BREAK_CODE.search(part):
            yield " "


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
