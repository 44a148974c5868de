"""Parses ICU's messages, and Java's. Arguments keep their spelling."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from keras_transformer.formats.inline.message import Untranslatable

_DEEPEST = 10
A_CHOICE = re.compile(r"\{\s*([\w.]+)\s*,\s*(plural|selectordinal|select|choice)\s*,\s*")
_OFFSET = re.compile(r"offset\s*:\s*(\d{1,9})\s*")
_KEY = re.compile(r"\s*([^\s{}]+)\s*\{")
_LIMIT = re.compile(r"\s*[-\d.∞E]+\s*[#<≤]")
_END = re.compile(r"\s*\}")
_TOKEN = re.compile(
    r"(?P<apostrophe>'')|(?P<quotation>'[{}#|](?:[^']|'')*+')"
    r"|(?P<argument>\{\{\s*[\w.]+\s*\}\}|\{\s*(?P<name>[\w.]+)\s*(?:,(?:[^{}]|\{[^{}]*\})*)?\})"
    r"|[^{}#|']+|.",
    re.DOTALL,
)


class Argument(NamedTuple):
    raw: str
    name: str = ""


@dataclass(eq=False)
class Choice:
    name: str
    kind: str
    offset: int
    branches: dict[str, list["Node"]] = field(default_factory=dict)

    @property
    def counts(self) -> bool:
        return self.kind in ("plural", "selectordinal")


class Number(NamedTuple):
    """A `#`."""

    choice: Choice


Node: TypeAlias = str | Argument | Number | Choice


class Parser:
    def __init__(self, text: str) -> None:
        self._text, self._place = text, 0

    def nodes(self, around: list[Choice]) -> list[Node]:
        """Up to the end of the text, or of a branch of the last choice in `around`."""
        ends = () if not around else ("}", "|") if around[-1].kind == "choice" else ("}",)
        plural = next((choice for choice in reversed(around) if choice.counts), None)
        nodes: list[Node] = []
        while self._place < len(self._text) and self._text[self._place] not in ends:
            if start := self._take(A_CHOICE):
                nodes.append(self._choice(start[1], start[2], around))
            elif not (token := self._take(_TOKEN)) or token[0] in "{}":
                raise _invalid()
            elif token["argument"] or token["quotation"]:
                nodes.append(Argument(token[0], token["name"] or ""))
            elif token[0] == "#" and plural:
                nodes.append(Number(plural))
            else:
                nodes.append("'" if token["apostrophe"] else token[0])
        return nodes

    def _choice(self, name: str, kind: str, around: list[Choice]) -> Choice:
        if len(around) >= _DEEPEST:
            raise Untranslatable("its choices are nested too deeply")
        offset = self._take(_OFFSET)
        choice = Choice(name, kind, int(offset[1]) if offset else 0)
        while key := self._take(_LIMIT if kind == "choice" else _KEY):
            label = key[0].strip() if kind == "choice" else key[1]
            choice.branches[label] = self.nodes([*around, choice])
            self._take(re.compile(r"\|" if kind == "choice" else r"\}"))
        if not self._take(_END) or not choice.branches:
            raise _invalid()
        return choice

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._place):
            self._place = found.end()
        return found


def _invalid() -> Untranslatable:
    return Untranslatable("it is no valid ICU message")
