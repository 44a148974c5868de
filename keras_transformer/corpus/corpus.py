"""A parallel corpus on disk, in any of the forms that we read."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from keras_transformer.common.errors import InputError
from keras_transformer.common.languages import Languages, standard_tag
from keras_transformer.common.messages import listing, notify
from keras_transformer.common.text_files import TextFile, codec_name
from keras_transformer.corpus.aligned import read_aligned
from keras_transformer.corpus.catalogues import read_catalogue
from keras_transformer.corpus.columns import Choice
from keras_transformer.corpus.jsonl import read_jsonl
from keras_transformer.corpus.language_labels import major_language
from keras_transformer.corpus.records import Drops, Record
from keras_transformer.corpus.table import read_table, row_of_names
from keras_transformer.corpus.tmx import read_tmx
from keras_transformer.formats.mo import MO_STARTS
from keras_transformer.formats.table import read_rows

Format = Literal["tsv", "csv", "jsonl", "tmx", "po", "mo", "xliff"]

_DELIMITER_WORDS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";"}
_DATA_SETTINGS = (
    "source_column",
    "target_column",
    "format",
    "delimiter",
    "header",
    "quoting",
    "skip_bad_rows",
)


@dataclass(frozen=True, kw_only=True)
class Corpus:
    """Says where a corpus is and how to read it. Each iteration streams it anew from disk.

    Give `source` and `target`, or `data`. What is left at None is worked out from the file, and
    where that would be a guess, reading raises an `InputError` that names the setting.

    Example:
        for source, target in Corpus(data=Path("memory.tmx"), source_lang="en", target_lang="de"):
            print(source, target)

    Attributes:
        source: A text file with one sentence on each line.
        target: Its translation, line for line.
        data: A TSV, CSV, JSON Lines, TMX, PO, MO or XLIFF file that holds both sides.
        source_lang: Picks the source among columns, keys or segments named for languages.
        target_lang: The same for the target.
        source_column: The source's column or key: its name, or its number counted from 1.
        target_column: The same for the target.
        encoding: The files' encoding, if it is not UTF-8. Where only one of two aligned files is
            valid UTF-8, it is the other's.
        format: The format of `data`.
        delimiter: The character between a table's cells, or "tab".
        header: Whether a table has a header.
        quoting: Whether quotes in a table enclose cells, or are plain text.
        skip_bad_rows: Leave out malformed rows and JSON lines with a warning, and do not stop.
    """

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    source: Path | None = None
    target: Path | None = None
    data: Path | None = None
    source_lang: str | None = None
    target_lang: str | None = None
    source_column: int | str | None = None
    target_column: int | str | None = None
    encoding: str | None = None
    format: Format | None = None
    delimiter: str | None = None
    header: bool | None = None
    quoting: bool | None = None
    skip_bad_rows: bool = False

    def __post_init__(self) -> None:
        for field in ("source", "target", "data"):
            if (path := getattr(self, field)) is not None:
                object.__setattr__(self, field, Path(os.path.expanduser(path)))  # noqa: PTH111
        if not (self.source is None) == (self.target is None) == (self.data is not None):
            raise InputError("A corpus needs either both a source and a target, or one data file.")
        for setting in _DATA_SETTINGS if self.data is None else ():
            if getattr(self, setting) != getattr(Corpus, setting):
                flag = setting.replace("_", "-")
                raise InputError(f"--{flag} applies to --data, not to aligned text files.")
        if self.encoding is not None:
            codec_name(self.encoding)
        if self.format not in (None, *get_args(Format)):
            raise InputError(
                f"--format is one of {listing(get_args(Format))}: got {self.format!r}."
            )
        if self.delimiter is not None:
            delimiter = _DELIMITER_WORDS.get(self.delimiter.lower(), self.delimiter)
            if len(delimiter) != 1 or delimiter in '"\r\n ':
                raise InputError(f'--delimiter is one character or "tab": got {delimiter!r}.')
            object.__setattr__(self, "delimiter", delimiter)
        for column in (self.source_column, self.target_column):
            if re.fullmatch(r"0+|-\d+", str(column)):
                raise InputError(f"Columns are counted from 1: got {column}.")

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(path for path in (self.source, self.target, self.data) if path is not None)

    @property
    def name(self) -> str:
        """How messages refer to this corpus."""
        return " + ".join(map(str, self.files))

    def __iter__(self) -> Iterator[tuple[str, str]]:
        """Yields every `(source, target)`, however empty or long."""
        return (record[:2] for record in self.records())

    def records(self) -> Iterator[Record]:
        """Yields every pair with its line number.

        Raises:
            InputError: A file is damaged or ambiguous. Unequal line counts show only at the
                end, so read a corpus through before relying on any of it.
        """
        files = [TextFile(path, self.encoding) for path in self.files]
        if self.data is None:
            yield from read_aligned(*files)
        else:
            yield from self._read_data(files[0], self._choice())

    def languages(self) -> Languages:
        """Those of the two sides as they are read, where the files name them, or else None.

        Aligned files do so by their names' ends, as train.en and train.de.gz do.
        """
        if self.data is None:
            named = [_language_of(TextFile(path).suffix[1:]) for path in self.files]
            return (named[0], named[1]) if all(named) and len(set(named)) == 2 else (None, None)
        choice = self._choice()
        next(self._read_data(TextFile(self.data, self.encoding), choice), None)
        source, target = map(_language_of, choice.labels)
        return source, target

    def _choice(self) -> Choice:
        return Choice(
            (self.source_column, self.target_column), (self.source_lang, self.target_lang)
        )

    def _read_data(self, file: TextFile, choice: Choice) -> Iterator[Record]:
        kind = self.format or _detect_format(file)
        skipped = Drops()

        def bad_row(line: int, problem: str) -> None:
            if not self.skip_bad_rows:
                raise InputError(
                    f"{self.name}, line {line}: {problem}. "
                    "Mend it, or leave such rows out with --skip-bad-rows."
                )
            skipped.add(line)

        if kind == "tmx":
            yield from read_tmx(file, choice)
        elif kind in ("po", "mo", "xliff"):
            yield from read_catalogue(file, kind, choice)
        elif kind == "jsonl":
            yield from read_jsonl(file, choice, bad_row)
        else:
            delimiters = self.delimiter or {"tsv": "\t", "csv": ",;"}.get(kind, "\t,;")
            rows = read_rows(file, delimiters, self.quoting, lambda r: row_of_names(r, choice))
            yield from read_table(rows, self.name, choice, self.header, bad_row)
        if skipped.count:
            lines = ", ".join(map(str, skipped.lines))
            notify(f"{self.name}: malformed rows skipped: {skipped.count:,} (first at: {lines}).")


def _language_of(label: str | None) -> str | None:
    tag = major_language(label or "")
    return standard_tag("-".join(tag)) if tag else None


def _detect_format(file: TextFile) -> str:
    """Goes by the first bytes, which need no decoding, and then by the name."""
    head = file.head()[:4096]
    if head.startswith(MO_STARTS):
        return "mo"
    head = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    if re.match(rb"(?s)\s*(<[?!][^<]*)*<(\w+:)?xliff\b", head):
        return "xliff"
    if re.match(rb'(\s*#.*\n)*+\s*(msgctxt|msgid) "', head) or file.suffix in (".po", ".pot"):
        return "po"
    if re.match(rb"\s*<(\?xml|!DOCTYPE|tmx)\b", head):
        return "xliff" if file.suffix in (".xlf", ".xliff") else "tmx"
    if re.match(rb'\s*(\[\s*)?\{\s*"[^"]*"\s*:', head):
        return "jsonl"
    # A .csv or .tsv name says little: spreadsheets put any delimiter into either.
    formats = {".tmx": "tmx", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
    formats |= {".mo": "mo", ".xlf": "xliff", ".xliff": "xliff"}
    return formats.get(file.suffix, "table")
