"""The structure of XLIFF 1.2 and 2.0: units, their segments, and the state of each."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from keras_transformer.common.errors import InputError
from keras_transformer.common.languages import Languages, language_code
from keras_transformer.common.messages import listing
from keras_transformer.formats.lines import tidy
from keras_transformer.formats.xml import CODES
from keras_transformer.formats.xml_source import XmlSource, name_of

OUR_STATES = "mt:"  # XLIFF 2.0 leaves `subState` to each tool, under a prefix.


class Segment(NamedTuple):
    """`holder` is a trans-unit or, from version 2, a segment. `target` may be None."""

    holder: Any
    source: Any
    target: Any

    @property
    def state(self) -> str:
        """In the words of either version."""
        state = self.holder.get(
            "state", "" if self.target is None else self.target.get("state", "")
        )
        is_ours = state == "translated" and self.holder.get("subState", "").startswith(OUR_STATES)
        return "needs-review" if is_ours else state

    def parts(self) -> list[tuple[Any, Any]]:
        """Each source with its target. Version 1.2 may mark several sentences inside the two."""
        sources, targets = _marked_sentences(self.source), _marked_sentences(self.target)
        if not sources or (not targets and not is_blank(self.target)):
            return [(self.source, self.target)]
        return [(source, targets.get(number)) for number, source in sources.items()]


class Xliff(XmlSource):
    def __init__(self, text: str, path: Path, *, expand_entities: bool = False) -> None:
        super().__init__(text, path, expand_entities=expand_entities)
        if name_of(self.root) != "xliff":
            raise InputError(
                f"{path} is not XLIFF: its root element is {listing([name_of(self.root)])}."
            )
        self.is_version_1 = self.root.get("version", "1").startswith("1")

    def language_holders(self) -> tuple[list[Any], str, str]:
        """The elements that name the languages, and their two attributes."""
        if self.is_version_1:
            return self.root.findall("{*}file"), "source-language", "target-language"
        return [self.root], "srcLang", "trgLang"

    def languages(self) -> Languages:
        holders, *attributes = self.language_holders()
        source, target = (sorted({h.get(name, "") for h in holders} - {""}) for name in attributes)
        if any(len(set(map(language_code, side))) > 1 for side in (source, target)):
            raise InputError(
                f"{self.path} has the languages {listing([*source, *target])}. "
                "Split it into one file for each pair."
            )
        return next(iter(source), None), next(iter(target), None)

    def segments(self, within: Any) -> Iterator[Segment]:
        """All that are meant to be translated."""
        for holder in within.iter("{*}trans-unit", "{*}segment"):
            sources = [*holder.iterchildren("{*}source", "{*}seg-source")]
            if sources and inherited(holder, "translate") != "no":
                yield Segment(holder, sources[-1], holder.find("{*}target"))

    def pairs(self) -> Iterator[tuple[str, str, int]]:
        """As a corpus, without what awaits work or review."""
        for segment in self.segments(self.root):
            if segment.state in ("new", "initial") or "needs-" in segment.state:
                continue
            parts = segment.parts()
            filled = [(source, target) for source, target in parts if not is_blank(target)]
            for source, target in [segment[1:]] if len(filled) == len(parts) else filled:
                if words := tidy(words_of(target)):
                    yield tidy(words_of(source)), words, segment.holder.sourceline


def inherited(element: Any, attribute: str) -> str | None:
    values = (each.get(attribute) for each in (element, *element.iterancestors()))
    return next(filter(None, values), None)


def words_of(element: Any) -> str:
    inner = (("" if name_of(c) in {*CODES, ""} else words_of(c)) + (c.tail or "") for c in element)
    return (element.text or "") + "".join(inner)


def is_blank(element: Any) -> bool:
    return element is None or not (len(element) or (element.text or "").strip())


def _marked_sentences(element: Any) -> dict[str, Any]:
    marks = () if element is None else element.iter("{*}mrk")
    return {mark.get("mid", ""): mark for mark in marks if mark.get("mtype") == "seg"}
