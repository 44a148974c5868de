"""Finding a table's header, below a title if there is one."""

import re
from collections.abc import Sequence

from keras_transformer.corpus.columns import Choice
from keras_transformer.corpus.languages import language_tag
from keras_transformer.corpus.rows import Row

_ROWS_SEARCHED = 20
_LABEL = re.compile(r"[^\W\d][\w-]*( [\w-]+)?")


def filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row.cells if cell.strip()]


def is_title(row: Row) -> bool:
    cells = filled(row)
    return len(cells) < 2 or cells[0].startswith("#")


def find_header(rows: Sequence[Row], choice: Choice) -> Row | None:
    """The first row that names the sides. Titles may stand above it, and one other row."""
    passed = 0
    for row in rows[:_ROWS_SEARCHED]:
        if len(filled(row)) > 1 and _names_both_sides(row.cells, choice):
            return row
        passed += not is_title(row)
        if passed > 1:
            break
    # One name is too little where the pairs are single words: "en" is French for "in".
    untitled = [row for row in rows if not is_title(row)]
    if looks_like_labels(untitled) and any(choice.candidates(untitled[0].cells)):
        return untitled[0]
    return None


def _names_both_sides(cells: Sequence[str], choice: Choice) -> bool:
    chosen = choice.candidates(cells)
    if any(
        column is not None and found for column, found in zip(choice.columns, chosen, strict=True)
    ):
        return True
    evident = Choice((None, None), (None, None)).candidates(cells)
    languages = {language_tag(cell) for cell in cells} - {None}
    return (all(chosen) and chosen[0] != chosen[1]) or all(evident) or len(languages) > 1


def looks_like_labels(rows: Sequence[Row]) -> bool:
    """Whether the first row holds bare words, while nearly all below it hold sentences."""
    bare = [all(_LABEL.fullmatch(cell) for cell in filled(row)) for row in rows]
    return len(bare) > 2 and bare[0] and sum(bare[1:]) <= len(bare) // 10
