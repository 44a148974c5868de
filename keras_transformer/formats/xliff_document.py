"""XLIFF files, as documents. Only targets and their states are written anew."""

import html
from collections import defaultdict
from typing import Any, NamedTuple, Self

from keras_transformer.common.languages import standard_tag
from keras_transformer.formats.document import (
    Document,
    Entry,
    Key,
    Order,
    Origin,
    Splices,
    check_count,
    indentation_at,
)
from keras_transformer.formats.inline import layout
from keras_transformer.formats.inline.accelerators import accelerator_of
from keras_transformer.formats.inline.message import Message
from keras_transformer.formats.inline.strings import layers_of
from keras_transformer.formats.xliff import (
    OUR_STATES,
    Segment,
    Xliff,
    inherited,
    is_blank,
    words_of,
)
from keras_transformer.formats.xliff_codes import inline_layers, kept_ranges_of
from keras_transformer.formats.xliff_merging import (
    changed_segments,
    merge,
    outline_of,
    renamed,
    reorder,
    units_of,
)
from keras_transformer.formats.xml import XML_ENCODING
from keras_transformer.formats.xml_source import declaring_utf8, prefix_of

_SIGNED_OFF = ("reviewed", "signed-off", "final")
_TO_DO = ("new", "needs-translation", "initial")
_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


class _Place(NamedTuple):
    segment: Segment
    source: Any
    kept_ranges: set[str]


class XliffDocument(Document):
    encoding_declaration = XML_ENCODING
    is_bilingual = True

    def _parse(self) -> None:
        check_count(self.text.count("<source"), self.path)
        self._file = Xliff(self.text, self.path)
        self.languages = self._file.languages()
        self._changes: dict[Segment, dict[Any, tuple[str, str]]] = defaultdict(dict)
        has_ranges, no_ranges = "sm " in self.text, (set[str](), set[Any]())
        for file_name, units in units_of(self._file).items():
            for unit_id, unit in units.items():
                ranges, covered = kept_ranges_of(unit) if has_ranges else no_ranges
                parts = [(s, *part) for s in self._file.segments(unit) for part in s.parts()]
                for number, (segment, source, target) in enumerate(parts):
                    if source not in covered:
                        key = (file_name, unit_id, number)
                        self._add_part(key, _Place(segment, source, ranges), target)

    def _add_part(self, key: tuple[str, str, int], place: _Place, target: Any) -> None:
        segment, source = place.segment, outline_of(place.source)
        # A target that only repeats its source, and says that it is still to do, is none.
        is_empty = is_blank(target) or (segment.state in _TO_DO and outline_of(target) == source)
        is_approved = segment.holder.get("approved") == "yes" or segment.state in _SIGNED_OFF
        self._add(
            key,
            self._file.spans[segment.holder].start,
            source,
            "" if is_empty else self._file.content(target),
            place,
            is_approved=is_approved or (segment.state == "translated" and not is_empty),
        )

    def messages(self, entry: Entry) -> list[Message]:
        _, source, ranges = entry.place
        raw, words = self._file.content(source), words_of(source)
        language = self.languages[1] or self.wanted[1]
        layers = [
            *inline_layers(raw, ranges),
            *layers_of(words, language, has_tags="<" in words or "&" in words),
            *accelerator_of(words.strip()),
        ]
        is_indented = "\n  " in words or "\n\t" in words
        flows = is_indented and inherited(source, _XML_SPACE) != "preserve"
        return [Message(raw, layers, layout.flowing if flows else layout.in_lines)]

    def keyed_as(self, source: Self, ours: set[Key]) -> Self:
        return self.with_text(renamed(self._file, source._file))

    def lists(self, source: Self) -> dict[Key, tuple[int, int]]:
        changed = changed_segments(self._file, source._file)
        return {key: (len(own), len(theirs)) for key, (own, theirs) in changed.items()}

    def reordered(self, source: Self, orders: dict[Key, Order]) -> str:
        return reorder(self._file, source._file, orders)

    def merged(self, source: Self) -> str:
        return merge(self._file, source._file)

    def put(self, entry: Entry, text: str, origin: Origin) -> None:
        self._changes[entry.place.segment][entry.place.source] = (text, origin.state)

    def written(self) -> str:
        for segment, changes in self._changes.items():
            self._write(segment, changes)
        holders, _, attribute = self._file.language_holders()
        for holder in holders:
            if self.wanted[1] and not holder.get(attribute):
                self._file.set(self._splices, holder, {attribute: standard_tag(self.wanted[1])})
        return declaring_utf8(str(self._splices))

    def name_of(self, entry: Entry) -> str:
        return str(entry.key[1])

    def shown(self, text: str) -> str:
        return html.unescape(text.replace("<![CDATA[", "").replace("]]>", ""))

    def _write(self, segment: Segment, changes: dict[Any, tuple[str, str]]) -> None:
        file, (holder, source, target) = self._file, segment
        content = self._content(segment, {part: text for part, (text, _) in changes.items()})
        states = {state for _, state in changes.values()}
        state = min(states, key=("stale", "doubtful", "new", "draft", "copied", "reviewed").index)
        of_holder, of_target = self._attributes(state)
        file.set(self._splices, holder, of_holder)
        if target is not None:
            file.replace(self._splices, target, file.around(target, content, of_target))
            return
        name, span = f"{prefix_of(source)}target", file.spans[source]
        attributes = "".join(f' {key}="{value}"' for key, value in of_target.items() if value)
        if source.get(_XML_SPACE):
            attributes += f' xml:space="{html.escape(source.get(_XML_SPACE))}"'
        indentation = indentation_at(self.text, span.start)
        self._splices.insert(span.end, f"{indentation}<{name}{attributes}>{content}</{name}>")

    def _attributes(self, state: str) -> tuple[dict[str, str | None], dict[str, str | None]]:
        """The holder's and the target's. "copied" is for a target that has been emptied."""
        warning = state if state in ("stale", "doubtful") else None
        if self._file.is_version_1:
            usual = {"reviewed": "translated", "copied": "new"}.get(
                state, "needs-review-translation"
            )
            qualifier = warning and f"x-{warning}"
            return {"approved": None}, {"state": usual, "state-qualifier": qualifier}
        is_ours = state not in ("reviewed", "copied")
        return {
            "state": "initial" if state == "copied" else "translated",
            "subState": OUR_STATES + (warning or "needs-review") if is_ours else None,
        }, {}

    def _content(self, segment: Segment, texts: dict[Any, str]) -> str:
        """The whole target's. Sentences that are marked inside it are filled one by one."""
        if segment.source in texts:
            return texts[segment.source]
        file, parts = self._file, segment.parts()
        is_new = all(target is None for _, target in parts)
        frame = file.spans[segment.source if is_new else segment.target]
        splices, place = Splices(self.text[frame.opened : frame.closing]), 0
        for source, target in parts:
            mark = source if is_new else target
            if mark is None:
                gap = indentation_at(self.text, file.spans[source].start)
                splices.insert(place, gap + file.around(source, texts.get(source, "")))
                continue
            start, place = (
                file.spans[mark].start - frame.opened,
                file.spans[mark].end - frame.opened,
            )
            if is_new or source in texts:
                splices.replace(start, place, file.around(mark, texts.get(source, "")))
        return str(splices)
