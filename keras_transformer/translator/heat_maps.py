"""Draws attention heads with matplotlib, which nothing else imports."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure

_CELL_INCHES = 0.2
_LARGEST_PANEL_INCHES = 12.0
_FONT = "DejaVu Sans"  # Comes with matplotlib.


def draw_heads(
    weights: np.ndarray, queries: Sequence[str], keys: Sequence[str], title: str
) -> Figure:
    """A panel for each head of `weights` (heads, queries, keys), all on one colour scale."""
    columns = min(len(weights), 4 if len(keys) <= 20 else 2)
    rows = math.ceil(len(weights) / columns)
    cell = min(_CELL_INCHES, _LARGEST_PANEL_INCHES / max(len(queries), len(keys)))
    fonts, undrawable = _fonts_for(set("".join([*queries, *keys])))
    # Without `parse_math`, "$x$" in a user's text would be typeset, or fail to be.
    style: dict[str, Any] = {"parse_math": False, "usetex": False, "fontfamily": fonts}
    style["fontsize"] = 45 * cell

    def drawable(labels: Sequence[str]) -> list[str]:
        return ["".join(f"U+{ord(c):04X}" if c in undrawable else c for c in t) for t in labels]

    margin = 0.3 + 0.4 * cell * max(map(len, drawable([*queries, *keys])))
    width = columns * max(len(keys) * cell + 0.15, 1) + margin + 0.9
    height = rows * (max(len(queries) * cell, 1) + margin + 0.2) + 0.4
    figure = Figure(figsize=(max(width, 4), height), layout="compressed")
    for head, matrix in enumerate(weights):
        panel = figure.add_subplot(rows, columns, head + 1)
        image = panel.imshow(matrix, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
        panel.set_title(f"Head {head}", fontsize=10)
        panel.set_xticks(range(len(keys)), drawable(keys), rotation=90, **style)
        if head % columns == 0:
            panel.set_yticks(range(len(queries)), drawable(queries), **style)
        else:
            panel.set_yticks([])
        panel.tick_params(length=0)
    figure.colorbar(image, ax=list(figure.axes), label="Weight", aspect=20 * rows, pad=0.02)
    figure.suptitle(title)
    return figure


def _fonts_for(characters: set[str]) -> tuple[list[str], set[str]]:
    """Installed fonts that between them draw these characters, and the characters that none has."""
    files = {
        font.name: font.fname
        for font in font_manager.fontManager.ttflist
        # "Last Resort" claims every character, and draws a box for it.
        if (font.style, font.weight) == ("normal", 400) and "Last Resort" not in font.name
    }
    fonts, missing = [], characters
    for name in [_FONT, *sorted(files)]:
        if not missing:
            break
        font = font_manager.get_font(files[name])
        if drawn := {c for c in missing if font.get_char_index(ord(c))}:
            fonts.append(name)
            missing = missing - drawn
    return fonts or [_FONT], missing
