"""The `translate` command."""

import itertools
import json
import logging
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from keras_transformer_cli import arguments
from keras_transformer_cli import corpus_options as options
from keras_transformer_cli.arguments import given
from keras_transformer_cli.documents import translate_document
from keras_transformer_cli.opening import open_glossary, open_translator
from keras_transformer_cli.streaming import transform_lines
from keras_transformer_cli.tuning import tune_for_decoding

if TYPE_CHECKING:
    from keras_transformer.translator import Translation, Translator

logger = logging.getLogger(__name__)

CHUNK_SIZE = 1000  # Lines are sorted by length within a chunk.
_NAMED_LINES = 20
_WARNINGS = {
    "unfinished": "The length limit ended the translation of",
    "unmet": "A term, a placeholder or a tag found no place, and may stand at the end, in",
    "bad_glossary": "The glossary was not used, since too many of its terms apply, in",
}

# For each line, its translation or its n best.
_Method = Callable[[list[str]], list[list["Translation"]]]


def _sampling(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Sampling, in place of search")


def translate(
    model: arguments.Model,
    input: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default standard input.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default standard output.")
    ] = None,
    beam_size: arguments.BeamSize = None,
    length_penalty: arguments.LengthPenalty = None,
    segments: Annotated[
        bool, typer.Option("--segments", help="Each line is one segment: do not split sentences.")
    ] = False,
    scores: Annotated[
        bool, typer.Option("--scores", help="Add each line's score and status, after tabs.")
    ] = False,
    n_best: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="K", help="Write the K best for each segment, as a line of JSON."
        ),
    ] = None,
    prefixes: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Line for line, the words that each translation starts with."
        ),
    ] = None,
    top_k: Annotated[int | None, _sampling("K", "Draw from the K likeliest tokens.")] = None,
    top_p: Annotated[
        float | None, _sampling("P", "Draw from the likeliest that add up to P.")
    ] = None,
    temperature: Annotated[float | None, _sampling("T", "Above 1, draws are bolder.")] = None,
    seed: Annotated[int | None, _sampling("N", "Makes the draws repeatable.")] = None,
    encoding: options.Encoding = None,
    quantize: arguments.Quantize = None,
    glossary: arguments.GlossaryFile = None,
    markup: arguments.Markup = False,
    placeholders: arguments.Placeholders = None,
    placeholder: arguments.Patterns = None,
    retranslate: Annotated[
        bool, typer.Option("--retranslate", help="Replace existing translations too.")
    ] = False,
) -> None:
    """Translate text line for line, or the strings of a PO, XLIFF, SRT, WebVTT or JSON file."""
    tune_for_decoding(model)
    from keras_transformer import InputError
    from keras_transformer.corpus import read_lines
    from keras_transformer.documents import check_replaceable, is_document, is_plain_text

    sampling = given(top_k=top_k, top_p=top_p, temperature=temperature)
    if seed is not None and not sampling:
        raise InputError("--seed is for sampling: add --top-k, --top-p or --temperature.")
    if sum(map(bool, (sampling, n_best, prefixes))) > 1 or (sampling and beam_size):
        raise InputError(
            "Sampling, --n-best and --prefixes exclude each other, and sampling has no beam."
        )
    if scores and n_best:
        raise InputError("--n-best writes the scores already. Leave out --scores.")
    is_special = sampling or n_best or prefixes
    if is_special and (glossary or markup):
        raise InputError("--glossary and --markup do not go with sampling, --n-best or --prefixes.")
    document = input if input and is_document(input) else None
    if document and (is_special or scores or segments or markup):
        raise InputError(
            f"{document} is a document, whose markup is found by itself. Leave out --markup, "
            "--segments, --scores, --n-best, --prefixes and sampling."
        )
    if retranslate and not (document or output):
        raise InputError("--retranslate is for a document in --input, or a file in --output.")
    for flag, path in {"--glossary": glossary, "--prefixes": prefixes}.items():
        if _is_same_file(path, output) and not _is_same_file(document, output):
            raise InputError(f"{output} is the file of {flag}. Write to another file.")
    if output and not document and not is_plain_text(output):
        check_replaceable(output, retranslate=retranslate)
    translator = open_translator(
        model,
        placeholder,
        beam_size=beam_size,
        length_penalty=length_penalty,
        quantize=quantize,
        placeholders=placeholders,
    )
    terms = open_glossary(glossary, translator)
    if document:
        translate_document(
            translator, document, output, glossary=terms, retranslate=retranslate, encoding=encoding
        )
        return
    unused_prefixes: Iterator[str] = iter(())

    if sampling:
        method = _sample(translator, sampling, seed, split=not segments)
    elif n_best:
        method = _n_best(translator, n_best)
    elif prefixes:
        unused_prefixes = read_lines(prefixes, encoding=encoding)
        method = _complete(translator, unused_prefixes)
    else:
        method = _search(translator, split=not segments, glossary=terms, markup=markup)

    statuses = LineStatuses()
    has_answer = False

    def answer(lines: list[str]) -> list[str]:
        nonlocal has_answer
        results = method(lines)
        has_answer = has_answer or any(best.text.strip() for best, *_ in results)
        statuses.add([best.status for best, *_ in results])
        return [_as_json(row) if n_best else _as_text(row[0], scores) for row in results]

    def check_whole() -> None:
        if not has_answer:  # Blank lines in place of refused ones are worth no file.
            statuses.report(translator)

    transform_lines(
        answer, input, output, encoding=encoding, chunk_size=CHUNK_SIZE, check_whole=check_whole
    )
    if next(unused_prefixes, None) is not None:
        raise InputError(f"{prefixes} has more lines than the input's {statuses.count:,}.")
    statuses.report(translator)


