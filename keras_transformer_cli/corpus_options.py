"""The options by which the commands are told where text is, and how to read it."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

import typer

if TYPE_CHECKING:
    from keras_transformer.corpus import Corpus


def _option(metavar: str | None, text: str, *flags: str) -> Any:
    return typer.Option(
        *flags, metavar=metavar, help=text, show_default=False, rich_help_panel="Reading text"
    )


_Files = list[Path] | None
_Text = str | None
_COLUMN = "column or key: a name, or a number from 1."
Encoding = Annotated[_Text, _option("NAME", "The text's encoding, such as cp1251.", "--encoding")]


def _cleaning(flag: str, text: str) -> Any:
    return typer.Option(flag, help=text, rich_help_panel="Cleaning")


DropDuplicates = Annotated[bool, _cleaning("--drop-duplicates", "Keep each pair once.")]
DropUntranslated = Annotated[bool, _cleaning("--drop-untranslated", "Drop pairs with equal sides.")]
KeepNewest = Annotated[bool, _cleaning("--keep-newest", "Keep each source's newest translation.")]


@dataclasses.dataclass(frozen=True)
class CorpusOptions:
    """One option for each field of `Corpus`."""

    source: Annotated[_Files, _option("FILE", "One sentence a line. May be repeated.")] = None
    target: Annotated[_Files, _option("FILE", "The translation of --source, line for line.")] = None
    data: Annotated[
        _Files,
        _option(
            "FILE", "Both sides in one table, JSON Lines, TMX, PO, MO or XLIFF. May be repeated."
        ),
    ] = None
    source_lang: Annotated[_Text, _option("LANG", "The source's language, such as en.")] = None
    target_lang: Annotated[_Text, _option("LANG", "The target's language, such as de.")] = None
    source_column: Annotated[_Text, _option("COLUMN", f"The source's {_COLUMN}")] = None
    target_column: Annotated[_Text, _option("COLUMN", f"The target's {_COLUMN}")] = None
    encoding: Encoding = None
    format: Annotated[
        _Text,
        _option(
            "FORMAT", "The format of --data: tsv, csv, jsonl, tmx, po, mo or xliff.", "--format"
        ),
    ] = None
    delimiter: Annotated[_Text, _option("CHARACTER", "What separates cells, or tab.")] = None
    header: Annotated[bool | None, _option(None, "Whether a table has a header.")] = None
    quoting: Annotated[bool | None, _option(None, "Whether quotes enclose cells.")] = None
    skip_bad_rows: Annotated[
        bool, _option(None, "Leave out malformed rows, with a warning.", "--skip-bad-rows")
    ] = False

    def settings(self) -> dict[str, Any]:
        """Those that were given, other than files."""
        values = {k: v for k, v in vars(self).items() if v != getattr(CorpusOptions, k)}
        return {k: v for k, v in values.items() if k not in ("source", "target", "data")}

    def corpora(self, flag_prefix: str = "", *, beside: Self | None = None) -> "list[Corpus]":
        """The corpora that the options name, aligned files first.

        Args:
            flag_prefix: "valid-" for --valid-source and its kin.
            beside: The command's other files, which share these settings.
        """
        from keras_transformer.common.errors import InputError
        from keras_transformer.corpus import Corpus

        sources, targets, settings = self.source or [], self.target or [], self.settings()
        if len(sources) != len(targets):
            raise InputError(
                f"Each --{flag_prefix}source needs its own --{flag_prefix}target: "
                f"got {len(sources)} and {len(targets)}."
            )
        aligned = settings  # Settings that no file can use are handed on, for Corpus to refuse.
        if self.data or (beside and beside.data):
            aligned = {k: getattr(self, k) for k in ("source_lang", "target_lang", "encoding")}
        corpora = [
            *(Corpus(source=s, target=t, **aligned) for s, t in zip(sources, targets, strict=True)),
            *(Corpus(data=path, **settings) for path in self.data or []),
        ]
        if not self.encoding:
            return corpora
        # One flag covers all the files, and often only some of them are old.
        old = self._not_in_utf8() | (beside._not_in_utf8() if beside else set())
        return [
            dataclasses.replace(corpus, encoding=None)
            if old and old.isdisjoint(corpus.files)
            else corpus
            for corpus in corpora
        ]

    def _not_in_utf8(self) -> set[Path]:
        from keras_transformer.common.text_files import TextFile

        named = (*(self.source or ()), *(self.target or ()), *(self.data or ()))
        paths = (Path(path).expanduser() for path in named)
        return {path for path in paths if path.exists() and TextFile(path).is_utf8() is False}


def with_corpus_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command all the options, which it receives together as its first argument."""
    shared = inspect.signature(CorpusOptions).parameters
    _, *own = inspect.signature(command).parameters.values()

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        options = {name: arguments.pop(name) for name in shared if name in arguments}
        command(CorpusOptions(**options), **arguments)

    parameters = [*own, *shared.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
