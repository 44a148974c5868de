"""The commands that read pairs: `evaluate` and `score`."""

import dataclasses
import itertools
import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from keras_transformer_cli import arguments
from keras_transformer_cli.arguments import given
from keras_transformer_cli.comparison import print_comparison
from keras_transformer_cli.corpus_options import CorpusOptions, with_corpus_options
from keras_transformer_cli.lines import CHUNK_SIZE, LineStatuses
from keras_transformer_cli.opening import open_glossary, open_translator
from keras_transformer_cli.tuning import tune_for_decoding

if TYPE_CHECKING:
    from keras_transformer.common.languages import Languages
    from keras_transformer.corpus import Corpus
    from keras_transformer.evaluation import Evaluation

logger = logging.getLogger(__name__)

_NAMED_ROWS = 20


@with_corpus_options
def evaluate(
    reading: CorpusOptions,
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A run, an export, or a file of translations.")
    ],
    others: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[OTHER]...", help="More, to compare with the first."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    save: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep what each model wrote, a file each.")
    ] = None,
    tokenize: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="sacreBLEU's tokenizer.", show_default="the language's"),
    ] = None,
    beam_size: arguments.BeamSize = None,
    length_penalty: arguments.LengthPenalty = None,
    quantize: arguments.Quantize = None,
    glossary: arguments.GlossaryFile = None,
    markup: arguments.Markup = False,
    placeholders: arguments.Placeholders = None,
    placeholder: arguments.Patterns = None,
) -> None:
    """Translate a test set, and print its cased BLEU and chrF. Given several, compare them."""
    systems = [model, *(others or [])]
    tune_for_decoding(*systems, texts=reading.source or [], int8=bool(quantize))
    from keras_transformer import InputError
    from keras_transformer.corpus import read_lines
    from keras_transformer.evaluation import Evaluator

    settings = given(
        beam_size=beam_size,
        length_penalty=length_penalty,
        quantize=quantize,
        placeholders=placeholders,
    )
    known = {path: _languages_for(path, reading) for path in systems if not path.is_file()}
    if not known and (settings or save or glossary or markup or placeholder):
        raise InputError(
            "Only files of translations are given, so there is nothing to set or save."
        )
    pairs, places = [], []
    for corpus in _corpora(reading, known):
        for source, target, line in corpus.records():
            pairs.append((source, target))
            places.append({"file": str(corpus.files[0]), "line": line})
    named = (target for _, target in known.values())
    language = reading.target_lang or next(filter(None, named), None)
    evaluator = Evaluator(pairs, target_lang=language, tokenize=tokenize)

    results = {}
    for path in filter(Path.is_file, systems):
        if len(lines := list(read_lines(path))) != len(pairs):
            raise InputError(f"{path} has {len(lines):,} lines, for {len(pairs):,} pairs.")
        results[path] = evaluator.score(lines)
    if save:
        save.mkdir(parents=True, exist_ok=True)
    for path in known:
        translator = open_translator(path, placeholder, **settings).with_languages(*known[path])
        results[path] = evaluator(
            translator, glossary=open_glossary(glossary, translator), markup=markup
        )
        _warn_of_faults(
            results[path], places, translator.settings.max_characters, f"{path}: " * bool(others)
        )
        if save:
            _save(
                results[path].translations,
                save / f"{systems.index(path) + 1}-{path.resolve().name}.txt",
            )

    if others:
        rows = evaluator.compare([results[path].translations for path in systems])
        print_comparison(systems, rows, results[model].signature, len(pairs), as_json=as_json)
    else:
        _print_scores(results[model], places, as_json)


