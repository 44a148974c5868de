"""XLIFF 1.2 and 2.0, through lxml."""

import io
from collections.abc import Iterator
from typing import Any, NamedTuple

from lxml import etree

from keras_transformer.common.errors import InputError
from keras_transformer.common.languages import Languages, language_code
from keras_transformer.common.messages import listing, reason_of
from keras_transformer.common.text_files import TextFile
from keras_transformer.formats.lines import tidy
from keras_transformer.formats.xml import CODES, XML_ENCODING, fault_of_entity

FOR_REVIEW = "mt:needs-review"  # XLIFF 2.0 leaves such a `subState` to each tool.


class Segment(NamedTuple):
    """`holder` is a trans-unit or, from version 2, a segment. `target` may be None."""

    holder: Any
    source: Any
    target: Any

    @property
    def state(self) -> str:
        of_target = "" if self.target is None else self.target.get("state", "")
        state = self.holder.get("state", of_target)
        is_ours = state == "translated" and self.holder.get("subState") == FOR_REVIEW
        return FOR_REVIEW if is_ours else state


class Xliff:
    def __init__(self, file: TextFile) -> None:
        self.path = file.path
        data = file.declared(XML_ENCODING).text().encode()
        self.tree = self._parsed(data, resolve_entities=False)
        if (declarations := self.tree.docinfo.internalDTD) is not None:
            for entity in declarations.iterentities():
                if fault := fault_of_entity(
                    entity.name, None if entity.system_url else entity.content or ""
                ):
                    raise InputError(f"{file.path}: {fault}.")
            self.tree = self._parsed(data, resolve_entities="internal")
        self.root = self.tree.getroot()
        if name_of(self.root) != "xliff":
            raise InputError(
                f"{file.path} is not XLIFF: its root element is {listing([name_of(self.root)])}."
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

    def segments(self) -> Iterator[Segment]:
        """All that are meant to be translated."""
        for holder in self.root.iter("{*}trans-unit", "{*}segment"):
            wishes = (element.get("translate") for element in (holder, *holder.iterancestors()))
            sources = [*holder.iterchildren("{*}source", "{*}seg-source")]
            if sources and next(filter(None, wishes), "yes") != "no":
                yield Segment(holder, sources[-1], holder.find("{*}target"))

    def records(self) -> Iterator[tuple[str, str, int]]:
        """Those whose translation awaits no work or review."""
        for segment in self.segments():
            is_open = segment.state in ("new", "initial") or "needs-" in segment.state
            if (
                segment.target is not None
                and not is_open
                and (target := tidy(words_of(segment.target)))
            ):
                yield tidy(words_of(segment.source)), target, segment.holder.sourceline

    def _parsed(self, data: bytes, resolve_entities: Any) -> Any:
        parser = etree.XMLParser(
            encoding="utf-8", resolve_entities=resolve_entities, no_network=True, strip_cdata=False
        )
        try:
            return etree.parse(io.BytesIO(data.lstrip()), parser)
        except etree.XMLSyntaxError as error:
            raise InputError(
                f"{self.path}, line {error.lineno}: the XML is damaged, cut short or past a limit "
                f"({reason_of(error).partition(', line')[0]})."
            ) from None


def name_of(element: Any) -> str:
    """Without its namespace. A comment has none."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def words_of(element: Any) -> str:
    inner = (("" if name_of(c) in {*CODES, ""} else words_of(c)) + (c.tail or "") for c in element)
    return (element.text or "") + "".join(inner)
