"""A glossary: source terms, and the target terms that must stand for them."""

import collections
import contextlib
import html
import itertools
import logging
import os
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self, TypeAlias

import regex

from keras_transformer.common.errors import InputError
from keras_transformer.corpus import Corpus
from keras_transformer.protection import terms
from keras_transformer.protection.plurals import plurals_of
from keras_transformer.text.cleaning import SOFT_HYPHEN, as_strings

logger = logging.getLogger(__name__)

MOST_TERMS = 200_000

_WORD = regex.compile(r"[\p{Latin}\p{Greek}\p{Cyrillic}0-9]+|\S")
_UNSEEN = regex.compile(rf"{SOFT_HYPHEN}|(?<=\p{{Ll}})\u200b(?=\p{{Ll}})")


class Glossary(Mapping[str, str]):
    """Terms that have been checked. Make one once, where it serves many calls.

    A source term in small letters matches in any case, and one with a capital only as written.
    Its English plural matches too.

    Args:
        entries: A mapping from source terms to target terms.
    """

    def __init__(self, entries: Mapping[str, str]) -> None:
        for entry in entries.items():
            if not all(isinstance(side, str) for side in entry):
                raise InputError(f"A glossary maps text to text. Received the entry {entry!r}.")
        _check_count(len(entries))
        self._take(
            [(source, target, f"the entry {source!r}") for source, target in entries.items()]
        )

    @classmethod
    def read(cls, path: str | os.PathLike[str], **options: Any) -> Self:
        """From any file of pairs. `options` are those of `Corpus`, such as `source_lang`."""
        records = Corpus(data=Path(path), **options).records()
        with _telling_where_flags_go(path):
            rows = [(s, t, f"line {n}") for s, t, n in itertools.islice(records, MOST_TERMS + 1)]
        # Such as a title, or a term that awaits its translation.
        if halves := [place for s, t, place in rows if bool(s.strip()) != bool(t.strip())]:
            logger.warning(
                f"{path}: rows with only one side are left out, {len(halves):,} in all. "
                f"The first is {halves[0]}."
            )
        glossary = cls({})
        try:
            _check_count(len(rows))
            glossary._take([row for row in rows if row[0].strip() and row[1].strip()])
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        if not glossary:
            raise InputError(f"{path} holds no terms.")
        return glossary

    def lines_for(self, text: str | bytes) -> str:
        """The terms that may occur in `text`, as the `glossary` input of an export takes them."""
        words = set(_words(text.decode(errors="replace") if isinstance(text, bytes) else text))
        sources = dict.fromkeys(
            source
            for word in sorted(words & self._by_first_word.keys())
            for source, needed in self._by_first_word[word]
            if needed <= words
        )
        return "".join(f"{source}\t{self[source]}\n" for source in sources)

    def __getitem__(self, source: str) -> str:
        return self._terms[source]

    def __iter__(self) -> Iterator[str]:
        return iter(self._terms)

    def __len__(self) -> int:
        return len(self._terms)

    def _take(self, rows: list[tuple[str, str, str]]) -> None:
        sides = [terms.tidied(as_strings([row[side] for row in rows])) for side in (0, 1)]
        self._terms: dict[str, str] = {}
        self._by_first_word = collections.defaultdict(list)
        places: dict[str, str] = {}
        columns = (
            column.numpy().T for column in (*sides, plurals_of(sides[0]), terms.fits(*sides))
        )
        for encoded_source, encoded_target, plurals, fits, (*_, place) in zip(
            *columns, rows, strict=True
        ):
            source, target = encoded_source.decode().replace("’", "'"), encoded_target.decode()
            if not fits:
                raise InputError(
                    f"A term needs text on both sides, of at most {terms.MOST_CHARACTERS} "
                    f"characters, and its source may have {terms.MOST_UNITS} words. See {place}."
                )
            if source not in self._terms:
                self._terms[source], places[source] = target, place
                for form in {source, *(plural.decode() for plural in plurals)}:
                    if words := _words(form):
                        self._by_first_word[words[0]].append((source, frozenset(words)))
            elif self._terms[source] != target:
                raise InputError(
                    f"{source!r} is {self._terms[source]!r} in {places[source]}, "
                    f"and {target!r} in {place}. Keep one of them."
                )


GlossarySource: TypeAlias = Mapping[str, str] | str | os.PathLike[str]


def as_glossary(source: GlossarySource, metadata: Mapping[str, Any], **options: Any) -> Glossary:
    """The model's languages, in its `metadata`, choose among a file's."""
    if isinstance(source, Mapping):
        return source if isinstance(source, Glossary) else Glossary(source)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"A glossary is a mapping or a file. Received a {type(source).__name__}.")
    languages = {side: metadata.get(side) for side in ("source_lang", "target_lang")}
    return Glossary.read(source, **languages, **options)


@contextlib.contextmanager
def _telling_where_flags_go(path: str | os.PathLike[str]) -> Iterator[None]:
    """The reader names the flags of a corpus, and no command applies those to its glossary."""
    advice = (
        f" For a glossary, give such flags to `corpus --unfiltered --data {path}` and use what "
        "that prints. In Python, they are keywords of `Glossary.read`."
    )

    def advise(record: logging.LogRecord) -> bool:
        record.msg += advice.replace("%", "%%") * (" --" in record.getMessage())
        return True

    reader = logging.getLogger("keras_transformer.text")
    reader.addFilter(advise)
    try:
        yield
    except InputError as error:
        raise InputError(f"{error}{advice * (' --' in str(error))}") from None
    finally:
        reader.removeFilter(advise)


def _check_count(count: int) -> None:
    if count > MOST_TERMS:
        raise InputError(f"A glossary may have {MOST_TERMS:,} terms, and this has more.")


def _words(text: str) -> list[str]:
    """Pieces no larger than the graph's words, so that no term which could match is held back."""
    plain = unicodedata.normalize("NFC", html.unescape(text)).replace("’", "'")
    return _WORD.findall(_UNSEEN.sub("", plain).casefold())
