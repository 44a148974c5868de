"""Inline HTML and XML, as patterns for RE2. Nothing is parsed, so nothing can be malformed."""

import functools
import html.entities

import tensorflow as tf

from keras_transformer.protection.spans import Kind, Spans, kinds_by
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
_TAG = f"</?{_NAME}{_ATTRIBUTES}/?>"
_RAW = "|".join(f"(?is:<{name}{_ATTRIBUTES}>.*?</{name}\\s*>)" for name in ("script", "style"))
_DECLARATION = r"(?s:<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>)|<![A-Za-z][^<>]*>"
_ENTITY = r"&(?:[A-Za-z][A-Za-z0-9]*|#\d+|#[xX][0-9A-Fa-f]+);"
_KEPT = r"""(?is)<(?:(?:code|pre)(?:\s.*)?|.*\stranslate\s*=\s*(?:"no"|'no'|no\b).*)>"""

PARAGRAPH = "\u2029"  # Stands for block markup while sentences are split.


def split_markup(rows: Spans) -> Spans:
    """Tags and entities as spans of their own. What is not to be translated is one span."""
    spans = rows.split(f"{_RAW}|{_DECLARATION}|{_TAG}", _kind_of_tag)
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


def escaped(text: tf.Tensor, quotes_too: tf.Tensor | bool = False) -> tf.Tensor:
    for character, entity in {"&": "&amp;", "<": "&lt;", ">": "&gt;"}.items():
        text = tf.strings.regex_replace(text, character, entity)
    return tf.where(quotes_too, tf.strings.regex_replace(text, '"', "&quot;"), text)


def _kind_of_tag(finds: tf.Tensor) -> tf.Tensor:
    patterns = {
        "(?s)</.*": Kind.CLOSING,
        rf"(?is)<[!?].*|.*/>|<(?:{_VOID}|br|hr|link|meta|script|style)[\s>].*": Kind.PICTURE,
    }
    return kinds_by(finds, patterns, tf.constant(Kind.OPENING))


def _kind_of_entity(finds: tf.Tensor) -> tf.Tensor:
    spaces = "&(?:nbsp|ensp|emsp|thinsp|#160|#[xX]0*[aA]0|#8239|#8201);"
    return kinds_by(
        finds, {"&(?:amp|quot);": Kind.TERM, spaces: Kind.SPACE}, tf.constant(Kind.PICTURE)
    )


def _with_kept_elements_whole(spans: Spans) -> Spans:
    """Joins each element that is empty or not to be translated, with all that it holds."""
    step = tf.cast(spans.are(Kind.OPENING), tf.int32) - tf.cast(spans.are(Kind.CLOSING), tf.int32)
    closer = _closers(spans, step)
    places, count = tf.range(tf.size(step)), tf.size(step)
    is_filled = tf.cast(tf.strings.strip(spans.text) != "", tf.int32)
    filled_before = tf.cumsum(is_filled, exclusive=True)
    is_empty = tf.equal(tf.gather(filled_before, tf.maximum(closer, 0)) - filled_before, 1)
    is_kept = (closer > 0) & tf.strings.regex_full_match(spans.text, _KEPT)

    starts = tf.cast(is_kept | (closer > 0) & is_empty, tf.int32)
    ends = tf.math.unsorted_segment_sum(starts, closer, count)
    is_first = tf.equal(tf.cumsum(starts - ends, exclusive=True), 0)
    group = tf.cumsum(tf.cast(is_first, tf.int32)) - 1
    kind = tf.where(is_kept, Kind.PLACEHOLDER, tf.where(starts > 0, Kind.PICTURE, spans.kind))
    first = spans._replace(kind=kind).at(places[is_first])
    return first._replace(
        text=tf.strings.unsorted_segment_join(spans.text, group, tf.size(first.text))
    )


def _closers(spans: Spans, step: tf.Tensor) -> tf.Tensor:
    """For each opening tag, the span that closes it, by name and depth. Otherwise -1."""
    tags = indices_of(step != 0)
    names = tf.strings.regex_replace(tf.gather(spans.text, tags), rf"(?s)^</?({_NAME}).*", r"\1")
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
    blocks = tf.where(spans.are(Kind.BLOCK), spans.owner, -1)
    before, after = tf.concat([[-1], blocks], 0)[:-1], tf.concat([blocks, [-1]], 0)[1:]
    beside = tf.equal(before, spans.owner) | tf.equal(after, spans.owner)
    kind = tf.where(spans.are(Kind.SPACE), tf.where(beside, Kind.BLOCK, Kind.TEXT), spans.kind)
    return spans._replace(kind=kind)


@functools.cache
def _characters() -> Table:
    """The entities that the model reads as characters."""
    named = {f"&{n}": c for n, c in html.entities.html5.items() if n.endswith(";") and len(c) == 1}
    for code in (*range(0x530), 0x2019):
        named |= dict.fromkeys((f"&#{code};", f"&#x{code:x};", f"&#x{code:X};"), chr(code))
    read = {name: c for name, c in named.items() if c in "'’" or (c.isalpha() and c < "\u0530")}
    read |= {"&amp;": "&", "&quot;": '"'}
    with tf.init_scope():
        return Table.of(as_strings(list(read)), as_strings(list(read.values())))
