"""The `export` command: a trained model for TensorFlow Serving or CTranslate2."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from keras_transformer_cli.arguments import (
    GlossaryFile,
    Patterns,
    Placeholders,
    Quantize,
    SourceLang,
    TargetLang,
    given,
)
from keras_transformer_cli.opening import open_glossary, open_translator


def _setting(help: str, *names: str, **more: Any) -> Any:
    panel = "Settings that a SavedModel fixes (by default the run's)"
    return typer.Option(*names, help=help, rich_help_panel=panel, **more)


def export(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")],
    out: Annotated[
        Path,
        typer.Option(
            metavar="BASE",
            help="Gets the version BASE/1, then BASE/2, …; for CTranslate2, the model's folder.",
        ),
    ],
    format: Annotated[
        Literal["savedmodel", "ctranslate2"], typer.Option(help="What is to run it.")
    ] = "savedmodel",
    source_lang: SourceLang = None,
    target_lang: TargetLang = None,
    quantize: Quantize = None,
    glossary: GlossaryFile = None,
    placeholders: Placeholders = None,
    placeholder: Patterns = None,
    signature: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Export and warm up only this one and serving_default. May be repeated.",
        ),
    ] = None,
    beam_size: Annotated[int | None, _setting("Live hypotheses. 1 is greedy decoding.")] = None,
    length_penalty: Annotated[float | None, _setting("Higher favours longer output.")] = None,
    extra_length: Annotated[
        int | None, _setting("How many more tokens than its source an output may have.")
    ] = None,
    max_length: Annotated[int | None, _setting("The most tokens in an output.")] = None,
    min_length: Annotated[int | None, _setting("The fewest tokens in an output.")] = None,
    no_repeat_ngram_size: Annotated[
        int | None, _setting("No run of so many tokens comes twice. 0 allows all.")
    ] = None,
    repetition_penalty: Annotated[
        float | None, _setting("Above 1, repeats are less likely.")
    ] = None,
    n_best: Annotated[int | None, _setting("How many translations nbest gives.")] = None,
    max_tokens: Annotated[int | None, _setting("A longer sentence is cut into parts.")] = None,
    max_characters: Annotated[int | None, _setting("A longer row is refused as too_long.")] = None,
    tokens_per_batch: Annotated[
        int | None, _setting("How many source tokens are worked on at once.")
    ] = None,
    parallel_batches: Annotated[
        int | None, _setting("How many batches run at once: set it to the server's cores.")
    ] = None,
    stopping: Annotated[
        Literal["early", "exact"] | None, _setting("When the search of a sentence ends.")
    ] = None,
    shortlist: Annotated[
        Path | None,
        _setting("Text in the target language: score only its tokens.", metavar="FILE"),
    ] = None,
    abbreviations: Annotated[
        Path | None,
        _setting("Words whose full stop ends no sentence, in place of the run's.", metavar="FILE"),
    ] = None,
    add_abbreviation: Annotated[
        list[str] | None, _setting("One more such word. May be repeated.", metavar="WORD")
    ] = None,
    encoding: Annotated[
        str | None, _setting("Of --shortlist and --abbreviations, such as cp1251.", metavar="NAME")
    ] = None,
) -> None:
    """Write a model for TensorFlow Serving or CTranslate2, and print its path."""
    from keras_transformer import InputError, Translator
    from keras_transformer import export as exports
    from keras_transformer.corpus import read_lines

    if encoding and not (abbreviations or shortlist):
        raise InputError("--encoding is that of --abbreviations or --shortlist, and there is none.")
    settings = given(
        beam_size=beam_size,
        length_penalty=length_penalty,
        extra_length=extra_length,
        max_length=max_length,
        min_length=min_length,
        no_repeat_ngram_size=no_repeat_ngram_size,
        repetition_penalty=repetition_penalty,
        n_best=n_best,
        max_tokens=max_tokens,
        max_characters=max_characters,
        tokens_per_batch=tokens_per_batch,
        parallel_batches=parallel_batches,
        stopping=stopping,
        placeholders=placeholders,
    )
    if format == "ctranslate2":
        lists = given(shortlist=shortlist, glossary=glossary, abbreviations=abbreviations)
        repeated = given(placeholder=placeholder or None, add_abbreviation=add_abbreviation or None)
        if unusable := settings | lists | repeated | given(signature=signature or None):
            flags = ", ".join(f"--{name.replace('_', '-')}" for name in unusable)
            raise InputError(
                f"{flags}: only for --format savedmodel. A CTranslate2 model holds no search "
                "settings, splits no sentences, and keeps no terms or placeholders."
            )
        translator = Translator.load(run).with_languages(source_lang, target_lang)
        print(exports.export_ctranslate2(translator, out, quantize=quantize))
        return

    translator = open_translator(run, placeholder, quantize=quantize, **settings)
    translator = translator.with_languages(source_lang, target_lang)
    if shortlist:
        translator = translator.with_shortlist(read_lines(shortlist, encoding=encoding))
    words = list(translator.settings.abbreviations)
    if abbreviations:
        words = " ".join(read_lines(abbreviations, encoding=encoding)).split()
    terms, words = open_glossary(glossary, translator), words + (add_abbreviation or [])
    version = exports.export_saved_model(
        translator, out, glossary=terms, signatures=signature or None, abbreviations=words
    )
    print(version)
