"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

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
SourceLang = Annotated[
    str | None,
    typer.Option(metavar="LANG", help="Translate from this language.", show_default="the model's"),
]
TargetLang = Annotated[
    str | None,
    typer.Option(metavar="LANG", help="Translate into this language.", show_default="the model's"),
]
Quantize = Annotated[
    Literal["int8"] | None, typer.Option(help="Round the weights, for speed on a CPU.")
]


def _keeping(text: str, *flags: str, metavar: str | None = None) -> Any:
    return typer.Option(*flags, metavar=metavar, help=text, rich_help_panel="What must survive")


GlossaryFile = Annotated[
    Path | None, _keeping("Source terms and their translations: any file of pairs.", metavar="FILE")
]
Markup = Annotated[bool, _keeping("The text is HTML or XML: keep its tags.", "--markup")]
Placeholders = Annotated[
    bool | None, _keeping("Copy %s, {name}, URLs and emoji. By default as the model is set.")
]
Patterns = Annotated[
    list[str] | None,
    _keeping("Copy what matches too. May be repeated.", "--placeholder", metavar="REGEX"),
]


def given(**values: Any) -> dict[str, Any]:
    """The options that were not left out."""
    return {name: value for name, value in values.items() if value is not None}
