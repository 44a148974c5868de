"""The `translate` command."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from keras_transformer_cli import arguments, lines
from keras_transformer_cli import corpus_options as options
from keras_transformer_cli.arguments import given
from keras_transformer_cli.documents import translate_document
from keras_transformer_cli.opening import open_glossary, open_translator
from keras_transformer_cli.stopping import sigterm_as_interrupt
from keras_transformer_cli.streaming import is_a_file
from keras_transformer_cli.tuning import tune_for_decoding


def _sampling(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Sampling, in place of search")


def _of_documents(name: str, text: str, metavar: str | None = None) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel="Documents")


def translate(
    model: arguments.Model,
    input: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default standard input.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default standard output.")
    ] = None,
    source_lang: arguments.SourceLang = None,
    target_lang: arguments.TargetLang = None,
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
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE.csv", help="List each entry or line there, the worst first."),
    ] = None,
    retranslate: Annotated[
        bool, _of_documents("--retranslate", "Replace existing translations, reviewed ones too.")
    ] = False,
    key: Annotated[
        list[str] | None,
        _of_documents("--key", "Translate only the keys that match, such as '*.label'.", "PATTERN"),
    ] = None,
    skip_key: Annotated[
        list[str] | None, _of_documents("--skip-key", "Leave the keys that match.", "PATTERN")
    ] = None,
) -> None:
    """Translate text line for line, or a document: a catalogue, a page or subtitles."""
    tune_for_decoding(model, texts=[input] if input else [], int8=bool(quantize))
    from keras_transformer import InputError
    from keras_transformer.common.text_files import TextFile
    from keras_transformer.corpus import read_lines
    from keras_transformer.formats.kinds import (
        check_holds_lines,
        check_same_format,
        format_of,
        is_plain_text,
    )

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
    input = None if str(input) == "-" else input
    output = None if str(output) in ("-", "/dev/stdout") else output
    is_document = bool(format_of(input)) if input else markup and not (scores or segments)
    if is_document and (is_special or scores or segments):
        raise InputError(
            f"{input} is a document. Leave out --segments, --scores, --n-best, --prefixes and "
            "sampling."
        )
    if (key or skip_key) and not is_document:
        raise InputError("--key and --skip-key are for a document in --input.")
    if retranslate and not (is_document or output):
        raise InputError("--retranslate is for a document in --input, or a file in --output.")
    if input and is_document and output:
        check_same_format(input, output)
    elif input and not is_document and input.is_file():
        check_holds_lines(TextFile(input, encoding), markup)
    inputs = {"--input": input, "--glossary": glossary, "--prefixes": prefixes}
    _check_outputs(output, report, inputs, is_document=is_document, retranslate=retranslate)

    translator = open_translator(
        model,
        placeholder,
        beam_size=beam_size,
        length_penalty=length_penalty,
        quantize=quantize,
        placeholders=placeholders,
    ).with_languages(source_lang, target_lang)
    terms = open_glossary(glossary, translator)
    with sigterm_as_interrupt(), contextlib.ExitStack() as stack:
        if is_document:
            translate_document(
                translator,
                input,
                output,
                glossary=terms,
                # Markup that is piped in replaces plain text, as lines would.
                retranslate=retranslate or bool(not input and output and is_plain_text(output)),
                encoding=encoding,
                keys=key or (),
                skip_keys=skip_key or (),
                report=report,
            )
            return
        unused_prefixes: Iterator[str] = iter(())
        if sampling:
            method = lines.sampling_with(translator, sampling, seed, split=not segments)
        elif n_best:
            method = lines.n_best_of(translator, n_best)
        elif prefixes:
            unused_prefixes = read_lines(prefixes, encoding=encoding)
            method = lines.completing(translator, unused_prefixes)
        else:
            method = stack.enter_context(
                lines.searching(
                    translator, output, split=not segments, glossary=terms, markup=markup
                )
            )
        statuses = lines.translate_lines(
            method,
            input,
            output,
            encoding=encoding,
            as_json=bool(n_best),
            with_scores=scores,
            report=report,
        )
    if next(unused_prefixes, None) is not None:
        raise InputError(f"{prefixes} has more lines than the input's {statuses.count:,}.")
    statuses.report(translator)


def _check_outputs(
    output: Path | None,
    report: Path | None,
    inputs: dict[str, Path | None],
    *,
    is_document: bool,
    retranslate: bool,
) -> None:
    """Before the model is loaded, which takes a while."""
    from keras_transformer import InputError
    from keras_transformer.documents import check_replaceable, check_report, check_writable

    if report:
        check_report(report, [output, *inputs.values()])
    if not output or not (is_document or is_a_file(output)):
        return
    check_writable(output)
    flags = [flag for flag, path in inputs.items() if _is_same_file(path, output)]
    if flags and not (is_document and "--input" in flags):  # A catalogue may be filled in place.
        whose = "the input file itself" if flags[0] == "--input" else f"the file of {flags[0]}"
        raise InputError(f"{output} is {whose}. Write to another file.")
    if not is_document and not retranslate:
        check_replaceable(output)


def _is_same_file(one: Path | None, other: Path) -> bool:
    return bool(one and one.is_file() and other.is_file() and one.samefile(other))
