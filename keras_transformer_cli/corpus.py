"""The `corpus` command: shows what training would read."""

import logging
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Annotated

import typer

from keras_transformer_cli import corpus_options as options
from keras_transformer_cli.arguments import given
from keras_transformer_cli.corpus_options import CorpusOptions, with_corpus_options

if TYPE_CHECKING:
    from keras_transformer.corpus import Screening

_logger = logging.getLogger(__name__)


@with_corpus_options
def corpus(
    reading: CorpusOptions,
    jsonl: Annotated[
        bool, typer.Option("--jsonl", help="Print the kept pairs as JSON Lines, not a summary.")
    ] = False,
    unfiltered: Annotated[
        bool,
        typer.Option("--unfiltered", help="Print every pair as JSON Lines, as evaluate reads."),
    ] = False,
    max_characters: Annotated[
        int | None, typer.Option(min=1, help="Drop pairs with a longer side.", show_default="2000")
    ] = None,
    max_length_ratio: Annotated[
        float | None,
        typer.Option(min=1, help="Drop pairs further apart in length.", show_default="3"),
    ] = None,
    drop_duplicates: options.DropDuplicates = False,
    drop_untranslated: options.DropUntranslated = False,
    keep_newest: options.KeepNewest = False,
) -> None:
    """Show what training would read: counts, lengths, drops, duplicates and a few pairs."""
    from keras_transformer.common.errors import InputError
    from keras_transformer.corpus import PairLimits, Screening

    corpora = reading.corpora()
    if not corpora:
        raise InputError("Name a corpus with --source and --target, or with --data.")
    limits = given(
        max_characters=max_characters,
        max_length_ratio=max_length_ratio,
        drop_duplicates=drop_duplicates or None,
        drop_untranslated=drop_untranslated or None,
        keep_newest=keep_newest or None,
    )
    if unfiltered and limits:
        raise InputError("--unfiltered drops nothing, so it takes no limits.")
    screening = Screening(corpora, PairLimits(**limits))

    if unfiltered:
        usable = _print_jsonl(chain.from_iterable(corpora))
    elif jsonl:
        usable = _print_jsonl(screening)
        screening.report.log()
    else:
        _print_summary(screening)
        usable = screening.report.kept
    if not usable:
        raise InputError(f"No usable pairs in {', '.join(each.name for each in corpora)}.")


def _print_jsonl(pairs: Iterable[tuple[str, str]]) -> int:
    from keras_transformer.formats.jsonl import as_line

    count = 0
    # Held back until the end, where files may turn out not to be aligned.
    with tempfile.SpooledTemporaryFile(max_size=1 << 22) as held:
        for source, target in pairs:
            held.write(as_line({"source": source, "target": target}))
            count += 1
        held.seek(0)
        shutil.copyfileobj(held, sys.stdout.buffer)
    sys.stdout.buffer.flush()
    return count


def _print_summary(screening: "Screening") -> None:
    encoding = sys.stdout.encoding or "utf-8"
    for line in _summary(screening):
        print(line.encode(encoding, "backslashreplace").decode(encoding))
    sys.stdout.flush()
    for warning in screening.report.warnings():
        _logger.warning("%s", warning)


def _summary(screening: "Screening") -> Iterator[str]:
    from keras_transformer.common.messages import printable
    from keras_transformer.corpus import describe_pairs

    statistics = describe_pairs(screening)
    report = screening.report
    for part in report.corpora:
        yield printable(part.summary(), width=1000)
        yield from (f"  {drops}" for drops in part.drop_summaries())
    if len(report.corpora) > 1:
        yield f"In all: {report.read:,} pairs read, {report.kept:,} kept"
    if not report.kept:
        return
    yield ""
    yield f"Kept duplicates: {statistics.duplicates:,}"
    yield f"Kept pairs whose sides are the same: {statistics.identical_sides:,}"
    yield ""
    yield f"{'Lengths':<18}{'median':>8}{'95%':>8}{'most':>8}"
    for measure, quantiles in statistics.lengths.items():
        yield f"{measure:<18}" + "".join(f"{length:>8,}" for length in quantiles)
    for source, target in statistics.examples:
        yield ""
        yield f"source: {printable(source, width=200)}"
        yield f"target: {printable(target, width=200)}"
