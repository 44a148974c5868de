"""JSON files of strings, at any depth. Each value is replaced where it stands."""

import functools
import json
import re
from collections.abc import Iterator, Sequence

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import reason_of
from keras_transformer.common.safe_json import check_nesting
from keras_transformer.common.text_files import TextFile
from keras_transformer.formats.document import Entry, Splices, entry_of_strings

_STRING = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*:)?')


class JsonStrings:
    languages = (None, None)

    def __init__(self, file: TextFile) -> None:
        self._splices = Splices(text := file.text())
        try:
            check_nesting(text)
            json.loads(text, parse_int=str)
        except ValueError as error:
            raise InputError(f"{file.path} is not valid JSON: {reason_of(error)}.") from None

    def entries(self) -> Iterator[Entry]:
        for line, string in self._splices.with_lines(_STRING.finditer(self._splices.text)):
            if not string[2]:  # Which would make it a key.
                fill = functools.partial(self._fill, string.span())
                yield entry_of_strings(f"line {line}", [json.loads(string[0])], fill)

    def as_bytes(self) -> bytes:
        return self._splices.as_bytes()

    def _fill(self, span: tuple[int, int], translations: Sequence[str]) -> None:
        self._splices.replace(*span, json.dumps(translations[0], ensure_ascii=False))
