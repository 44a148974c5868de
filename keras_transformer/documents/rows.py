"""A run of words as a row for the translator, and the check that its answer has the same codes."""

import html
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeAlias

from keras_transformer.formats.inline.message import A_CODE, CODE, Message, Role, Untranslatable

REASONS = {
    "doubtful": "the translation failed a check, and may be wrong",
    "too_long": "it is too long",
    "unfinished": "the length limit ended its translation",
    "unmet": "a term, a placeholder or a tag found no place",
    "bad_glossary": "too many terms apply to it",
    "bad_language": "the model lacks this pair of languages",
}
USABLE = ("ok", "doubtful")

# Every model keeps what is in braces. A colon asks for the order to stay, and "d" for a number.
_FIELD = r"\{:?(?P<field>\d+):?d?\}"
_IN_PLAIN_ANSWER = re.compile(_FIELD, re.IGNORECASE)
_IN_MARKUP_ANSWER = re.compile(
    rf'{_FIELD}|<code n="(?P<kept>\d+)">x</code>'
    r'|<(?:g|su[bp]) n="(?P<opening>\d+)">|</(?:g|su[bp])>',
    re.IGNORECASE,
)
_BREAKING_SPACE = re.compile(r"[^\S\xa0\u202f\u3000]")
_LATER_CAPITAL = re.compile("(?<= )[A-Z](?=[a-z])")
_UNWRITABLE = re.compile(f"[\x00-\x08\x0e-\x1b\x7f-\x9f\ud800-\udfff\ufffe\uffff]|{CODE}")


