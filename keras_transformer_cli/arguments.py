"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

Model = Annotated[
    Path,
    typer.Argument(metavar="MODEL", help="A run folder, an exported version, or a base folder."),
]
BeamSize = Annotated[
    int | None, typer.Option(min=1, metavar="K", help="1 is greedy.", show_default="the model's")
]
LengthPenalty = Annotated[
    float | None,
    typer.Option(
        min=0, metavar="ALPHA", help="Higher favours longer output.", show_default="the model's"
    ),
]


def given(**values: Any) -> dict[str, Any]:
    """The options that were not left out."""
    return {name: value for name, value in values.items() if value is not None}
