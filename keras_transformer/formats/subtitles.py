"""SRT and WebVTT. Only the lines below a time code change. A sentence may run over several cues."""

import html
import re
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

from keras_transformer.common.errors import InputError
from keras_transformer.common.languages import standard_tag
from keras_transformer.formats.document import Entry, Paragraphs
from keras_transformer.formats.inline import layout, tags
from keras_transformer.formats.inline.message import CODE, Escape, Message, Role, has_words

_TIMES = re.compile(
    r"^(?P<number>[ \t]*\d+[ \t]*\n)?[ \t]*(?P<start>[\d:.,]+) *--> *(?P<end>[\d:.,]+).*",
    re.MULTILINE,
)
_TAG = re.compile(
    r"<(?P<end>/)?(?P<name>[A-Za-z]+)[^<>\n]*>|<\d[\d:.]*>|\{\\[^{}]*\}|<(?=[/A-Za-z])"
)
_NO_NAME = "(?!(?:WARNING|CAUTION|DANGER|ATTENTION|NOTE|NOTICE|ERROR|IMPORTANT|TIP):)"
_SPEAKER = rf"(?:[-–—] *|>> *|{_NO_NAME}[A-Z][A-Z\d .'-]{{1,30}}: +)"
_NEXT_CUE = "\x1e"
_MOST_CUES, _LONGEST_PAUSE = 6, 2.0  # Of one sentence; seconds.


class _Cue(NamedTuple):
    start: int
    end: int
    begins: float
    ends: float
    words: str
    has_speaker: bool


class Subtitles(Paragraphs):
    """SRT, which has no escapes."""

    ends_at_empty_line: ClassVar[bool] = False

    def _parse(self) -> None:
        cues = list(self._cues())
        if (
            not _TIMES.search(self.text)
            and self.text.strip()
            and not self.text.startswith("WEBVTT")
        ):
            raise InputError(f"{self.path} holds no subtitles: no line has a time code with -->.")
        for sentence in _sentences(cues):
            texts = [self.text[cue.start : cue.end] for cue in sentence]
            for number, cue in enumerate(sentence):
                # A change to any cue of a sentence changes the translation of all.
                others = " ".join(texts) if len(texts) > 1 else ""
                source = f"{texts[number]} [{others}]" if others else texts[number]
                self._add_paragraph("cue", cue.start, cue.end, (texts, number), source)
        self._add_between(len(self.text))

    def _cues(self) -> Iterator[_Cue]:
        times = list(_TIMES.finditer(self.text))
        for own, following in zip(times, [*times[1:], None], strict=False):
            text = self.text[own.end() : following.start() if following else None]
            text = text.partition("\n\n")[0] if self.ends_at_empty_line else text
            if raw := text.strip():
                start, words = own.end() + text.index(raw), html.unescape(_TAG.sub("", raw)).strip()
                has_speaker = bool(re.match(_SPEAKER, words)) or raw.startswith("<v")
                seconds = _seconds(own["start"]), _seconds(own["end"])
                yield _Cue(start, start + len(raw), *seconds, words, has_speaker)

    def messages(self, entry: Entry) -> list[Message]:
        return [Message(_NEXT_CUE.join(entry.place[2][0]), [self._markup], _lay_out)]

    def composed(self, entry: Entry, translations: list[str]) -> str:
        """A cue for which the translation has no word left goes on showing the one before."""
        shares = [share.strip() for share in translations[0].split(_NEXT_CUE)]
        worded = [share for share in shares[: entry.place[2][1] + 1] if _TAG.sub("", share).strip()]
        return worded[-1] if worded else entry.text

    def _markup(self, message: Message) -> Escape:
        _mark_tags(message)
        return lambda text: re.sub("-{2,}>", "->", text)


class WebVtt(Subtitles):
    ends_at_empty_line = True

    def adapted(self) -> str:
        header, gap, cues = self.text.partition("\n\n")
        if self.wanted[1]:
            name = f"Language: {standard_tag(self.wanted[1])}"
            header = re.sub("(?m)^Language: .*", lambda _: name, header)
        return header + gap + cues

    def _markup(self, message: Message) -> Escape:
        _mark_tags(message)
        return tags.entities(message, set())


def _mark_tags(message: Message) -> None:
    # Where each word has a time, its tags go with the times and not with the words.
    has_times = re.search(r"<\d", message.text)

    def code(tag: re.Match[str]) -> str:
        if tag["name"] == "v":
            return message.code(tag[0], Role.BREAK, name="v")
        if has_times or not tag["name"]:
            return message.code(tag[0], Role.MARK)
        role = Role.CLOSING if tag["end"] else Role.OPENING
        return message.code(tag[0], role, name=tag["name"].lower())

    message.text = _TAG.sub(code, message.text)


def _lay_out(message: Message) -> None:
    def around_joint(found: re.Match[str]) -> str:
        """Tags that end with one cue, or start with the next, stay with the joint."""
        text, codes = found[0], message.codes
        start = end = text.index(_NEXT_CUE)
        while start and codes[text[start - 1]].role in (Role.CLOSING, Role.MARK):
            start -= 1
        while end + 1 < len(text) and codes[text[end + 1]].role in (Role.OPENING, Role.MARK):
            end += 1
        return text[:start] + message.code(text[start : end + 1], Role.JOINT) + text[end + 1 :]

    def speaker(found: re.Match[str]) -> str:
        return found[1] + message.code(found[2], Role.BREAK)

    lines = message.text.split("\n")
    parts = [re.sub(f"\\A({CODE}*)({_SPEAKER})", speaker, line) for line in lines]
    text = parts[0]
    for before, line, part in zip(lines, lines[1:], parts[1:], strict=False):
        is_apart = part != line or not line.strip() or layout.ends_a_sentence(before)
        text += message.code("\n", Role.BREAK if is_apart else Role.WRAP) + part
    message.text = re.sub(f"{CODE}*{_NEXT_CUE}{CODE}*", around_joint, text)
    message.mark(re.compile("[♪♫]+"), Role.BREAK)
    layout.keep_literals(message)


def _sentences(cues: list[_Cue]) -> Iterator[list[_Cue]]:
    """Cues go together only if a sentence is seen to end. Automatic captions have no stops."""
    first = 0
    while first < len(cues):
        last = first
        while last + 1 < min(len(cues), first + _MOST_CUES) and _goes_on(*cues[last : last + 2]):
            last += 1
        last = last if layout.ends_a_sentence(cues[last].words) else first
        yield cues[first : last + 1]
        first = last + 1


def _goes_on(cue: _Cue, following: _Cue) -> bool:
    if layout.ends_a_sentence(cue.words) or cue.words.endswith(("♪", "♫", "]", ")", "-", "—")):
        return False
    if following.has_speaker or not has_words(following.words):
        return False
    if not -0.5 <= following.begins - cue.ends <= _LONGEST_PAUSE:
        return False
    is_title = cue.words.isupper() and not following.words.isupper()
    is_open = cue.words.endswith(",") or (len(cue.words.split()) > 3 and not is_title)
    return layout.starts_small(following.words) or is_open


def _seconds(time: str) -> float:
    seconds = 0.0
    for part in re.findall(r"\d+(?:[.,]\d+)?", time):
        seconds = seconds * 60 + float(part.replace(",", "."))
    return seconds