class Result(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def score(self) -> float: ...
    @property
    def status(self) -> str: ...
    @property
    def confidence(self) -> float | None: ...


class Answer(NamedTuple):
    """A result as it is kept."""

    text: str
    score: float
    status: str
    confidence: float | None


# From texts, and whether they are markup, a result for each.
Translate: TypeAlias = Callable[[list[str], bool], Sequence[Result]]


class Row(NamedTuple):
    text: str
    is_markup: bool


class Asking:
    """Translates runs of words from the `answers` so far, and notes the rows that it lacks.

    Attributes:
        lacking: While there are any, the runs come back untranslated.
        used: The answers that went into the translations.
    """

    def __init__(self, answers: dict[Row, Answer]) -> None:
        self._answers = answers
        self.lacking: list[Row] = []
        self.used: list[Answer] = []

    def __call__(self, message: Message, text: str) -> str:
        run, fault = _Run(message, text), ""
        for row, count in run.attempts():
            if not (answer := self._answer(row, message.is_label)):
                return text
            if answer.status not in USABLE:
                if count is None:
                    raise Untranslatable(fault or REASONS.get(answer.status, answer.status))
                continue
            try:
                translation = text if answer.text == row.text else run.read(answer.text, row, count)
            except Untranslatable as error:
                fault = fault or str(error) * (count is None)
                continue
            self.used.append(answer)
            return translation
        raise Untranslatable(fault)

    def _answer(self, row: Row, is_label: bool) -> Answer | None:
        if not (answer := self._answers.get(row)):
            self.lacking.append(row)
        elif is_label and answer.text == row.text:
            # A model takes "Save As" for a name, and copies it. It translates "Save as".
            small = row._replace(text=_LATER_CAPITAL.sub(lambda found: found[0].lower(), row.text))
            second = self._answer(small, is_label=False)
            if not second or (second.status == "ok" and second.text != small.text):
                return second
        return answer


class _Run:
    def __init__(self, message: Message, text: str) -> None:
        self._message = message
        self._text = _IN_PLAIN_ANSWER.sub(lambda x: message.code(x[0], Role.WORD), text)
        self._characters = A_CODE.findall(self._text)
        self._codes = [message.codes[character] for character in self._characters]
        self._partners, self._parents = self._nesting(self._text)

    def attempts(self) -> list[tuple[Row, int | None]]:
        """Rows, best first, each with the number of the field for which it shows a real count.

        A count gives the model the right plural form, but it may spell the count out. Fields go as
        elements only for a translator whose placeholders are switched off.
        """
        counted = [number for number, code in enumerate(self._codes) if code.count is not None]
        shows_count = len(counted) == 1 and not re.search(r"\d", self._text)
        attempts = [(self._row(counted[0]), counted[0])] if shows_count else []
        has_fields = len(self._codes) > 2 * len(self._partners)
        rows = [self._row(), *[self._row(as_elements=True) for _ in range(has_fields)]]
        return [*attempts, *((row, None) for row in rows)]

    def read(self, answer: str, row: Row, count: int | None) -> str:
        parts, unclosed, done = [], list[str](), 0
        for found in (_IN_MARKUP_ANSWER if row.is_markup else _IN_PLAIN_ANSWER).finditer(answer):
            parts.append(_plain(answer[done : found.start()], row))
            done, number = found.end(), found[found.lastgroup] if found.lastgroup else None
            if number is None and unclosed:
                parts.append(self._partners[unclosed.pop()])
            elif number is not None and int(number) < len(self._characters):
                parts.append(self._characters[int(number)])
                unclosed += parts[-1:] if parts[-1] in self._partners else []
            else:
                raise _other_codes()
        text = "".join([*parts, _plain(answer[done:], row)])
        if count is not None:
            shown = rf"(?<![\d.,]){self._codes[count].count}(?![.,]?\d)"
            text = re.sub(shown, self._characters[count], text)
        text = self._tidied(text)
        self._check(text)
        return text

    def _row(self, count: int | None = None, as_elements: bool = False) -> Row:
        # A no-break space survives only as an entity.
        is_markup = as_elements or bool(self._partners) or "\xa0" in self._text
        numbers = iter(range(len(self._codes)))

        def shown(_: re.Match[str]) -> str:
            code = self._codes[number := next(numbers)]
            tag = code.name if code.name in ("sub", "sup") else "g"
            if code.role in (Role.OPENING, Role.CLOSING):
                return f'<{tag} n="{number}">' if code.role is Role.OPENING else f"</{tag}>"
            if number == count or as_elements:
                return str(code.count) if number == count else f'<code n="{number}">x</code>'
            if self._is_ordered(self._characters[number]):
                return f"{{:{number}{'d' * (code.role is Role.NUMBER)}}}"
            return f"{{{number}{':d' * (code.role is Role.NUMBER)}}}"

        text = self._text.replace("\xad", "")
        if is_markup:
            text = html.escape(text, quote=False).replace("\xa0", "&nbsp;")
        return Row(A_CODE.sub(shown, text), is_markup)

    def _tidied(self, text: str) -> str:
        """Spaces go outside a pair of tags, since Markdown's emphasis allows none inside."""
        openings, closings = "".join(self._partners), "".join(self._partners.values())
        if openings:
            text = re.sub(f"([{openings}]++) ", r" \1", text)
            text = re.sub(f" ([{closings}]++)", r"\1 ", text)
        return re.sub(" {2,}", " ", text).strip(" ")

    def _check(self, text: str) -> None:
        characters = A_CODE.findall(text)
        if sorted(characters) != sorted(self._characters):
            raise _other_codes()
        if not any(map(str.isalnum, text)):
            raise Untranslatable("its translation has no words")
        if [*filter(self._is_ordered, characters)] != [*filter(self._is_ordered, self._characters)]:
            raise Untranslatable("its translation changes the order of fields that have no number")
        if self._nesting(text)[1] != self._parents:
            raise _other_codes()

    def _nesting(self, text: str) -> tuple[dict[str, str], dict[str, str]]:
        """Each opening's closing, and the opening around each code that must not leave it.

        A field may move into an element, but a link must not move into another link.
        """
        partners, parents, unclosed = {}, {}, list[str]()
        codes = self._message.codes
        for character in A_CODE.findall(text):
            code = codes[character]
            if code.role is Role.CLOSING:
                partners[unclosed.pop()] = character
            elif (unclosed and code.role is Role.OPENING) or (
                code.name and any(codes[opening].name == code.name for opening in unclosed)
            ):
                parents[character] = unclosed[-1]
            unclosed += [character] * (code.role is Role.OPENING)
        return partners, parents

    def _is_ordered(self, character: str) -> bool:
        return any(code.is_ordered for code in self._message.codes_in(character))


def _plain(text: str, row: Row) -> str:
    """A row has one line, so that a translation has no cause to start another."""
    text = _BREAKING_SPACE.sub(" ", html.unescape(text) if row.is_markup else text)
    if _UNWRITABLE.search(text):
        raise Untranslatable("its translation holds a control character")
    return text


def _other_codes() -> Untranslatable:
    return Untranslatable("its translation does not have the same fields and tags")