def _is_same_file(one: Path | None, other: Path | None) -> bool:
    return bool(one and other and one.is_file() and other.is_file() and one.samefile(other))


class LineStatuses:
    """Names the lines that were not answered in full, in bounded memory."""

    def __init__(self) -> None:
        self.count = 0
        self._totals = dict.fromkeys(("too_long", *_WARNINGS), 0)
        self._lines: dict[str, list[int]] = {status: [] for status in self._totals}

    def add(self, statuses: list[str]) -> None:
        for status in statuses:
            self.count += 1
            if status != "ok":
                self._totals[status] += 1
                if len(self._lines[status]) < _NAMED_LINES:
                    self._lines[status].append(self.count)

    def report(self, translator: "Translator") -> None:
        from keras_transformer import InputError

        for status, warning in _WARNINGS.items():
            if self._totals[status]:
                logger.warning(f"{warning} {self._name(status)}.")
        if self._totals["too_long"]:
            settings = translator.settings
            raise InputError(
                f"Refused as too long: {self._name('too_long')}. The limit is "
                f"{settings.max_characters:,} characters, or {settings.max_tokens} tokens where a "
                "line cannot be split. All other lines were answered."
            )

    def _name(self, status: str) -> str:
        lines, total = self._lines[status], self._totals[status]
        more = f" and {total - len(lines):,} more" if total > len(lines) else ""
        return f"line{'s' * (total > 1)} {', '.join(map(str, lines))}{more}"


def _search(translator: "Translator", **options: Any) -> _Method:
    return lambda lines: [[result] for result in translator.translate_with_scores(lines, **options)]


def _n_best(translator: "Translator", count: int) -> _Method:
    from keras_transformer import InputError

    settings = translator.settings
    if count > settings.beam_size:
        raise InputError(f"--n-best {count} needs a beam as wide, and it is {settings.beam_size}.")
    if count > (settings.n_best or settings.beam_size):
        translator = translator.with_settings(n_best=count)
    return lambda lines: [row[:count] for row in translator.nbest(lines)]


def _complete(translator: "Translator", prefixes: Iterator[str]) -> _Method:
    from keras_transformer import InputError

    def complete(lines: list[str]) -> list[list["Translation"]]:
        starts = list(itertools.islice(prefixes, len(lines)))
        if len(starts) < len(lines):
            raise InputError("--prefixes has fewer lines than the input.")
        return [[result] for result in translator.complete(lines, starts)]

    return complete


def _sample(
    translator: "Translator", sampling: dict[str, Any], seed: int | None, split: bool
) -> _Method:
    seeds = random.Random(seed)
    translator.sample([], **sampling)  # Refuses an export, or a wrong value, before any input.

    def sample(lines: list[str]) -> list[list["Translation"]]:
        results = translator.sample(lines, seed=seeds.randrange(2**31), split=split, **sampling)
        return [[result] for result in results]

    return sample


def _as_text(result: "Translation", with_score: bool) -> str:
    return f"{result.text}\t{result.score:.4f}\t{result.status}" if with_score else result.text


def _as_json(results: list["Translation"]) -> str:
    texts, scores, statuses = zip(*results, strict=True)
    return json.dumps(
        {"translations": texts, "scores": scores, "status": statuses[0]}, ensure_ascii=False
    )