def _print_scores(result: "Evaluation", places: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        report = {key: value for key, value in result._asdict().items() if key != "translations"}
        report["sentences"] = len(places)
        for fault in ("too_long", "unfinished", "unmet", "doubtful"):
            rows = [places[index] for index in getattr(result, fault)]
            report |= {fault: len(rows), f"{fault}_rows": rows}
        print(json.dumps(report))
    else:
        print(f"BLEU {result.bleu:.2f}  {result.signature}")
        print(f"chrF {result.chrf:.2f}  {result.chrf_signature}")


def _warn_of_faults(
    result: "Evaluation", places: list[dict[str, Any]], limit: int, whose: str
) -> None:
    for indices, fate in [
        (result.too_long, f"refused as too long (over {limit:,} characters), and scored as blank"),
        (result.unfinished, "ended by the length limit, and scored as far as translated"),
        (result.unmet, "with a term, a placeholder or a tag that found no place"),
        (result.doubtful, "whose translation failed a check, and is scored as it stands"),
    ]:
        if indices:
            rows = _named([places[index] for index in indices])
            logger.warning(f"{whose}{len(indices):,} of {len(places):,} rows {fate}: {rows}.")


def _named(places: list[dict[str, Any]]) -> str:
    by_file = itertools.groupby(places[:_NAMED_ROWS], lambda place: place["file"])
    lines = (f"{file}, {', '.join(map('line {line}'.format_map, rows))}" for file, rows in by_file)
    return "; ".join(lines) + f" and {len(places) - _NAMED_ROWS:,} more" * (
        len(places) > _NAMED_ROWS
    )


def _save(translations: list[str], path: Path) -> None:
    from keras_transformer.common.files import write_bytes

    write_bytes(path, "".join(" ".join(text.splitlines()) + "\n" for text in translations).encode())
    logger.info(f"The translations are in {path}.")


@with_corpus_options
def score(
    reading: CorpusOptions,
    model: arguments.Model,
    length_penalty: arguments.LengthPenalty = None,
) -> None:
    """Print the model's score and the status of each given pair, for filtering and reranking."""
    from keras_transformer import Translator

    languages = _languages_for(model, reading)
    corpora = _corpora(reading, {model: languages})
    translator = Translator.load(model, **given(length_penalty=length_penalty))
    translator = translator.with_languages(*languages)
    for _ in itertools.chain(*corpora):  # Unequal files fail before anything is printed.
        pass
    pairs, statuses = itertools.chain(*corpora), LineStatuses()
    while chunk := list(itertools.islice(pairs, CHUNK_SIZE)):
        results = translator.score(*zip(*chunk, strict=True))
        statuses.add([result.status for result in results])
        print("\n".join(f"{result.score:.4f}\t{result.status}" for result in results))
    statuses.report(translator)


def _languages_for(model: Path, reading: CorpusOptions) -> "Languages":
    """The model's pair that is closest to the test's. If it has only one, that one."""
    from keras_transformer.common.directions import Repertoire
    from keras_transformer.translator import storage

    described = storage.read_description(storage.locate(model))
    repertoire = Repertoire.of(described.get("metadata") or {}, described.get("settings") or {})
    asked = (reading.source_lang, reading.target_lang) if repertoire.pairs[1:] else (None, None)
    return repertoire.tags_of(repertoire.choose(*asked))


def _corpora(reading: CorpusOptions, known: dict[Path, "Languages"]) -> list["Corpus"]:
    """The models' languages choose among a file's, and nothing may contradict them."""
    from keras_transformer import InputError
    from keras_transformer.common.languages import check_direction

    named = reading.source_lang, reading.target_lang
    if not any(name.endswith(("_lang", "_column")) for name in reading.settings()):
        named = next(filter(any, known.values()), named)
        reading = dataclasses.replace(reading, source_lang=named[0], target_lang=named[1])
    if not (corpora := reading.corpora()):
        raise InputError("Name the pairs with --source and --target, or with --data.")
    for path, languages in known.items():
        check_direction("The test", named, languages, str(path))
        for corpus in corpora if any(languages) else ():
            check_direction(corpus.name, corpus.languages(), languages, str(path))
    return corpora
