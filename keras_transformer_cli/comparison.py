"""The table in which `evaluate` compares systems."""

import json
from pathlib import Path
from typing import Any

_SIGNIFICANT = 0.05


def print_comparison(
    systems: list[Path], rows: list[dict[str, Any]], signature: str, count: int, *, as_json: bool
) -> None:
    if as_json:
        listed = [
            {"system": str(path), **{name.lower(): value._asdict() for name, value in row.items()}}
            for path, row in zip(systems, rows, strict=True)
        ]
        print(json.dumps({"sentences": count, "signature": signature, "systems": listed}))
        return
    table = [["", *rows[0]]]
    table += [
        [str(path), *map(_cell, row.values())] for path, row in zip(systems, rows, strict=True)
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for line in table:
        print("   ".join(map(str.ljust, line, widths)).rstrip())
    print(f"\n{count:,} pairs. Lower TER is better. ± is the 95% interval.")
    print(f"p is by paired bootstrap against the first row; * marks p < {_SIGNIFICANT}.")
    print(f"BLEU: {signature}")


def _cell(value: Any) -> str:
    text = f"{value.score:.2f} ±{value.margin:.2f}"
    if value.p_value is None:
        return text
    return f"{text} p={value.p_value:.3f}{'*' * (value.p_value < _SIGNIFICANT)}"
