"""SRT and WebVTT. Only the lines below a time code are touched, so nothing else needs reading."""

import functools
import re
from collections.abc import Iterator, Sequence

from keras_transformer.common.errors import InputError
from keras_transformer.common.text_files import TextFile
from keras_transformer.formats.document import Entry, Splices, entry_of_strings

_TIMES = r"[ \t]*[\d:.,]+ *--> *[\d:.,]+"
# Its text ends at a blank line or, where that was left out, at the next cue.
_CUE = re.compile(
    rf"^{_TIMES}[^\r\n]*((?:\r?\n(?!(?:\d+[ \t\r]*\n)?{_TIMES})[ \t]*\S[^\r\n]*)*)",
    re.MULTILINE,
)
_SPEECH = re.compile(r"(?<![\r\n])\r?\n(?=(?:<[^<>]*>)*(?:[-–—]|<v[ .]))")
_CUES_OWN_MARKS = re.compile(r"\s*(?:\{\\[^{}]*\})*(?:[-–—] *)?")
_WORD_TIME = re.compile(r"<(\d[\d:.]*)>")
_SPACE_BETWEEN_WORDS = re.compile(r" (?![^<>]*>)")


class Subtitles:
    languages = (None, None)

    def __init__(self, file: TextFile) -> None:
        self._splices = Splices(file.text())
        if not _CUE.search(text := self._splices.text) and text.strip() not in ("", "WEBVTT"):
            raise InputError(f"{file.path} holds no subtitles: no line has a time code with -->.")

    def entries(self) -> Iterator[Entry]:
        """A cue's lines are one text, unless a dash or a voice starts another speaker's."""
        for line, cue in self._splices.with_lines(_CUE.finditer(self._splices.text)):
            if speeches := [speech for speech in _SPEECH.split(cue[1].strip()) if speech]:
                texts = [" ".join(_parted(speech)[1].split()) for speech in speeches]
                texts = [_WORD_TIME.sub(r'<at time="\1"/>', text) for text in texts]
                fill = functools.partial(self._fill, cue.span(1), speeches)
                yield entry_of_strings(f"line {line}", texts, fill)

    def as_bytes(self) -> bytes:
        return self._splices.as_bytes()

    def _fill(
        self, span: tuple[int, int], speeches: list[str], translations: Sequence[str]
    ) -> None:
        new = ""
        for speech, text in zip(speeches, translations, strict=True):
            text = re.sub(r'<at time="([\d:.]*)"/>', r"<\1>", text).replace("-->", "->")
            new += "\n" + _parted(speech)[0] + _wrapped(text, speech.count("\n") + 1)
        self._splices.replace(*span, new)


def _parted(speech: str) -> tuple[str, str]:
    """Its position codes and dash, and its words."""
    marks = _CUES_OWN_MARKS.match(speech)
    end = marks.end() if marks else 0
    return speech[:end], speech[end:]


def _wrapped(text: str, lines: int) -> str:
    """In as many lines, of like length, as far as its spaces allow."""
    spaces = [match.start() for match in _SPACE_BETWEEN_WORDS.finditer(text)]
    for number in range(1, lines) if spaces else ():
        nearest = min(spaces, key=lambda place: abs(place - len(text) * number / lines))
        text = f"{text[:nearest]}\n{text[nearest + 1 :]}"
    return text
