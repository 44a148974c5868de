"""gettext's PO and POT files, as documents. Only the lines that change are written anew."""

import functools
import itertools
import re
from typing import Self

from babel.core import UnknownLocaleError
from babel.messages.plurals import get_plural

from keras_transformer.common.errors import InputError
from keras_transformer.common.languages import standard_tag
from keras_transformer.formats import po_parser
from keras_transformer.formats.document import Document, Entry, Key, Origin, Splices
from keras_transformer.formats.inline import layout, plurals
from keras_transformer.formats.inline.accelerators import accelerator_of
from keras_transformer.formats.inline.message import Message
from keras_transformer.formats.inline.strings import layers_of
from keras_transformer.formats.po_parser import PoEntry, written_field

_MOST_FORMS = 10
_BETWEEN_FORMS = "\0"  # As in an MO file.
# A translator's comment is the only kind that msgmerge carries along with a translation.
_ORIGIN = re.compile(r"# keras-transformer: (new|doubtful|stale) (\w+) (\w+)(?: ([01]\.\d+))?")


class Po(Document):
    encoding_declaration = po_parser.PO_ENCODING
    is_bilingual = records_origins = True

    def _parse(self) -> None:
        self._header_entry: PoEntry | None = None
        self._obsolete: dict[Key, PoEntry] = {}
        for entry in po_parser.parse_po(self.text, self.path):
            if entry.is_header:
                self._header_entry = self._header_entry or entry
            elif entry.is_obsolete:
                self._obsolete[_key_of(entry)] = entry
            else:
                self._add_entry(entry)
        self.languages = po_parser.languages_in(po_parser.header_of(self._header_entry))

    def _add_entry(self, entry: PoEntry) -> None:
        text = _BETWEEN_FORMS.join(entry.texts) if any(entry.texts) else ""
        is_fuzzy = "fuzzy" in entry.flags
        origin = None
        if is_fuzzy and (found := next(filter(None, map(_ORIGIN.match, entry.comments)), None)):
            origin = Origin(found[1], found[2], found[3], float(found[4]) if found[4] else None)
        self._add(
            _key_of(entry),
            entry.start,
            _BETWEEN_FORMS.join(entry.sources),
            text,
            entry,
            is_prose=entry.sources != ["translator-credits"],
            is_partial=bool(text) and not all(entry.texts),
            is_approved=bool(text) and not is_fuzzy,
            is_stale=is_fuzzy and any(comment.startswith("#|") for comment in entry.comments),
            origin=origin,
        )

    def messages(self, entry: Entry) -> list[Message]:
        sources, flags = entry.place.sources, entry.place.flags

        def message(text: str) -> Message:
            layers = layers_of(text, self._header.get("Language"), flags)
            return Message(text, [*layers, *accelerator_of(text)], layout.in_lines)

        if len(sources) == 1:
            return [message(sources[0])]
        return [plurals.counting(message(plurals.source_form(c, *sources)), c) for c in self._forms]

    def composed(self, entry: Entry, translations: list[str]) -> str:
        own = entry.place.texts if entry.is_partial else []
        forms = itertools.zip_longest(own, translations, fillvalue="")
        return _BETWEEN_FORMS.join(old or new for old, new in forms)

    def merged(self, source: Self) -> str:
        splices, own = Splices(self.text), {entry.key: entry.place for entry in self.entries}
        place = self._header_entry.end if self._header_entry else 0
        ending = "" if self.text.endswith("\n") or not self.text else "\n"
        for entry in source.entries:
            old = own.get(entry.key) or self._obsolete.get(entry.key)
            if not old:
                block = source.text[entry.place.start : entry.place.end].rstrip("\n")
                gap = "\n" + ending * (place == len(self.text))
                splices.insert(place, f"{gap}{block}\n" if place else f"{block}\n\n")
                continue
            if old.is_obsolete or old.sources != entry.place.sources:
                splices.replace(old.start, old.end, self._renewed(old, entry.place, source))
            place = place if old.is_obsolete else old.end
        return str(splices)

    def _renewed(self, old: PoEntry, new: PoEntry, source: Self) -> str:
        """As msgmerge would: the old translation, beside the new entry's sources and flags."""
        comments = [comment for comment in old.comments if comment[1:2] not in set(".:,|~")]
        comments += [comment for comment in new.comments if comment[1:2] in set(".:,")]
        texts, is_changed = old.texts, old.sources != new.sources
        if len(new.sources) < len(old.sources):
            comments[:0] = [f"# {line}" for text in texts[1:] for line in text.splitlines()]
        elif len(new.sources) > len(old.sources):
            texts *= len((self if "Plural-Forms" in self._header else source)._forms)
        if any(texts) and (is_changed or "fuzzy" in old.flags):
            comments = _with_fuzzy(comments, True)
        if any(texts) and is_changed:
            for name, text in zip(("msgid", "msgid_plural"), old.sources, strict=False):
                comments += [f"#| {line}" for line in written_field(name, text).split("\n")[:-1]]
        return _lines(comments) + source.text[new.ids_at : new.texts_at] + _texts(new, texts)

    def put(self, entry: Entry, text: str, origin: Origin) -> None:
        own: PoEntry = entry.place
        comments = _with_fuzzy(own.comments, bool(text) and origin.state != "reviewed")
        was_ours = any(map(_ORIGIN.match, comments))
        comments = [comment for comment in comments if not _ORIGIN.match(comment)]
        if origin.state != "stale":
            comments = [comment for comment in comments if not comment.startswith("#|")]
            forms = text.split(_BETWEEN_FORMS) if text else [""] * len(own.texts)
            self._splices.replace(own.texts_at, own.end, _texts(own, forms))
        if origin.state in ("new", "doubtful") or (origin.state == "stale" and was_ours):
            confidence = "" if origin.confidence is None else f" {origin.confidence:.2f}"
            mark = f"# keras-transformer: {origin.state} {origin.source} {origin.text}{confidence}"
            comments.insert(sum(comment[1:2] in ("", " ") for comment in comments), mark)
        self._splices.replace(own.start, own.ids_at, _lines(comments))

    def written(self) -> str:
        old = self._header_entry
        if self._header != po_parser.header_of(old):
            text = "".join(f"{name}: {value}\n" for name, value in self._header.items())
            new = 'msgid ""\n' + written_field("msgstr", text)
            if old:  # A template's header is fuzzy.
                comments = _lines(_with_fuzzy(old.comments, False))
                self._splices.replace(old.start, old.end, comments + new)
            else:
                return f"{new}\n{self._splices}"
        return str(self._splices)

    def name_of(self, entry: Entry) -> str:
        return str(entry.key[0])

    def shown(self, text: str) -> str:
        return text.replace(_BETWEEN_FORMS, " | ")

    @functools.cached_property
    def _header(self) -> dict[str, str]:
        """Completed for the target language."""
        header = po_parser.header_of(self._header_entry)
        header["Content-Type"] = "text/plain; charset=UTF-8"
        if header.get("Content-Transfer-Encoding", "ENCODING") == "ENCODING":
            header["Content-Transfer-Encoding"] = "8bit"
        if self.wanted[1] and not header.get("Language"):
            header["Language"] = standard_tag(self.wanted[1]).replace("-", "_")
        has_plurals = any(len(entry.place.sources) > 1 for entry in self.entries)
        if _form_count(header) is None and (has_plurals or "Plural-Forms" in header):
            language = header.get("Language", "").partition("@")[0].replace("-", "_")
            try:
                header["Plural-Forms"] = get_plural(language or "?").plural_forms
            except (UnknownLocaleError, ValueError):
                raise InputError(
                    f"{self.path} has plurals, and neither it nor the model names a language "
                    "whose forms are known. Fill in its header's Language or Plural-Forms."
                ) from None
        return header

    @functools.cached_property
    def _forms(self) -> list[list[int]]:
        """For each plural form, the counts that it serves."""
        count = _form_count(self._header)
        if count is not None and not 0 < count <= _MOST_FORMS:
            raise InputError(f"{self.path}: nplurals must be from 1 to {_MOST_FORMS}.")
        form_for = po_parser.plural_rule(self._header.get("Plural-Forms", ""))
        return [[n for n in plurals.COUNTS if form_for(n) == form] for form in range(count or 2)]


