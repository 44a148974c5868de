"""Inline HTML and XML, as patterns for RE2. Nothing is parsed, so nothing can be malformed."""

import functools
import html.entities

import tensorflow as tf

from keras_transformer.protection.spans import HINT, Kind, Spans, kinds_by
from keras_transformer.text.characters import CASED, IN_A_WORD
from keras_transformer.text.cleaning import as_strings
from keras_transformer.text.tables import (
    Table,
    earlier_equals,
    indices_of,
    keyed,
    places_in,
    sums_before,
)

_BLOCKS = (
    "address|article|aside|blockquote|body|br|button|caption|dd|details|dialog|div|dl|dt|fieldset"
    "|figcaption|figure|footer|form|h[1-6]|head|header|hr|html|legend|li|link|main|meta|nav|ol"
    "|optgroup|option|p|pre|script|section|select|style|summary|table|tbody|td|textarea|tfoot|th"
    "|thead|title|tr|ul"
)
_VOID = "area|base|col|embed|img|input|track|wbr"

_ATTRIBUTES = r"""(?:\s(?:"[^"]*"|'[^']*'|[^<>])*?)?"""
_NAME = r"[A-Za-z_][\w:.-]*"
_TAG = rf"</?{_NAME}{_ATTRIBUTES}/?>|</?\d+>|<\d+ ?/>"
# A subscript or superscript, unless it holds several words. A footnote's holds a link.
_SCRIPT = (
    r"(?i:<su[bp](?:\s[^<>]*)?>(?:<[^<>/][^<>]*>){0,2}(?:[^<>\s]|[\d,+-] | [\d+-])+"
    r"(?:</\w+>){0,2}?</su[bp]>)"
)
_RAW = "|".join(f"(?is:<{name}{_ATTRIBUTES}>.*?</{name}\\s*>)" for name in ("script", "style"))
_DECLARATION = r"(?s:<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>)|<![A-Za-z][^<>]*>"
# As in a browser, a number and the oldest names need no semicolon.
_OLD_NAMES = sorted((n for n in html.entities.html5 if n[-1] != ";"), key=len, reverse=True)
_ENTITY = rf"&(?:[A-Za-z][A-Za-z0-9]*;|#\d+;?|#[xX][0-9A-Fa-f]+;?|{'|'.join(_OLD_NAMES)})"
_KEPT = r"""(?is)<(?:(?:code|pre)(?:\s.*)?|.*\stranslate\s*=\s*(?:"no"|'no'|no\b).*)>"""

_EMPTY_TAG = "\x05"
_NOTED_WORD = rf"(^|[^\pL\pN{HINT}])(\pL\p{{Ll}}{{2,}}|[{CASED}]{{6,}}){HINT}"
_PART_OF_A_FORMULA = rf"{HINT}?{IN_A_WORD}+(?:[.,]\d+)*{HINT}|{HINT}{IN_A_WORD}+"

PARAGRAPH = "\u2029"  # Stands for block markup while sentences are split.


def split_markup(rows: Spans) -> Spans:
    """Tags and entities as spans of their own. What is not to be translated is one span."""
    spans = rows.split(f"{_RAW}|{_DECLARATION}|{_SCRIPT}|{_TAG}", _kind_of_tag)
    spans = _with_kept_elements_whole(spans)
    is_block = tf.strings.regex_full_match(spans.text, rf"(?is)<(?:/?(?:{_BLOCKS})[\s/>]|\?|!\w).*")
    kind = tf.where(is_block & ~spans.are(Kind.TEXT), Kind.BLOCK, spans.kind)
    return _with_blocks_spaces(spans._replace(kind=kind))


def split_entities(spans: Spans) -> Spans:
    """A letter's entity becomes that letter, since the word that holds it is to be translated."""
    spans = spans.split(_ENTITY, _kind_of_entity)
    letters = _characters().get(spans.text, "")
    is_entity = ~spans.are(Kind.TEXT) & (letters != "")
    return Spans(
        tf.where(is_entity, letters, spans.text),
        tf.where(is_entity & ~spans.are(Kind.TERM), Kind.TEXT, spans.kind),
        spans.owner,
    )


def with_scripts_attached(spans: Spans) -> Spans:
    """Keeps each subscript and superscript on its own characters.

    A formula, as in "10<sup>6</sup>", is one placeholder. A word with a footnote is translated, so
    it is treated as an element, which an empty tag opens and the footnote closes.
    """
    is_script, is_text = spans.are(Kind.PICTURE) & spans.match(_SCRIPT), spans.are(Kind.TEXT)
    text = tf.where(is_text & spans.follow(is_script), HINT, "") + spans.text
    text += tf.where(is_text & spans.precede(is_script), HINT, "")
    noted = tf.strings.regex_replace(text, _NOTED_WORD, rf"\1{_EMPTY_TAG}\2")
    kind = tf.where(spans.follow(noted != text), Kind.CLOSING, spans.kind)
    spans = Spans(noted, kind, spans.owner).split(
        f"{_EMPTY_TAG}|{_PART_OF_A_FORMULA}",
        lambda finds: tf.where(finds == _EMPTY_TAG, Kind.OPENING, Kind.PLACEHOLDER),
    )
    return spans._replace(text=tf.strings.regex_replace(spans.text, f"[{HINT}{_EMPTY_TAG}]", ""))


