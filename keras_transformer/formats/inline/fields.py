"""Fields that a program fills in, such as `%s` and `{name}`."""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from keras_transformer.formats.inline.message import CODE, Escape, Layer, Message, Role, as_it_is

_SIZE = r"(?:\d+|\*(?:\d+\$)?)?(?:\.(?:\d+|\*(?:\d+\$)?)?)?"
_LENGTH = r"(?:hh?|ll?|[Lqjzt])?"
_ARGUMENT = r"(?:\d+\$|\([^()]*\))?"
_IN_BRACES = r"\{(?:[^{}]|\{[^{}]*\})*\}"
_TEMPLATE = r"\{\{\{?[^{}]*\}\}\}?"
_STATEMENT = r"\{%[^{}]*%\}"


class _Dialect(NamedTuple):
    """`doubled` are the signs that text holds twice."""

    field: str
    doubled: str = ""


def _printf(special: str = "") -> _Dialect:
    usual = rf"{_ARGUMENT}[-+ #0'I,]*{_SIZE}(?:<PRI\w+>|{_LENGTH}[A-Za-z@])"
    return _Dialect(f"%(?:{special}|{usual})" if special else f"%{usual}", "%")


# By the names of gettext's flags, such as c-format.
_DIALECTS = {
    **dict.fromkeys(("c", "objc", "python", "javascript", "awk", "lua", "perl"), _printf()),
    **dict.fromkeys(("tcl", "elisp", "librep", "gfc-internal", "d", "modula2"), _printf()),
    "php": _printf(rf"{_ARGUMENT}[-+]?'.{_SIZE}[A-Za-z]"),
    "java-printf": _printf(rf"(?:\d+\$|<)?[-#+ 0,(]*{_SIZE}(?:[tT][A-Za-z]|[A-Za-z])"),
    "ruby": _printf(rf"\{{\w+\}}|<\w+>[-+ #0]*{_SIZE}[A-Za-z]"),
    "go": _printf(r"\[\d+\][A-Za-z]"),
    "boost": _printf(r"\d+%|\|[^|]*\|"),
    "object-pascal": _printf(rf"\d+:-?{_SIZE}[A-Za-z]"),
    "gcc-internal": _printf("[<>']"),
    **dict.fromkeys(("python-brace", "csharp", "c++", "rust"), _Dialect(_IN_BRACES, "{}")),
    "perl-brace": _Dialect(r"\{\w+\}"),
    **dict.fromkeys(("qt", "qt-plural", "kde", "kde-kuit"), _Dialect(r"%L?(?:\d\d?|n)")),
    **dict.fromkeys(("smalltalk", "ycp"), _Dialect(r"%\d", "%")),
    **dict.fromkeys(("lisp", "scheme"), _Dialect(r"~(?:[-+\d,#vV:@]|'.)*[^~]", "~")),
    "sh": _Dialect(r"\$(?:\w+|\{\w+\})?"),
}

# Where nothing names the dialect. A space is no flag here, or "50% of" would hold a field.
_UNDECLARED_PRINTF = rf"(?<!\d)%{_ARGUMENT}[-+#0',]*{_SIZE}{_LENGTH}[A-Za-z@]"
ANY_FIELD = re.compile(
    rf"{_TEMPLATE}|{_STATEMENT}|[$%#]?{_IN_BRACES}|%#@\w+@|%[A-Za-z]\w+%(?![A-Za-z]\b)|%%"
    rf"|{_UNDECLARED_PRINTF}|%L?\d\d?|\$t\([^()]*\)|\$[A-Za-z_]\w*\$?|\$\d(?![.,]?\d)"
    r"|(?<![^\s(\"']):[a-z_]\w+|@:[\w.]*\w|__[A-Za-z]\w*?__|[{}]"
)
# Symfony, Laravel and Vue part plural forms with a bar, and may start each with its numbers.
_BAR = re.compile(r"(?:\||\A) *(?:\{\d[\d, ]*\}|[\[\]][-\w*]+, *[-\w*]+[\[\]])|\|")
_UNNUMBERED = re.compile(r"%(?!\d+[$%:]|[({\[%]|<(?!PRI)|#@|L?\d+$|\w+%).*|~.*|\{(?:[:!].*)?\}")
_BY_FORMAT = re.compile(r"%.*[dfiu>]|%L?n|~.*[dD]|\{.*(?::.*[dfn%,]|, *number\b.*)\}")
_BY_NAME = re.compile(r"(?i:count|cnt|num|total|amount|limit)|\Wn\W")


def of_flags(flags: Iterable[str]) -> list[Layer]:
    """A layer for each of gettext's flags that names a dialect."""
    names = (flag.removeprefix("possible-").removesuffix("-format") for flag in flags)
    return [_layer(_DIALECTS[name]) for name in names if name in _DIALECTS]


def any_fields(message: Message) -> Escape:
    """For a string of no known dialect: whatever is a field in a usual one."""
    if "|" in message.text:
        message.mark(_BAR, Role.BREAK)
    had_printf = re.search(_UNDECLARED_PRINTF, message.text)
    quotes_a_brace = "'{" in message.text or "{" not in message.text
    message.text = ANY_FIELD.sub(lambda found: field(message, found[0]), message.text)
    if had_printf:
        message.mark(re.compile("%"), Role.WORD)
    return as_it_is if quotes_a_brace else curled


def templates(message: Message) -> Escape:
    """For pages, which a template engine may read before anything else does."""
    message.mark(re.compile(_STATEMENT), Role.BREAK)
    message.text = re.sub(_TEMPLATE, lambda found: field(message, found[0]), message.text)
    return as_it_is


def field(message: Message, raw: str) -> str:
    role = Role.NUMBER if is_number(raw) else Role.WORD
    return message.code(raw, role, is_ordered=is_ordered(raw))


def is_number(raw: str) -> bool:
    return bool(_BY_FORMAT.fullmatch(raw) or _BY_NAME.search(raw))


def is_ordered(raw: str) -> bool:
    return bool(_UNNUMBERED.fullmatch(raw))


def fields_in(text: str) -> Iterator[str]:
    return (found[0] for found in ANY_FIELD.finditer(text) if found[0] != "%%")


def curled(text: str) -> str:
    """To ICU, an apostrophe before a sign of its own starts a quotation. A curled one does not."""
    text = re.sub(f"(?<!\\w)'({CODE})'", r"‘\1’", text)
    return re.sub(f"'(?=['<>|]|{CODE})", "’", text)


@functools.cache
def _layer(dialect: _Dialect) -> Layer:
    pairs = [sign * 2 for sign in dialect.doubled]
    pattern = re.compile("|".join([*map(re.escape, pairs), dialect.field]))
    doubling = str.maketrans({pair[0]: pair for pair in pairs})

    def layer(message: Message) -> Escape:
        message.text = pattern.sub(
            lambda found: found[0][0] if found[0] in pairs else field(message, found[0]),
            message.text,
        )
        return lambda text: text.translate(doubling)

    return layer
