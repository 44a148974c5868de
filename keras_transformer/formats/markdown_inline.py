"""A Markdown paragraph as a message. markdown-it parses it, and says where each code stood."""

import functools
import re
from collections.abc import Callable
from typing import Any

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline

from keras_transformer.formats.html_page import code_of
from keras_transformer.formats.html_tokens import tokens_of
from keras_transformer.formats.inline.message import (
    CODE,
    Escape,
    Layer,
    Message,
    Role,
    without_codes,
)
from keras_transformer.formats.markdown_asides import aside

# What site generators and GitHub add to CommonMark, by the role that it plays in a sentence.
_EXTENSIONS = {
    Role.BREAK: re.compile(
        r"\A\[[ xX]\] |(?<![^\n])(?:\[![A-Z]+\]|\[\^[^\]\s]+\]:|: +)"
        r"|\{%[^{}]*%\}|\{\{[<%][^{}]*\}\}|\{(?:#|: ?[.#]|/\*)[^{}]*\}|\$\$[^$]+\$\$"
    ),
    Role.PICTURE: re.compile(r"\[\^[^\]\s]+\]|:[a-z][a-z\d_+]+:"),
    Role.WORD: re.compile(
        r"\{\{[^{}]*\}\}|\[\[[^\[\]\n]+\]\]|\$(?![\s\d])[^$\n]+(?<!\s)\$"
        r"|<(code|kbd|samp|var)\b[^<>]*>.{0,500}?</\1>"
        r"""|<(\w+)\s[^<>]*translate=["']?no\b[^<>]*>.{0,500}?</\2>"""
    ),
}
_TO_ESCAPE = re.compile(
    rf"[\\`*\[\]<~$]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|\{{(?=[{{%#:/])|!(?={CODE})|(?<!\S)#+\Z"
)
_STARTS_A_BLOCK = re.compile(
    r"^( *(?:\d{1,9}(?=[.)](?: |$)))?)((?<=\d)[.)]|[-+=#>|:])", re.MULTILINE
)


@functools.cache
def parser() -> MarkdownIt:
    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    markdown.block.ruler.before(
        "table", "aside", aside, {"alt": ["paragraph", "blockquote", "list"]}
    )
    markdown.inline.ruler.before("text", "extension", _extension)
    for name, rule in {
        "backticks": rules_inline.backtick,
        "link": rules_inline.link,
        "image": rules_inline.image,
        "autolink": rules_inline.autolink,
        "newline": rules_inline.newline,
        "escape": rules_inline.escape,
    }.items():
        markdown.inline.ruler.at(name, _keeping_source(rule))
    return markdown


def inline_layer(definitions: dict[str, Any], is_paragraph: bool) -> Layer:
    """`definitions` are those of the file's reference links. Only a paragraph could turn a list."""

    def layer(message: Message) -> Escape:
        tokens = parser().parseInline(message.text, definitions)[0].children or []
        parts, is_address = [], False
        for token in tokens:
            raw = token.meta.get("raw", "")
            if token.markup == "autolink":
                is_address = token.nesting > 0
                parts.append("" if is_address else message.code(raw, Role.WORD, name="link"))
            elif not is_address:
                parts.append(_part(message, token, raw, definitions))
        message.text = "".join(parts)

        def escape(text: str) -> str:
            def escaped(sign: re.Match[str]) -> str:
                following = message.codes.get(text[sign.end() : sign.end() + 1])
                is_harmless = sign[0] == "!" and following and not following.raw.startswith("[")
                return sign[0] if is_harmless else "\\" + sign[0]

            text = _TO_ESCAPE.sub(escaped, text)
            return _STARTS_A_BLOCK.sub(r"\1\\\2", text) if is_paragraph else text

        return escape

    return layer


def _part(message: Message, token: Any, raw: str, definitions: dict[str, Any]) -> str:
    kind = token.type.rpartition("_")[0]
    if token.type == "text":
        return without_codes(token.content)
    if token.type == "softbreak":
        return raw
    if token.type == "hardbreak":
        return message.code(raw if raw.startswith("\\") else f"  {raw}", Role.BREAK)
    if token.type == "extension":
        return message.code(token.content, token.meta["role"])
    if token.type == "html_inline":
        return code_of(message, token.content, next(tokens_of(token.content, lambda _: False)))
    if token.type == "image":
        label = token.content
        inner = Message(label, [inline_layer(definitions, is_paragraph=False)])
        alt = message.code(label, Role.WORD, inner=inner)
        return message.code(f"![{alt}{token.meta['target']}", Role.PICTURE)
    if token.nesting > 0:
        return message.code("[" if kind == "link" else token.markup, Role.OPENING, name=kind)
    if token.nesting < 0:
        return message.code(token.meta.get("target", token.markup), Role.CLOSING, name=kind)
    return message.code(raw, Role.WORD)


def _extension(state: StateInline, silent: bool) -> bool:
    for role, pattern in _EXTENSIONS.items():
        if found := pattern.match(state.src, state.pos, state.posMax):
            if not silent:
                token = state.push("extension", "", 0)
                token.content, token.meta["role"] = found[0], role
            state.pos = found.end()
            return True
    return False


def _keeping_source(
    rule: Callable[[StateInline, bool], bool],
) -> Callable[[StateInline, bool], bool]:
    def keeping(state: StateInline, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens)
        if not rule(state, silent):
            return False
        if len(state.tokens) > count:
            meta = state.tokens[-1].meta
            meta["raw"] = state.src[start : state.pos]
            if meta["raw"].startswith(("[", "![")):
                meta["target"] = _target(state, state.src.index("[", start))
        return True

    return keeping


def _target(state: StateInline, start: int) -> str:
    """From the end of a link's text on. A text that is its own label is about to change."""
    end = state.md.helpers.parseLinkLabel(state, start)
    target = state.src[end : state.pos]
    return f"][{state.src[start + 1 : end]}]" if target in ("]", "][]") else target
