"""HTML's tags and entities, in a string that may or may not be markup."""

import html
import re

from keras_transformer.formats.inline.message import (
    CODE,
    Escape,
    Message,
    Role,
    as_it_is,
    without_codes,
)

BLOCKS = {
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details"),
    *("dialog", "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "head"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "header", "hgroup", "hr", "html", "legend", "li"),
    *("main", "menu", "nav", "ol", "p", "pre", "section", "summary", "table", "tbody", "td"),
    *("tfoot", "th", "thead", "tr", "ul"),
}
KEPT = {"code", "kbd", "samp", "var", "pre", "script", "style", "math"}
NO_TRANSLATION = re.compile(r"""\stranslate\s*=\s*["']?no\b|\bnotranslate\b""", re.IGNORECASE)

ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[A-Za-z][A-Za-z\d]*);")
_TAG = re.compile(
    r"""<!--(?:(?!<!--).)*?-->|<(/?)(\w[\w:.-]*+)(?:"[^"<]*"|'[^'<]*'|[^<>])*+>"""
    rf"|<{CODE}>|<(?=[/!?A-Za-z])",
    re.DOTALL,
)


def tags(message: Message) -> Escape:
    """A tag that has no partner, as in `copy <file>`, is a word to keep."""
    text = message.text
    found = list(_TAG.finditer(text))
    closers = _closers(found)
    is_markup = bool(closers or ENTITY.search(text))
    parts, done, ends = [], 0, set(closers.values())
    for tag in found:
        if tag.start() < done:
            continue
        name, end = (tag[2] or "").lower(), tag.end()
        if tag in closers and (name in KEPT or NO_TRANSLATION.search(tag[0])):
            role, end = Role.BREAK if name in BLOCKS else Role.WORD, closers[tag].end()
        elif name in ("br", "hr", "p", "li") or (name in BLOCKS and (tag in closers or tag[1])):
            role, is_markup = Role.BREAK, True
        elif tag in closers or tag in ends:
            role = Role.CLOSING if tag[1] else Role.OPENING
        elif name == "img" or tag[0].endswith(("/>", "-->")):
            role, is_markup = Role.PICTURE, True
        else:
            role = Role.WORD
        parts += [text[done : tag.start()], message.code(text[tag.start() : end], role, name=name)]
        done = end
    message.text = "".join([*parts, text[done:]])
    if not is_markup:
        return as_it_is
    return entities(message, bare={sign for sign in "&<>" if sign in ENTITY.sub("", message.text)})


def entities(message: Message, bare: set[str], pattern: re.Pattern[str] = ENTITY) -> Escape:
    """A sign that the source spells as an entity is spelt so again.

    Args:
        bare: Which of `&<>` are written as they are, wherever they cannot be taken for markup.
    """
    spellings = {sign: html.escape(sign) for sign in "&<>"}

    def read(entity: re.Match[str]) -> str:
        text = without_codes(html.unescape(entity[0]))
        if not entity[0].endswith(";") or text.isalpha():
            return text
        if len(text) != 1 or (text.isascii() and text not in "&<>'\""):
            return message.code(entity[0], Role.WORD)
        spellings[text] = entity[0]
        return text

    message.text = pattern.sub(read, message.text)

    def escape(text: str) -> str:
        def spelt(sign: re.Match[str]) -> str:
            following = text[sign.start() : sign.start() + 40]
            if sign[0] == "&":
                is_safe = html.unescape(following) == following and not ENTITY.match(following)
            else:
                is_safe = sign[0] == ">" or following[1:2] in (" ", "=")
            return sign[0] if sign[0] in bare and is_safe else spellings[sign[0]]

        return re.sub(f"[{re.escape(''.join(spellings))}]", spelt, text)

    return escape


def _closers(found: list[re.Match[str]]) -> dict[re.Match[str], re.Match[str]]:
    closers, unclosed = {}, dict[str, list[re.Match[str]]]()
    for tag in found:
        if tag[2] and not tag[0].endswith("/>"):
            openers = unclosed.setdefault(tag[2].lower(), [])
            if not tag[1]:
                openers.append(tag)
            elif openers:
                closers[openers.pop()] = tag
    return closers
