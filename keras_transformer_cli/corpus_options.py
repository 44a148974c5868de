"""The options by which `corpus`, `train` and `evaluate` are told where text is."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from keras_transformer.corpus import Corpus


def _option(flag: str, metavar: str | None, text: str) -> Any:
    return typer.Option(
        flag, metavar=metavar, help=text, show_default=False, rich_help_panel="Reading text"
    )


Source = Annotated[
    list[Path] | None, _option("--source", "FILE", "Sentences, one on each line. May be repeated.")
]
Target = Annotated[
    list[Path] | None, _option("--target", "FILE", "The translation of --source, line for line.")
]
Data = Annotated[
    list[Path] | None,
    _option("--data", "FILE", "Both sides in one TSV, CSV, JSON Lines or TMX. May be repeated."),
]
SourceLang = Annotated[
    str | None, _option("--source-lang", "LANG", "The language to translate from, such as en.")
]
TargetLang = Annotated[
    str | None, _option("--target-lang", "LANG", "The language to translate into, such as de.")
]
SourceColumn = Annotated[
    str | None,
    _option("--source-column", "COLUMN", "The source's column or key: a name, or a number from 1."),
]
TargetColumn = Annotated[
    str | None,
    _option("--target-column", "COLUMN", "The target's column or key: a name, or a number from 1."),
]
Encoding = Annotated[
    str | None,
    _option("--encoding", "NAME", "The encoding of files that are not Unicode, such as cp1251."),
]
Format = Annotated[
    str | None, _option("--format", "FORMAT", "The format of --data: tsv, csv, jsonl or tmx.")
]
Delimiter = Annotated[
    str | None, _option("--delimiter", "CHARACTER", "What separates cells: a character, or tab.")
]
Header = Annotated[
    bool | None, _option("--header/--no-header", None, "Whether a table has a header.")
]
Quoting = Annotated[
    bool | None,
    _option("--quoting/--no-quoting", None, "Whether quotes enclose cells or are plain text."),
]
SkipBadRows = Annotated[
    bool, _option("--skip-bad-rows", None, "Leave out malformed rows, with a warning.")
]


def to_corpora(
    source: Sequence[Path] | None,
    target: Sequence[Path] | None,
    data: Sequence[Path] | None,
    *,
    source_lang: str | None = None,
    target_lang: str | None = None,
    encoding: str | None = None,
    flag_prefix: str = "",
    **data_settings: Any,
) -> "list[Corpus]":
    """The corpora that the options name, aligned files first. Empty if they name none.

    Args:
        flag_prefix: "valid-" for --valid-source and its kin, which borrow the other settings.
        data_settings: The fields of `Corpus` that only `data` files have, such as `delimiter`.
    """
    from keras_transformer.common.errors import InputError
    from keras_transformer.corpus import Corpus

    source, target, data = source or [], target or [], data or []
    if len(source) != len(target):
        raise InputError(
            f"Each --{flag_prefix}source needs its own --{flag_prefix}target: "
            f"got {len(source)} and {len(target)}."
        )
    shared: dict[str, Any] = {
        "source_lang": source_lang,
        "target_lang": target_lang,
        "encoding": encoding,
    }
    # Settings that no file can use are handed on all the same, for Corpus to refuse.
    unused = {} if data or flag_prefix else data_settings
    return [
        *(
            Corpus(source=s, target=t, **shared, **unused)
            for s, t in zip(source, target, strict=True)
        ),
        *(Corpus(data=path, **shared, **data_settings) for path in data),
    ]
