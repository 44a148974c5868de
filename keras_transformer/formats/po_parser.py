"""Parses gettext's PO files. Each entry knows where its parts stand, so that only they change."""

import functools
import gettext
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from keras_transformer.common.errors import InputError
from keras_transformer.common.languages import Languages
from keras_transformer.formats.lines import tidy

PO_ENCODING = rb'"Content-Type:[^"]*charset=(?!(?i:charset|ascii))([\w.-]+)'

_LINE = re.compile(
    r"[ \t]*+(?:(?P<obsolete>#~(?!\|))?[ \t]*+"
    r"(?P<keyword>msgctxt|msgid_plural|msgid|msgstr(?:\[\d{1,3}\])?)?[ \t]*+"
    r'(?P<strings>(?:"(?:[^"\\\n]++|\\.)*+"[ \t]*+)++)(?:#.*)?|(?P<comment>#.*)|)$\n?',
    re.MULTILINE,
)
_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"')
_ESCAPE = re.compile(r"((?:\\[0-7]{1,3}|\\x[\da-fA-F]{1,2})+)|\\(.)")
_ESCAPES = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True))
_ESCAPING = str.maketrans(
    {chr(code): f"\\{code:03o}" for code in range(32)}
    | {sign: f"\\{letter}" for letter, sign in _ESCAPES.items()}
)


@dataclass(slots=True)
class PoEntry:
    """It spans `start` to `end`: comments, then sources from `ids_at`, then from `texts_at`."""

    line: int
    start: int
    ids_at: int = -1
    texts_at: int = -1
    end: int = -1
    is_obsolete: bool = False
    comments: list[str] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)

    @property
    def flags(self) -> list[str]:
        lines = (comment[2:] for comment in self.comments if comment.startswith("#,"))
        return [flag.strip() for line in lines for flag in line.split(",") if flag.strip()]

    @property
    def sources(self) -> list[str]:
        return [self.fields[name] for name in ("msgid", "msgid_plural") if name in self.fields]

    @property
    def texts(self) -> list[str]:
        return [text for name, text in self.fields.items() if name.startswith("msgstr")]

    @property
    def is_header(self) -> bool:
        return not (self.fields["msgid"] or "msgctxt" in self.fields or self.is_obsolete)


def parse_po(text: str, path: Path) -> Iterator[PoEntry]:
    entry, strings, place, line = None, dict[str, list[str]](), 0, 0
    while place < len(text):
        line += 1
        if not (found := _LINE.match(text, place)):
            raise _unsound(path, line, "this is no keyword, string or comment")
        start, place, keyword = found.start(), found.end(), found["keyword"]
        if not (found["strings"] or found["comment"]):
            continue
        if entry and entry.texts_at >= 0 and (found["comment"] or keyword in ("msgctxt", "msgid")):
            yield _finished(entry, strings, path)
            entry, strings = None, {}
        entry = entry or PoEntry(line, start)
        if found["comment"]:
            if not strings:
                entry.comments.append(found["comment"].rstrip())
            continue
        if keyword in strings or not (keyword or strings):
            raise _unsound(path, line, "a msgid or a msgstr is missing before this")
        if not strings:
            entry.ids_at, entry.is_obsolete = start, bool(found["obsolete"])
        if keyword:
            strings[keyword] = []
            if keyword.startswith("msgstr") and entry.texts_at < 0:
                entry.texts_at = start
        strings[next(reversed(strings))] += _STRING.findall(found["strings"])
        entry.end = place
    if entry and strings:
        yield _finished(entry, strings, path)


def header_of(entry: PoEntry | None) -> dict[str, str]:
    lines = entry.texts[0].split("\n") if entry else []
    return {k.strip(): v.strip() for k, colon, v in (x.partition(":") for x in lines) if colon}


def languages_in(header: Mapping[str, str]) -> Languages:
    source, target = (header.get(key, "") for key in ("X-Source-Language", "Language"))
    return source or None, target.partition("@")[0] or None


def pairs_of(
    entries: Iterable[tuple[list[str], list[str], int]], header: Mapping[str, str]
) -> Iterator[tuple[str, str, int]]:
    """From each entry's sources, texts and line. A plural entry gives two pairs."""
    form_for = plural_rule(header.get("Plural-Forms", ""))
    for sources, texts, line in entries:
        if len(sources) > 1:
            texts = [dict(enumerate(texts)).get(form_for(count), "") for count in (1, 2)]
        for source, target in zip(sources, texts, strict=False):
            if source and target:
                yield tidy(source), tidy(target), line


def read_po(text: str, path: Path) -> tuple[Languages, Iterator[tuple[str, str, int]]]:
    """As a corpus, without what awaits review."""
    entries = list(parse_po(re.sub(r"\r\n?", "\n", text), path))
    header = header_of(next((entry for entry in entries if entry.is_header), None))
    finished = (e for e in entries if not e.is_obsolete and "fuzzy" not in e.flags)
    return languages_in(header), pairs_of(((e.sources, e.texts, e.line) for e in finished), header)


@functools.lru_cache(maxsize=16)
def plural_rule(plural_forms: str) -> Callable[[int], int]:
    """From a count to the number of its form."""
    try:
        rule = gettext.c2py(plural_forms.partition("plural=")[2].partition(";")[0])
        list(map(rule, range(200)))
    except (ValueError, ArithmeticError):
        return lambda count: int(count != 1)
    return rule


def written_field(name: str, text: str) -> str:
    lines = [f'"{line.translate(_ESCAPING)}"\n' for line in re.findall(r"[^\n]*\n|[^\n]+", text)]
    return f"{name} {lines[0]}" if len(lines) == 1 else "".join([f'{name} ""\n', *lines])


def _finished(entry: PoEntry, strings: dict[str, list[str]], path: Path) -> PoEntry:
    if "msgid" not in strings or entry.texts_at < 0:
        raise _unsound(path, entry.line, "this entry lacks its msgid or its msgstr")
    for name, parts in strings.items():
        entry.fields[name] = "".join(_ESCAPE.sub(_unescaped, part) for part in parts)
    return entry


def _unescaped(escape: re.Match[str]) -> str:
    if escape[2]:
        return _ESCAPES.get(escape[2], escape[0])
    numbers = (int(n[1:], 16) if n[0] == "x" else int(n, 8) for n in escape[1].split("\\")[1:])
    return bytes(number % 256 for number in numbers).decode(errors="replace")


def _unsound(path: Path, line: int, problem: str) -> InputError:
    return InputError(f"{path} is not a sound PO file: on line {line}, {problem}.")
