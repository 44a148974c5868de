"""Finding a table's header, below a title if there is one."""

import re
from collections.abc import Sequence

from keras_transformer.text._columns import Choice
from keras_transformer.text._languages import language_tag
from keras_transformer.text._rows import Row

_ROWS_SEARCHED = 20
_LABEL = re.compile(r"[^\W\d][\w-]*( [\w-]+)?")


def filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row.cells if cell.strip()]


def is_title(row: Row) -> bool:
    cells = filled(row)
    return len(cells) < 2 or cells[0].startswith("#")


def find_header(rows: Sequence[Row], choice: Choice, name: str) -> Row | None:
    """The first row that names both sides. Titles may stand above it, and one other row."""
    passed = 0
    for row in rows[:_ROWS_SEARCHED]:
        if len(filled(row)) > 1 and _names_both_sides(row, choice, name):
            return row
        passed += not is_title(row)
        if passed > 1:
            break
    return None


def _names_both_sides(row: Row, choice: Choice, name: str) -> bool:
    named = choice.by_name(row.cells, name)
    if None not in named and named[0] != named[1]:
        return True
    if any(c is not None and i is not None for c, i in zip(choice.columns, named, strict=True)):
        return True
    evident = Choice((None, None), (None, None)).by_name(row.cells, name)
    languages = {language_tag(cell) for cell in row.cells} - {None}
    return None not in evident or len(languages) > 1


def looks_like_labels(rows: Sequence[Row]) -> bool:
    """Whether the first row holds bare words, while nearly all below it hold sentences."""
    bare = [all(_LABEL.fullmatch(cell) for cell in filled(row)) for row in rows]
    return len(bare) > 2 and bare[0] and sum(bare[1:]) <= len(bare) // 10
