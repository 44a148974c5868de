"""Strings that are plainly for a program to read: identifiers, paths and date patterns."""

import re

_IDENTIFIER = re.compile(
    r"(?:\w+:/|\.{0,2}/|#|mailto:)\S+|[a-z][a-z\d]+[A-Z]\w*|[a-z]{2,3}-[A-Z]{2}"
    r"|[A-Za-z\d]*_\w+|(?=.{6})[\w/-]{2,}(?:\.[\w/-]{2,})+|[a-z\d]+(?:-+[a-z\d]+)+|\d+(?:px|r?em)"
)
_NAMES_NO_PROSE = re.compile(
    r"id|key|type|kind|icon|class|class[nN]ame|style|variant|colou?r|url|href|src|path|slug|format"
    r"|lang|locale|dir|align|mode|component|.*[a-z](?:Id|_id|Type|_type|Icon|_icon|Url|_url)"
)
_DATE_FIELD = r"y+|Y+|M+|L+|d+|D+o?|E+|H+|h+|m+|s+|S+|T|Z+\b|\b[aAzX]\b"
_DATE_PATTERN = re.compile(
    rf"(?=.*(?:yy|YY|MM|dd|DD|HH|mm|EEE|[Md][/.][Md]))(?>{_DATE_FIELD}|'[^']*'|\[[^\]]*\]|\W)+"
)
_CLASSES = re.compile(r"([a-z]+)(?: \1-[\w-]+)+|[a-z]+-[\w-]+(?: [a-z]+-[\w-]+)+")


def is_prose(name: str, text: str) -> bool:
    """`name` is the string's key."""
    if len(text) > 200:
        return " " in text or not text.isascii()
    if _DATE_PATTERN.fullmatch(text) or _CLASSES.fullmatch(text):
        return False
    if not text.isascii() or re.sub("[-_]", "", name.lower()) == text.replace("-", "").lower():
        return True  # As in "readOnly": "read-only".
    is_token = len(text.split()) == 1 and (text.islower() or text.isupper())
    is_named_so = (is_token or (text.islower() and "-" in text)) and _NAMES_NO_PROSE.fullmatch(name)
    return not (is_named_so or _IDENTIFIER.fullmatch(text))
