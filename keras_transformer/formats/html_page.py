"""Whole HTML pages, and parts of them."""

import html
import itertools
import re
from collections.abc import Callable, Iterator

from keras_transformer.common.languages import language_code, standard_tag
from keras_transformer.formats.document import Entry, Paragraphs, Splices
from keras_transformer.formats.html_tokens import (
    ATTRIBUTE,
    Token,
    attributes_of,
    tokens_of,
    unquoted,
)
from keras_transformer.formats.inline import fields, layout, tags
from keras_transformer.formats.inline.message import (
    A_CODE,
    MAX_CHARACTERS,
    Escape,
    Layer,
    Message,
    Role,
)

_PROSE = {"alt", "title", "placeholder", "aria-label", "aria-description"}
_PROSE_METADATA = re.compile(r"(?:og:|twitter:)?(?:title|description)")
_ANY_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[A-Za-z][A-Za-z\d]*);?")
_CHARSET = re.compile(r"""(charset\s*=\s*["']?)(?!utf-8)[\w.-]+""", re.IGNORECASE)
_LINE_END = re.compile("\n")
_ROLES = {"start": Role.OPENING, "end": Role.CLOSING, "empty": Role.PICTURE, "other": Role.MARK}


class HtmlPage(Paragraphs):
    encoding_declaration = rb"""(?i)<meta\s[^<>]*charset\s*=\s*["']?([\w.-]+)"""

    def _parse(self) -> None:
        root = next((t for t in self._start_tags() if t.name not in ("head", "meta")), None)
        if root and root.name == "html":
            self.languages = (self._attributes(root).get("lang") or None, None)
        for kind, start, end, is_kept in paragraphs_in(self.text, self._is_foreign):
            self._add_paragraph(kind, start, end, is_kept)
        self._add_between(len(self.text))

    def messages(self, entry: Entry) -> list[Message]:
        return [message_of(entry.text, self._is_foreign, entry.place[2])]

    def adapted(self) -> str:
        splices, own = Splices(self.text), language_code(self.wanted[0] or self.languages[0] or "")
        for token in self._start_tags():
            tag = self.text[token.start : token.end]
            language = self._attributes(token).get("lang", "")
            is_own = token.name == "html" or (own and language_code(language) == own)
            if token.name == "meta":
                splices.replace(token.start, token.end, _CHARSET.sub(r"\1utf-8", tag))
            elif self.wanted[1] and is_own and not token.is_kept:
                splices.replace(token.start, token.end, _in_language(tag, self.wanted[1]))
        return str(splices)

    def _start_tags(self) -> Iterator[Token]:
        return (t for t in tokens_of(self.text, lambda _: False) if t.kind in ("start", "empty"))

    def _attributes(self, token: Token) -> dict[str, str]:
        return attributes_of(self.text[token.start : token.end])

    def _is_foreign(self, language: str) -> bool:
        """By the time that text is translated, the source's language has become the target's."""
        own = {language_code(name or "") for name in (self.languages[0], self.wanted[1])}
        return bool(language and self.wanted[1]) and language_code(language) not in own | {None}


def paragraphs_in(
    text: str, is_foreign: Callable[[str], bool]
) -> Iterator[tuple[str, int, int, bool]]:
    """Each run of text and inline elements, and each other tag that has text in an attribute.

    Yields:
        Its kind, start and end, and whether it lies in an element that is not to be translated.
    """
    tokens = tokens_of(text, is_foreign)
    for parts_text, group in itertools.groupby(tokens, lambda token: token.parts_text):
        run = list(group)
        if parts_text:
            for token in run:
                if token.name and any(_prose_attributes(text[token.start : token.end], token.name)):
                    yield "tag", token.start, token.end, token.is_within_kept
            continue
        for start, end in _in_parts(text, run):
            if words := text[start:end].strip():
                start = text.index(words, start)
                yield "text", start, start + len(words), run[0].is_within_kept


def _in_parts(text: str, run: list[Token]) -> Iterator[tuple[int, int]]:
    """A run that is too long for one message is cut where a line ends with a sentence."""
    cuts = [run[0].start, run[-1].end]
    if cuts[1] - cuts[0] > MAX_CHARACTERS // 2:
        prose = (token for token in run if token.kind == "text" and not token.is_kept)
        ends = (found for t in prose for found in _LINE_END.finditer(text, t.start, t.end))
        lines = (end.start() for end in ends)
        cuts[1:1] = [end for end in lines if layout.ends_a_sentence(text[max(0, end - 20) : end])]
    return itertools.pairwise(cuts)


def message_of(raw: str, is_foreign: Callable[[str], bool], is_kept: bool) -> Message:
    def markup(message: Message) -> Escape:
        text, parts = message.text, []
        tokens = tokens_of(text, is_foreign, is_kept)
        for kept, group in itertools.groupby(tokens, lambda token: token.is_kept):
            run = list(group)
            if kept:
                is_picture = run[0].name == "img" or run[0].kind == "other"
                role = Role.BREAK if is_kept else Role.PICTURE if is_picture else Role.WORD
                parts.append(message.code(text[run[0].start : run[-1].end], role, name=run[0].name))
                continue
            for token in run:
                piece = text[token.start : token.end]
                parts.append(piece if token.kind == "text" else code_of(message, piece, token))
        message.text = "".join(parts)
        return tags.entities(message, set(), _ANY_ENTITY)

    return Message(raw, [fields.templates, markup], layout.flowing)


def code_of(message: Message, tag: str, token: Token) -> str:
    """For a tag. Its `alt` and the like are messages of their own."""
    splices = Splices(tag)
    for found in _prose_attributes(tag, token.name):
        quote = found[2][0] if found[2][0] in "'\"" else '"'
        value = "".join(message.codes[c].raw if A_CODE.match(c) else c for c in unquoted(found[2]))
        inner = Message(value, [fields.templates, _value_layer(quote)], layout.flowing)
        splices.replace(*found.span(2), quote + message.code(value, Role.WORD, inner=inner) + quote)
    role = Role.MARK if token.name == "wbr" else _ROLES[token.kind]
    return message.code(str(splices), Role.BREAK if token.parts_text else role, name=token.name)


def _prose_attributes(tag: str, name: str) -> Iterator[re.Match[str]]:
    attributes, prose = attributes_of(tag), set(_PROSE)
    if name == "meta":
        label = attributes.get("name") or attributes.get("property", "")
        prose = {"content"} if _PROSE_METADATA.fullmatch(label.lower()) else set()
    elif name == "input" and attributes.get("type", "").lower() in ("submit", "reset", "button"):
        prose.add("value")
    elif name in ("optgroup", "option", "track"):
        prose.add("label")
    elif name in ("link", "style"):  # Their titles name sets of style sheets.
        prose = set()
    return (x for x in ATTRIBUTE.finditer(tag) if x[1].lower() in prose and unquoted(x[2] or ""))


def _value_layer(quote: str) -> Layer:
    def layer(message: Message) -> Escape:
        escape = tags.entities(message, set(), _ANY_ENTITY)
        return lambda text: escape(text).replace(quote, html.escape(quote))

    return layer


def _in_language(tag: str, language: str) -> str:
    value = f'"{html.escape(standard_tag(language))}"'
    splices, found = Splices(tag), list(ATTRIBUTE.finditer(tag))
    for attribute in found:
        if attribute[1].lower() in ("lang", "xml:lang") and "{" not in attribute[0]:
            splices.replace(*attribute.span(), f"{attribute[1]}={value}")
    if not any(attribute[1].lower() == "lang" for attribute in found):
        splices.insert(len("<html"), f" lang={value}")
    return str(splices)
