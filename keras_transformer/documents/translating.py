"""Translates a document of any format, or brings its translation up to date."""

import contextlib
import fnmatch
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from keras_transformer.common.errors import InputError
from keras_transformer.common.files import open_packed, replacing, sync, write_bytes
from keras_transformer.common.languages import Languages, OtherLanguages, check_direction
from keras_transformer.common.progress import Progress
from keras_transformer.common.text_files import TextFile
from keras_transformer.documents.journal import Journal
from keras_transformer.documents.overwriting import check_writable
from keras_transformer.documents.record import read_record, record_path, record_text
from keras_transformer.documents.report import Report, check_report, write_report
from keras_transformer.documents.rows import Answer, Row, Translate
from keras_transformer.documents.updating import Update
from keras_transformer.formats.document import Document
from keras_transformer.formats.kinds import check_same_format, format_of, known_suffixes

_MOST_PASSES = 5


class _EditedMeanwhile(Exception):
    pass


def translate_document(
    file: TextFile,
    output: Path,
    translate: Translate,
    languages: Languages,
    *,
    retranslate: bool = False,
    keys: Sequence[str] = (),
    skip_keys: Sequence[str] = (),
    report: Path | None = None,
    setup: object = None,
    quiet: bool = False,
) -> Report:
    """As `Translator.translate_file`. `setup` is for `Journal`, and `quiet` hides the progress."""
    if not (kind := format_of(file.path)):
        raise InputError(f"{file.path} is no document. Those end in {known_suffixes()}.")
    check_same_format(file.path, output)
    check_writable(output)
    if report:
        check_report(report, [file.path, output])
    is_in_place = output.exists() and file.path.exists() and output.samefile(file.path)
    if is_in_place and not kind.is_bilingual:
        raise InputError(f"{output} is the input file itself. Write to another file.")

    with Journal(output, translate, (languages, setup)) as journal:
        # An edit that is saved meanwhile calls for another pass, which the journal makes short.
        for _ in range(_MOST_PASSES):
            before = _content_of(output)
            source, line_end = _read(kind, file, languages)
            check_direction(file.path, source.languages, languages, "the model")
            existing, record = source if is_in_place else None, []
            # What cannot be updated is replaced only when that is asked for.
            with contextlib.suppress(*[InputError] * retranslate):
                if before and not is_in_place:
                    existing, line_end = _read_output(kind, output, languages) or (None, line_end)
                record = read_record(output, languages[1]) if existing else []
            update = Update(
                source, existing, record, _chooser(source, keys, skip_keys), retranslate
            )
            update.run(lambda rows: _answers(journal, rows, quiet))
            with contextlib.suppress(_EditedMeanwhile):
                _write(update, output, before, line_end)
                break
        else:
            raise InputError(f"{output} keeps being edited, so it stays. Run the command again.")
    result = Report(update.outcomes())
    if report:
        write_report(report, result.entries)
    return result


def stated_languages(file: TextFile, output: Path) -> Languages:
    """Those that a document and its translation name. Their faults are told when they are read."""
    source = target = None
    if kind := format_of(file.path):
        with contextlib.suppress(InputError, OSError):
            source, target = _read(kind, file, (None, None))[0].languages
            if not target and output.is_file():
                target = _languages_of_output(_read(kind, TextFile(output), (None, None))[0])[1]
    return source, target


def _languages_of_output(existing: Document) -> Languages:
    return existing.languages if existing.is_bilingual else (None, existing.languages[0])


def _read(kind: type[Document], file: TextFile, languages: Languages) -> tuple[Document, str]:
    """The document, and what most of its lines end in."""
    text = (file.declared(kind.encoding_declaration) if kind.encoding_declaration else file).text()
    line_end = "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
    return kind(re.sub(r"\r\n?", "\n", text), file.path, languages), line_end


def _read_output(
    kind: type[Document], output: Path, languages: Languages
) -> tuple[Document, str] | None:
    """None if it is blank."""
    try:
        if not any(block.strip() for block in TextFile(output).byte_blocks()):
            return None
        existing, line_end = _read(kind, TextFile(output), languages)
        check_direction(output, _languages_of_output(existing), languages, "the model")
    except OtherLanguages:
        raise
    except InputError as error:
        raise InputError(
            f"What {output} holds would be lost, since it cannot be updated. {error} Mend it, "
            "write to another file, or add --retranslate to replace it."
        ) from None
    return existing, line_end


def _chooser(
    source: Document, keys: Sequence[str], skip_keys: Sequence[str]
) -> Callable[[str, bool], bool]:
    names = {source.name_of(entry) for entry in source.entries} if keys or skip_keys else set()
    for pattern in (*keys, *skip_keys):
        if not source.has_keys or not any(fnmatch.fnmatchcase(name, pattern) for name in names):
            raise InputError(f"{source.path} has no key that matches {pattern}.")

    def is_chosen(name: str, is_prose: bool) -> bool:
        if any(fnmatch.fnmatchcase(name, pattern) for pattern in skip_keys):
            return False
        return any(fnmatch.fnmatchcase(name, pattern) for pattern in keys) if keys else is_prose

    return is_chosen


def _answers(journal: Journal, rows: list[Row], quiet: bool) -> list[Answer]:
    progress, done = Progress(len(rows), "Translating"), 0

    def advance(count: int) -> None:
        nonlocal done
        if quiet:
            return
        done += count
        if 0 < done < len(rows):
            progress.bar.start()
        progress.update(done, lambda: f"{done:,} of {len(rows):,} texts")

    answers: dict[Row, Answer] = {}
    with contextlib.ExitStack() as stack:
        stack.callback(progress.bar.stop)
        for is_markup in (False, True):
            if own := [row for row in rows if row.is_markup == is_markup]:
                results = journal.results([row.text for row in own], is_markup, advance)
                answers.update(zip(own, results, strict=True))
    return [answers[row] for row in rows]


def _content_of(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _write(update: Update, output: Path, before: bytes | None, line_end: str) -> None:
    """Writes nothing if the output no longer holds what it did `before`."""
    content = update.target.written().replace("\n", line_end).encode()
    record = record_text(update.record(), update.target.wanted[1]).encode()
    if content != before:
        with replacing(output.resolve()) as partial:
            with open_packed(partial, output) as stream:
                stream.write(content)
            sync(partial)  # First, so that next to no time passes after the check.
            if _content_of(output) != before:
                raise _EditedMeanwhile
    # After the output: without its record a text counts as reviewed, and that loses nothing.
    if not update.target.records_origins and record != _content_of(record_path(output)):
        write_bytes(record_path(output), record)
