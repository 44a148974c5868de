"""The one rule on what may be overwritten: no text that may be a person's work, unless asked."""

from pathlib import Path

from keras_transformer.common.errors import InputError
from keras_transformer.common.text_files import TextFile

_NOT_PLAIN_TEXT = {
    *(".po", ".pot", ".mo", ".xlf", ".xliff", ".tmx", ".srt", ".vtt", ".json", ".arb", ".xml"),
    *(".html", ".htm", ".md", ".markdown", ".csv", ".yaml", ".yml", ".strings", ".properties"),
    *(".docx", ".xlsx", ".odt", ".pdf"),
}


def is_plain_text(path: Path) -> bool:
    return not any(TextFile(name).suffix in _NOT_PLAIN_TEXT for name in (path, path.resolve()))


def check_replaceable(output: Path, *, retranslate: bool) -> None:
    if not retranslate and output.is_file() and output.stat().st_size:
        raise InputError(
            f"{output} holds translations that would be lost, or other text. Write to another "
            "file, or add --retranslate to replace it. To fill the gaps of a PO or XLIFF file, "
            "make it the input too."
        )


def content_of(output: Path) -> bytes | None:
    return output.read_bytes() if output.is_file() else None


def check_unchanged(output: Path, content: bytes | None) -> None:
    if content_of(output) != content:
        raise InputError(f"{output} was edited meanwhile, so it stays. Run the command again.")
