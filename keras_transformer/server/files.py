"""Translates one uploaded file, in a folder of its own."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

from keras_transformer.common.errors import InputError
from keras_transformer.common.languages import standard_tag
from keras_transformer.common.messages import printable
from keras_transformer.common.text_files import TextFile
from keras_transformer.documents import REASONS, Outcome, Report, Result, translate_document
from keras_transformer.formats.kinds import format_of, known_suffixes
from keras_transformer.server import limits
from keras_transformer.server.errors import Refusal
from keras_transformer.server.models import Answer
from keras_transformer.server.tags import prose_of

SUFFIXES = [".txt", *known_suffixes().split(", ")]
_LINES_A_CALL = 500

Translate: TypeAlias = Callable[[list[str], bool], Sequence[Result]]


class File:
    """The client's name for it is only ever shown. On disk it has one of ours."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name = printable(re.split(r"[/\\]", name)[-1], 200)
        suffix = Path(name).suffix.lower()
        self.folder = folder
        with _as_refusal(self):
            format_of(Path(self.name))  # It has advice for the formats that we know and lack.
        if suffix not in SUFFIXES:
            raise Refusal(f"The file's name must end in one of {', '.join(SUFFIXES)}.")
        self.source, self.output = folder / f"source{suffix}", folder / f"output{suffix}"

    def prose(self, source_lang: str | None, target_lang: str) -> list[str]:
        """The texts that a model would be asked for. Whatever can be refused is refused here."""
        texts: list[str] = []

        def note(asked: list[str], is_markup: bool) -> list[Answer]:
            texts.extend(map(prose_of, asked) if is_markup else asked)
            if sum(map(len, texts)) > limits.DOCUMENT_CHARACTERS:
                most = f"{limits.DOCUMENT_CHARACTERS:,}"
                raise Refusal(f"A file may have {most} characters to translate.", 413)
            return [Answer(text, 0.0, "ok", 1.0) for text in asked]

        with _as_refusal(self):
            size = 0
            for block in TextFile(self.source).byte_blocks():  # Which unpacks a compressed one.
                if (size := size + len(block)) > limits.FILE_BYTES:
                    raise Refusal(f"A file may have {limits.FILE_BYTES:,} bytes.", 413)
        self._translate(note, source_lang, target_lang, self.output.with_stem("trial"))
        return texts

    def translate(self, translate: Translate, source_lang: str | None, target_lang: str) -> Report:
        """Afterwards the folder holds only the output."""
        report = self._translate(translate, source_lang, target_lang, self.output)
        if report.left and not report.translated:
            place, reason = report.left[0]
            raise Refusal(f"Nothing in {self.name} could be translated. In {place}, {reason}.")
        for path in set(self.folder.iterdir()) - {self.output}:
            path.unlink()
        return report

    def _translate(
        self, translate: Translate, source_lang: str | None, target_lang: str, output: Path
    ) -> Report:
        with _as_refusal(self):
            if not format_of(self.source):
                return _translate_lines(TextFile(self.source), output, translate)
            languages = source_lang and standard_tag(source_lang), standard_tag(target_lang)
            file = TextFile(self.source)
            return translate_document(file, output, translate, languages, quiet=True)


def _translate_lines(file: TextFile, output: Path, translate: Translate) -> Report:
    parts = re.split(r"(\r\n?|\n)", file.text())
    filled = [number for number, part in enumerate(parts) if part.strip()]
    outcomes = []
    for start in range(0, len(filled), _LINES_A_CALL):
        numbers = filled[start : start + _LINES_A_CALL]
        results = translate([parts[number] for number in numbers], False)
        for number, result in zip(numbers, results, strict=True):
            verdict = "new" if result.status == "ok" else "doubtful", REASONS.get(result.status, "")
            line, texts = number // 2 + 1, (parts[number], result.text)
            outcomes.append(Outcome("", line, *texts, result.confidence, *verdict))
            parts[number] = result.text
    output.write_bytes("".join(parts).encode())
    return Report(outcomes)


@contextlib.contextmanager
def _as_refusal(file: File) -> Iterator[None]:
    """Without the server's paths, and without advice about flags, which a client cannot give."""
    try:
        yield
    except InputError as error:
        message = re.sub(
            rf"{re.escape(str(file.folder))}/[\w.-]*\w", lambda _: file.name, str(error)
        )
        sentences = re.split(r"(?<=\.) (?=[A-Z])", message)
        kept = [sentences[0], *(sentence for sentence in sentences[1:] if " --" not in sentence)]
        advice = ["Save it as UTF-8."] if "--encoding" in message else []
        raise Refusal(" ".join([*kept, *advice])) from None
