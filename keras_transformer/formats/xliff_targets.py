"""XLIFF files. Each inline element goes to the model as a numbered tag, and comes back itself."""

import copy
import functools
import html
from collections.abc import Iterator, Sequence
from typing import Any

from lxml import etree

from keras_transformer.common.languages import standard_tag
from keras_transformer.common.text_files import TextFile
from keras_transformer.formats import xliff
from keras_transformer.formats.document import Entry, Untranslatable

_REVIEWED = ("reviewed", "signed-off", "final")
_ENCLOSING = ("g", "pc", "mrk")
_ENDS_OF = {
    "bpt": "ept",
    "bx": "ex",
    "sc": "ec",
    "sm": "em",
}  # Pairs of elements that are siblings.


class XliffDocument:
    def __init__(self, file: TextFile, language: str | None, retranslate: bool) -> None:
        self._file, self._retranslate = xliff.Xliff(file), retranslate
        self.languages = self._file.languages()
        holders, _, attribute = self._file.language_holders()
        for holder in holders if language else ():
            holder.set(attribute, holder.get(attribute) or standard_tag(language or ""))

    def entries(self) -> Iterator[Entry]:
        for segment in self._file.segments():
            if self._retranslate or not _is_translated(segment):
                text = _Inline(segment.source).markup
                fill = functools.partial(self._fill, segment)
                yield Entry(f"line {segment.holder.sourceline}", [text], True, fill)

    def as_bytes(self) -> bytes:
        return etree.tostring(self._file.tree, encoding="UTF-8", xml_declaration=True) + b"\n"

    def _fill(self, segment: xliff.Segment, translations: Sequence[str]) -> None:
        holder, source, old = segment
        try:
            translated = etree.fromstring(f"<target>{translations[0]}</target>")
        except etree.XMLSyntaxError:
            raise Untranslatable("the model wrote a character that XML cannot hold") from None
        target = source.makeelement(
            source.tag.rpartition("}")[0] + "}" * ("}" in source.tag) + "target"
        )
        _Inline(source).fill(target, translated)
        if old is None:
            before = source.getprevious()
            target.tail, source.tail = source.tail, holder.text if before is None else before.tail
            source.addnext(target)
        else:
            target.attrib.update(old.attrib)
            target.tail = old.tail
            holder.replace(old, target)
        if self._file.is_version_1:
            target.set("state", "needs-review-translation")
            holder.attrib.pop("approved", None)
        else:
            holder.attrib.update({"state": "translated", "subState": xliff.FOR_REVIEW})


class _Inline:
    """A source's content as markup, in which a tag's name tells the elements that it stands for."""

    def __init__(self, source: Any) -> None:
        self._elements: dict[str, list[Any]] = {}
        self.markup = self._as_markup(source)

    def fill(self, target: Any, translated: Any) -> None:
        _append_text(target, translated.text)
        for tag in translated:
            first, *others = self._elements[tag.get("n")]
            if tag.tag == "g" and not others:
                self.fill(etree.SubElement(target, first.tag, first.attrib), tag)
            else:
                _append_copy(target, first)
                for end in others:
                    self.fill(target, tag)
                    _append_copy(target, end)
            _append_text(target, tag.tail)

    def _as_markup(self, element: Any) -> str:
        parts, unclosed = [_escaped(element.text)], list[tuple[int, str]]()
        for child in element:
            name, number = xliff.name_of(child), str(len(self._elements))
            self._elements[number] = [child]
            is_kept = (
                child.get("translate") == "no" or child.get("mtype") == "protected"
                if name
                else True
            )
            if name in _ENCLOSING and not is_kept:
                parts.append(f'<g n="{number}">{self._as_markup(child)}</g>')
            elif unclosed and _closes(child, self._elements[unclosed[-1][1]][0]):
                place, start = unclosed.pop()
                self._elements[start].append(child)
                parts[place] = f'<g n="{start}">'
                parts.append("</g>")
            else:
                unclosed += [(len(parts), number)] * (name in _ENDS_OF)
                parts.append(f'<code n="{number}">x</code>')
            parts.append(_escaped(child.tail))
        return "".join(parts)


def _closes(end: Any, start: Any) -> bool:
    if xliff.name_of(end) != _ENDS_OF[xliff.name_of(start)]:
        return False
    return (end.get("startRef") or end.get("rid") or end.get("id")) == (
        start.get("rid") or start.get("id")
    )


def _is_translated(segment: xliff.Segment) -> bool:
    """A target that only repeats its source, and says that it is still to do, is not."""
    if segment.holder.get("approved") == "yes" or segment.state in _REVIEWED:
        return True
    if segment.target is None:
        return False
    words = xliff.words_of(segment.target).strip()
    is_to_do = segment.state in ("new", "needs-translation", "initial")
    is_copy = is_to_do and words == xliff.words_of(segment.source).strip()
    return bool(words or len(segment.target)) and not is_copy


def _escaped(text: str | None) -> str:
    return html.escape(text or "", quote=False)


def _append_copy(parent: Any, element: Any) -> None:
    parent.append(copy.deepcopy(element))
    parent[-1].tail = None


def _append_text(parent: Any, text: str | None) -> None:
    if len(parent):
        parent[-1].tail = (parent[-1].tail or "") + (text or "")
    else:
        parent.text = (parent.text or "") + (text or "")
