"""What is checked of an output before any work is done."""

import os
import tempfile
from pathlib import Path

from keras_transformer.common.errors import InputError
from keras_transformer.formats.kinds import is_plain_text


def check_writable(path: Path) -> None:
    folder = path.resolve().parent
    if path.exists() and not path.is_file():
        kind = "a folder" if path.is_dir() else "no plain file"
        raise InputError(f"{path} cannot be written: it is {kind}.")
    if not folder.is_dir():
        raise InputError(f"{path} cannot be written: its folder does not exist.")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"{path} cannot be written: permission denied.")
    try:
        # As long a name as those of the hidden files that go beside it.
        tempfile.NamedTemporaryFile(dir=folder, prefix=f".{path.resolve().name}.beside.it.").close()
    except OSError as error:
        raise InputError(f"{path} cannot be written: {str(error.strerror).lower()}.") from None


def check_replaceable(output: Path) -> None:
    """For lines of text, which may replace other lines but never a document."""
    if not is_plain_text(output) and output.is_file() and output.stat().st_size:
        raise InputError(
            f"{output} is no plain text, and what it holds would be lost. Write to another file, "
            "or add --retranslate to replace it."
        )
