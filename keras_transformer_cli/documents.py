"""`translate`, when its input is a document."""

import logging
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from keras_transformer.translator import Translator

logger = logging.getLogger(__name__)


def translate_document(
    translator: "Translator", input: Path, output: Path | None, **options: Any
) -> None:
    if output is None or str(output) in ("-", "/dev/stdout"):
        with tempfile.TemporaryDirectory() as folder:
            report = translator.translate_file(input, copy := Path(folder, "output"), **options)
            sys.stdout.buffer.write(copy.read_bytes())
    else:
        report = translator.translate_file(input, output, **options)
    for place, reason in report.left:
        logger.warning(f"{input}, {place} is not translated: {reason}.")
    logger.info(f"{report.translated:,} translated, {len(report.left):,} left as they were.")
