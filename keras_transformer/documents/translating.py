"""Translates a document of any format, which its extension names."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from keras_transformer.common.errors import InputError
from keras_transformer.common.files import open_packed, replacing
from keras_transformer.common.languages import Languages, check_direction
from keras_transformer.common.progress import Progress
from keras_transformer.common.text_files import TextFile
from keras_transformer.documents.overwriting import check_replaceable, check_unchanged, content_of
from keras_transformer.formats.document import Document, Entry, Untranslatable
from keras_transformer.formats.json_strings import JsonStrings
from keras_transformer.formats.po import Po
from keras_transformer.formats.subtitles import Subtitles
from keras_transformer.formats.xliff_targets import XliffDocument

# From texts, and whether they are markup, each one's translation and status.
Translate: TypeAlias = Callable[[list[str], bool], list[tuple[str, str]]]

_BILINGUAL: dict[str, type[Po | XliffDocument]] = {
    ".po": Po,
    ".pot": Po,
    ".xlf": XliffDocument,
    ".xliff": XliffDocument,
}
_MONOLINGUAL: dict[str, type[Subtitles | JsonStrings]] = {
    ".srt": Subtitles,
    ".vtt": Subtitles,
    ".json": JsonStrings,
}
_ENTRIES_AT_ONCE = 1000
_REASONS = {
    "too_long": "it is too long",
    "unfinished": "the length limit ended its translation",
    "unmet": "a term, a placeholder or a tag found no place",
    "bad_glossary": "too many terms apply to it",
}


class Report(NamedTuple):
    """Attributes:
    translated: How many entries were translated.
    left: The place of each one that could not be, and the reason.
    """

    translated: int
    left: list[tuple[str, str]]


def is_document(path: Path) -> bool:
    return TextFile(path).suffix in {*_BILINGUAL, *_MONOLINGUAL}


def translate_document(
    file: TextFile, output: Path, translate: Translate, languages: Languages, *, retranslate: bool
) -> Report:
    if (output.exists() and not output.is_file()) or not output.resolve().parent.is_dir():
        raise InputError(
            f"{output} cannot be written: it is no plain file, or its folder is missing."
        )
    before = content_of(output)
    document = _opened(file, languages[1], retranslate)
    check_direction(file.path, document.languages, languages, "the model")
    if before is None or not output.samefile(file.path):
        check_replaceable(output, retranslate=retranslate)
    elif file.suffix not in _BILINGUAL:
        raise InputError(f"{output} is the input file itself. Write to another file.")

    entries = [entry for entry in document.entries() if any(map(str.strip, entry.texts))]
    progress = Progress(len(entries), "Translating")
    left: list[tuple[str, str]] = []
    try:
        for start in range(0, len(entries), _ENTRIES_AT_ONCE):
            if start:
                progress.bar.start()
                progress.update(start, lambda: f"{start:,} of {len(entries):,} entries")  # noqa: B023
            left += _fill(entries[start : start + _ENTRIES_AT_ONCE], translate)
    finally:
        progress.bar.stop()
    with replacing(output.resolve()) as partial:
        with open_packed(partial, output) as stream:
            stream.write(document.as_bytes())
        check_unchanged(output, before)
    return Report(len(entries) - len(left), left)


def _opened(file: TextFile, language: str | None, retranslate: bool) -> Document:
    if file.suffix in _BILINGUAL:
        return _BILINGUAL[file.suffix](file, language, retranslate)
    if file.suffix not in _MONOLINGUAL:
        raise InputError(
            f"{file.path} is no document. Those end in {', '.join([*_BILINGUAL, *_MONOLINGUAL])}."
        )
    return _MONOLINGUAL[file.suffix](file)


def _fill(entries: Sequence[Entry], translate: Translate) -> Iterator[tuple[str, str]]:
    """Yields those that stay as they are."""
    results = {}
    for is_markup in (False, True):
        own = (entry.texts for entry in entries if entry.is_markup == is_markup)
        texts = list(dict.fromkeys(text.strip() for text in itertools.chain(*own)))
        results[is_markup] = dict(
            zip(texts, translate(texts, is_markup) if texts else [], strict=True)
        )
    for entry in entries:
        found = [results[entry.is_markup][text.strip()] for text in entry.texts]
        try:
            if faults := [status for _, status in found if status != "ok"]:
                raise Untranslatable(_REASONS[faults[0]])
            entry.fill(
                [_spaced_as(text, new) for text, (new, _) in zip(entry.texts, found, strict=True)]
            )
        except Untranslatable as reason:
            yield entry.place, str(reason)


def _spaced_as(source: str, translation: str) -> str:
    return source.replace(source.strip(), translation.strip(), 1)
