"""What a model's card, its README.md, says of its licence and its languages."""

import logging
import re
from pathlib import Path

from keras_transformer.common.languages import language_code
from keras_transformer.common.messages import printable

logger = logging.getLogger(__name__)

CARD = "README.md"
_HEADER = re.compile(r"\A\s*---\s*\n(.*?)\n---", re.DOTALL)
_LICENCE = re.compile(r"^license(?:_name)?:\s*(?:- +)?[\"']?([\w.-]+)", re.MULTILINE)
_NOT_COMMERCIAL = re.compile(r"\bnc\b|non-?commercial|research", re.IGNORECASE)
_SOURCES = re.compile(r"^[-* ]*source language(?:s|\(s\))[*: ]+(.+)", re.IGNORECASE | re.MULTILINE)


def licence_of(folder: Path, usual: str | None) -> str | None:
    """Warns if it forbids commercial use. A model that states none has its family's `usual` one."""
    header = _HEADER.match(_text(folder))
    stated = [name for name in _LICENCE.findall(header[1] if header else "") if name != "other"]
    licence = stated[0] if stated else usual
    if licence and _NOT_COMMERCIAL.search(licence):
        logger.warning(
            f"The model's licence, {printable(licence)}, forbids commercial use. That holds for "
            "its exports too, and for a model that is fine-tuned from it."
        )
    elif usual and _NOT_COMMERCIAL.search(usual):
        logger.warning(
            f"The model says that its licence is {printable(licence or '')}, but it comes from one "
            f"whose licence, {usual}, forbids commercial use."
        )
    return licence


def listed_sources(folder: Path) -> tuple[str, ...]:
    """The codes in the line "source languages: …" of OPUS-MT's cards, if there is one."""
    line = _SOURCES.search(_text(folder))
    codes = re.findall(r"\b[a-z]{2,3}(?:_\w+)?\b", line[1] if line else "")
    return tuple(dict.fromkeys(filter(language_code, codes)))


def _text(folder: Path) -> str:
    path = folder / CARD
    return path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
