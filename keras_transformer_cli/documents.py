"""`translate`, when its input is a document."""

import logging
import shutil
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    from keras_transformer.documents import Report
    from keras_transformer.translator import Translator

logger = logging.getLogger(__name__)

_NAMED_ENTRIES = 50
_TOLD = {"left": "is not translated", "stale": "is stale", "doubtful": "is doubtful"}


def translate_document(
    translator: "Translator", input: Path | None, output: Path | None, **options: Any
) -> None:
    """Without an `input`, standard input holds HTML. Without an `output`, it is standard output."""
    with tempfile.TemporaryDirectory() as folder:
        source = input or Path(folder, "standard input.html")
        if not input:
            with source.open("wb") as stream:
                shutil.copyfileobj(sys.stdin.buffer, stream)
        report = translator.translate_file(source, output or Path(folder, "output"), **options)
        if not output:
            sys.stdout.buffer.write(Path(folder, "output").read_bytes())
            sys.stdout.flush()
    _tell(report, str(input or "standard input"), output)
    if report.left:
        raise typer.Exit(1)


def _tell(report: "Report", input: str, output: Path | None) -> None:
    from keras_transformer.common.messages import listing, printable
    from keras_transformer.documents import SAME_AS_SOURCE

    for status, verdict in _TOLD.items():
        entries = [entry for entry in report.entries if entry.status == status]
        for entry in entries[:_NAMED_ENTRIES]:
            key = f" ({printable(entry.key)})" if entry.key else ""
            logger.warning(f"{input}, line {entry.line}{key} {verdict}: {entry.reason}.")
        if more := entries[_NAMED_ENTRIES:]:
            logger.warning(f"{len(more):,} more are {status}. --report FILE.csv lists them all.")
    if extra := [entry for entry in report.entries if entry.status == "extra"]:
        names = listing(entry.key or f"line {entry.line}" for entry in extra)
        logger.warning(f"{output} keeps {len(extra):,} that the source does not have: {names}.")
    if copies := sum(entry.reason == SAME_AS_SOURCE for entry in report.entries):
        logger.warning(
            f"{copies:,} of the kept entries are the same as their source. To have them "
            "translated, empty them or add --retranslate."
        )
    logger.info(str(report))