def escaped(text: tf.Tensor, quotes_too: tf.Tensor | bool = False) -> tf.Tensor:
    for character, entity in {"&": "&amp;", "<": "&lt;", ">": "&gt;"}.items():
        text = tf.strings.regex_replace(text, character, entity)
    return tf.where(quotes_too, tf.strings.regex_replace(text, '"', "&quot;"), text)


def _kind_of_tag(finds: tf.Tensor) -> tf.Tensor:
    patterns = {
        "(?s)</.*": Kind.CLOSING,
        _SCRIPT: Kind.PICTURE,
        rf"(?is)<[!?].*|.*/>|<(?:{_VOID}|br|hr|link|meta|script|style)[\s>].*": Kind.PICTURE,
    }
    return kinds_by(finds, patterns, tf.constant(Kind.OPENING))


def _kind_of_entity(finds: tf.Tensor) -> tf.Tensor:
    spaces = "&(?:nbsp|ensp|emsp|thinsp|#160|#[xX]0*[aA]0|#8239|#8201);?"
    return kinds_by(
        finds, {"(?i)&(?:amp|quot);?": Kind.TERM, spaces: Kind.SPACE}, tf.constant(Kind.PICTURE)
    )


def _with_kept_elements_whole(spans: Spans) -> Spans:
    """Joins each element that is empty or not to be translated, with all that it holds."""
    step = tf.cast(spans.are(Kind.OPENING), tf.int32) - tf.cast(spans.are(Kind.CLOSING), tf.int32)
    closer = _closers(spans, step)
    is_filled = tf.cast(tf.strings.strip(spans.text) != "", tf.int32)
    filled_before = tf.cumsum(is_filled, exclusive=True)
    is_empty = tf.equal(tf.gather(filled_before, tf.maximum(closer, 0)) - filled_before, 1)
    is_kept = (closer > 0) & tf.strings.regex_full_match(spans.text, _KEPT)

    starts = tf.cast(is_kept | (closer > 0) & is_empty, tf.int32)
    ends = tf.math.unsorted_segment_sum(starts, closer, tf.size(step))
    is_first = tf.equal(tf.cumsum(starts - ends, exclusive=True), 0)
    kind = tf.where(is_kept, Kind.PLACEHOLDER, tf.where(starts > 0, Kind.PICTURE, spans.kind))
    return spans._replace(kind=kind).merged(~is_first)


def _closers(spans: Spans, step: tf.Tensor) -> tf.Tensor:
    """For each opening tag, the span that closes it, by name and depth. Otherwise -1."""
    tags = indices_of(step != 0)
    names = tf.strings.regex_replace(tf.gather(spans.text, tags), r"(?s)^</?([\w:.-]+).*", r"\1")
    _, group = tf.unique(keyed(tf.gather(spans.owner, tags), tf.strings.lower(names)))
    group, order = tf.math.top_k(-group, tf.size(tags))
    tags = tf.gather(tags, order)
    steps = tf.gather(step, tags)
    depth = sums_before(steps, -group) + tf.minimum(steps, 0)
    _, opener = earlier_equals(keyed(group, tf.strings.as_string(depth)))
    closes = (steps < 0) & (opener >= 0)
    openers = tf.gather(tags, opener[closes])
    return tf.tensor_scatter_nd_update(tf.fill(tf.shape(step), -1), openers[:, None], tags[closes])


def _with_blocks_spaces(spans: Spans) -> Spans:
    """The spaces beside a block tag are the document's layout, and are kept with the tag."""
    spans = spans.split(r"^\s+|\s+$", lambda _: tf.constant(Kind.SPACE))
    spans = spans.at(indices_of((spans.text != "") | tf.equal(places_in(spans.owner), 0)))
    is_block = spans.are(Kind.BLOCK)
    beside = spans.follow(is_block) | spans.precede(is_block)
    kind = tf.where(spans.are(Kind.SPACE), tf.where(beside, Kind.BLOCK, Kind.TEXT), spans.kind)
    return spans._replace(kind=kind)


@functools.cache
def _characters() -> Table:
    """The entities that the model reads as characters."""
    named = {f"&{n}": c for n, c in html.entities.html5.items() if len(c) == 1}
    for code in (*range(0x530), 0x2019):
        for number in (f"{code}", f"x{code:x}", f"x{code:X}", f"x{code:04x}", f"x{code:04X}"):
            named |= dict.fromkeys((f"&#{number};", f"&#{number}"), chr(code))
    read = {name: c for name, c in named.items() if c in "'’\xad" or (c.isalpha() and c < "\u0530")}
    read |= {name: c for name, c in named.items() if c in '&"' and name[1] != "#"}
    with tf.init_scope():
        return Table.of(as_strings(list(read)), as_strings(list(read.values())))
