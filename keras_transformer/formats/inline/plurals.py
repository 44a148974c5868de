"""Which plural forms a language has, and which of the source's forms each is translated from."""

import functools
import re
from collections.abc import Sequence

import babel

from keras_transformer.formats.inline.fields import fields_in, is_number
from keras_transformer.formats.inline.message import Message, Role

CATEGORIES = ("zero", "one", "two", "few", "many", "other")
COUNTS = range(200)  # Enough to meet every form that whole numbers below a million take.
ONE = re.compile(r"\b(?:[Oo]ne|1)\b")


@functools.cache
def categories(language: str | None, is_ordinal: bool = False) -> dict[str, list[int]] | None:
    """CLDR's, each with the counts that it serves. None if the language is not known."""
    try:
        locale = babel.Locale.parse(re.split("[-_@]", language or "")[0])
        locale = babel.Locale.parse("pt_PT") if language in ("pt-PT", "pt_PT") else locale
    except (ValueError, babel.UnknownLocaleError):
        return None
    rule = locale.ordinal_form if is_ordinal else locale.plural_form
    names = [name for name in CATEGORIES if name in rule.tags or name == "other"]
    return {name: [count for count in COUNTS if rule(count) == name] for name in names}


def source_form(counts: Sequence[int], singular: str, plural: str) -> str:
    """A form that serves another count beside 1, such as 0 or 21, must show its number."""
    if 1 not in counts or 2 in counts:
        return plural
    lacking = set(fields_in(plural)) - set(fields_in(singular))
    if len(counts) == 1 or not lacking:
        return singular
    if len(lacking) == len(ONE.findall(singular)) == 1:
        numbered = ONE.sub(lambda _: min(lacking), singular)
        if list(fields_in(numbered)) == list(fields_in(plural)):
            return numbered
    return plural


def example_of(counts: Sequence[int]) -> int | None:
    """A count for the model to read. It tends to spell out small ones."""
    if 1 in counts and 2 not in counts:
        return 1
    return next((count for count in counts if count > 12), counts[0] if counts else None)


def counting(message: Message, counts: Sequence[int]) -> Message:
    """Tells the message's number, if it is plain which field that is, what it stands for."""
    fields = [c for c in message.codes.values() if c.role in (Role.WORD, Role.NUMBER)]
    numbers = [code for code in fields if is_number(code.raw)] or fields
    if len(numbers) == 1:
        numbers[0].count = example_of(counts)
    return message