def _key_of(entry: PoEntry) -> Key:
    """An empty context is another than none."""
    context = entry.fields.get("msgctxt")
    return (context or "", entry.fields["msgid"], int(context is None))


def _form_count(header: dict[str, str]) -> int | None:
    found = re.search(r"nplurals\s*=\s*(\d{1,9})", header.get("Plural-Forms", ""))
    return int(found[1]) if found else None


def _with_fuzzy(comments: list[str], is_fuzzy: bool) -> list[str]:
    """All flags go on one line, since gettext reads only the last of several."""
    flags = [flag for flag in PoEntry(0, 0, comments=comments).flags if flag != "fuzzy"]
    flags = ["fuzzy"] * is_fuzzy + flags
    others = [comment for comment in comments if not comment.startswith(("#,", "#|"))]
    previous = [comment for comment in comments if comment.startswith("#|")]
    return [*others, *[f"#, {', '.join(flags)}"] * bool(flags), *previous]


def _texts(entry: PoEntry, texts: list[str]) -> str:
    if len(entry.sources) == 1:
        return written_field("msgstr", texts[0])
    return "".join(written_field(f"msgstr[{number}]", text) for number, text in enumerate(texts))


def _lines(comments: list[str]) -> str:
    return "".join(f"{comment}\n" for comment in comments)
