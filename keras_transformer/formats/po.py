"""gettext's PO and POT files. polib reads them, and only the lines that change are written anew."""

import functools
import re
from collections.abc import Iterator, Sequence
from typing import Any

import polib
from babel.core import UnknownLocaleError
from babel.messages.plurals import get_plural

from keras_transformer.common.errors import InputError
from keras_transformer.common.languages import standard_tag
from keras_transformer.common.text_files import TextFile
from keras_transformer.formats import gettext_files
from keras_transformer.formats.document import Entry, Splices, Untranslatable, entry_of_strings

_TRANSLATIONS = re.compile(r'^[ \t]*msgstr\b.*"(?:\s*(?:msgstr\[|").*")*', re.MULTILINE)
_FLAGS_OR_THEIR_PLACE = re.compile(r"^[ \t]*(?:(#,)|#\||msgctxt\b|msgid\b)", re.MULTILINE)
_FUZZY = re.compile(r"^#, *fuzzy\r?\n", re.MULTILINE)
_MOST_FORMS = 10


class Po:
    def __init__(self, file: TextFile, language: str | None, retranslate: bool) -> None:
        self._catalogue, text = gettext_files.open_po(file)
        self._path, self._retranslate, self._splices = file.path, retranslate, Splices(text)
        self._line_starts = [0, 0, *(match.end() for match in re.finditer(r"\r\n?|\n", text))]
        self.languages = gettext_files.languages_of_catalogue(self._catalogue)
        self._complete_header(self.languages[1] or language)

    def entries(self) -> Iterator[Entry]:
        for entry in self._catalogue:
            if not entry.obsolete and entry.msgid and (self._retranslate or not _has_text(entry)):
                texts = [entry.msgid, *filter(None, [entry.msgid_plural])]
                yield entry_of_strings(
                    f"line {entry.linenum or 1}", texts, functools.partial(self._fill, entry)
                )

    def as_bytes(self) -> bytes:
        return self._splices.as_bytes()

    def _fill(self, entry: Any, translations: Sequence[str]) -> None:
        text, start = self._splices.text, self._line_starts[entry.linenum]
        old, flags = _TRANSLATIONS.search(text, start), _FLAGS_OR_THEIR_PLACE.search(text, start)
        if not old or not flags:
            raise Untranslatable("it has no msgstr")
        if re.search(r'\\[^\\"ntrvbf]', text[flags.start() : old.start()].replace("\\\\", "")):
            raise Untranslatable("it holds an escape by number")
        sources = zip((entry.msgid, entry.msgid_plural), translations, strict=False)
        if "-format" in "".join(entry.flags) and any(
            s.count("%") != t.count("%") for s, t in sources
        ):
            raise Untranslatable("the model wrote a percent sign into a format string")
        if entry.msgid_plural:
            forms = enumerate(self._plural_forms(entry, *translations))
            new = "\n".join(_field(f"msgstr[{number}]", form) for number, form in forms)
        else:
            new = _field("msgstr", translations[0])
        self._splices.replace(*old.span(), new)
        if not entry.fuzzy:
            place, mark = (flags.end(), " fuzzy,") if flags[1] else (flags.start(), "#, fuzzy\n")
            self._splices.replace(place, place, mark)

    def _plural_forms(self, entry: Any, singular: str, plural: str) -> list[str]:
        forms = [plural] * self._form_count
        one = gettext_files.form_for(self._catalogue, 1)
        # A form that also serves 21, or every count, must name its number.
        serves_others = any(gettext_files.form_for(self._catalogue, n) == one for n in (2, 21, 101))
        has_the_number = all(entry.msgid.count(s) == entry.msgid_plural.count(s) for s in "%{")
        if 0 <= one < len(forms) > 1 and (has_the_number or not serves_others):
            forms[one] = singular
        return forms

    def _complete_header(self, language: str | None) -> None:
        header, text = self._catalogue.metadata, self._splices.text
        before = dict(header)
        header["Content-Type"] = "text/plain; charset=UTF-8"
        if header.get("Content-Transfer-Encoding", "ENCODING") == "ENCODING":
            header["Content-Transfer-Encoding"] = "8bit"
        if language and not header.get("Language"):
            header["Language"] = standard_tag(language).replace("-", "_")
        count = re.search(r"nplurals\s*=\s*(\d+)", header.get("Plural-Forms", ""))
        has_plurals = any(entry.msgid_plural for entry in self._catalogue)
        if not count and (has_plurals or "Plural-Forms" in header):
            header["Plural-Forms"] = self._plural_rule(header.get("Language"))
            count = re.search(r"(\d+)", header["Plural-Forms"])
        self._form_count = int(count[1]) if count else 2
        if not 0 < self._form_count <= _MOST_FORMS:
            raise InputError(f"{self._path}: nplurals must be from 1 to {_MOST_FORMS}.")
        if header == before:
            return
        new = _field("msgstr", "".join(f"{key}: {value}\n" for key, value in header.items()))
        old = _TRANSLATIONS.search(text)
        if not old or not text[: old.start()].rstrip().endswith('msgid ""'):
            self._splices.replace(0, 0, f'msgid ""\n{new}\n\n')
            return
        self._splices.replace(*old.span(), new)
        if fuzzy := _FUZZY.search(text, 0, old.start()):  # A template's header has it.
            self._splices.replace(*fuzzy.span(), "")

    def _plural_rule(self, language: str | None) -> str:
        try:
            return str(
                get_plural((language or "").partition("@")[0].replace("-", "_") or "?").plural_forms
            )
        except (UnknownLocaleError, ValueError):
            raise InputError(
                f"{self._path} has plurals, and neither it nor the model names a language whose "
                "forms are known. Fill in its header's Language or Plural-Forms."
            ) from None


def _has_text(entry: Any) -> bool:
    return bool(entry.msgstr or any(entry.msgstr_plural.values()))


def _field(name: str, text: str) -> str:
    lines = [f'"{polib.escape(line)}"' for line in re.findall(r"[^\n]*\n|[^\n]+", text)]
    return f"{name} {lines[0]}" if len(lines) == 1 else "\n".join([f'{name} ""', *lines])
