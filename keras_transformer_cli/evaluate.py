"""The commands that read pairs: `evaluate` and `score`."""

import dataclasses
import itertools
import json
import logging
from typing import TYPE_CHECKING, Annotated, Any

import typer

from keras_transformer_cli.arguments import BeamSize, LengthPenalty, Model, given
from keras_transformer_cli.corpus_options import CorpusOptions, with_corpus_options
from keras_transformer_cli.translate import CHUNK_SIZE, LineStatuses

if TYPE_CHECKING:
    from keras_transformer.corpus import Corpus

logger = logging.getLogger(__name__)

_NAMED_ROWS = 20


@with_corpus_options
def evaluate(
    reading: CorpusOptions,
    model: Model,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    tokenize: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="sacreBLEU's tokenizer.", show_default="the language's"),
    ] = None,
    beam_size: BeamSize = None,
    length_penalty: LengthPenalty = None,
) -> None:
    """Translate a test set, and print its cased BLEU and chrF."""
    from keras_transformer import Translator
    from keras_transformer.translator import Evaluator

    translator = Translator.load(model, **given(beam_size=beam_size, length_penalty=length_penalty))
    pairs, places = [], []
    for corpus in _corpora(reading, translator.metadata):
        for source, target, line in corpus.records():
            pairs.append((source, target))
            places.append({"file": str(corpus.files[0]), "line": line})
    language = reading.target_lang or translator.metadata.get("target_lang")
    result = Evaluator(pairs, target_lang=language, tokenize=tokenize)(translator)

    too_long, unfinished = ([places[i] for i in at] for at in (result.too_long, result.unfinished))
    limit = f"{translator.settings.max_characters:,} characters"
    _warn_of(too_long, len(pairs), f"refused as too long (over {limit}), and scored as blank")
    _warn_of(unfinished, len(pairs), "ended by the length limit, and scored as far as translated")
    if as_json:
        report = {key: value for key, value in result._asdict().items() if key != "translations"}
        report |= {"sentences": len(pairs), "too_long": len(too_long), "too_long_rows": too_long}
        report |= {"unfinished": len(unfinished), "unfinished_rows": unfinished}
        print(json.dumps(report))
    else:
        print(f"BLEU {result.bleu:.2f}  {result.signature}")
        print(f"chrF {result.chrf:.2f}  {result.chrf_signature}")


@with_corpus_options
def score(
    reading: CorpusOptions,
    model: Model,
    length_penalty: LengthPenalty = None,
) -> None:
    """Print the model's score and the status of each given pair, for filtering and reranking."""
    from keras_transformer import Translator

    translator = Translator.load(model, **given(length_penalty=length_penalty))
    corpora = _corpora(reading, translator.metadata)
    for _ in itertools.chain(*corpora):  # Unequal files fail before anything is printed.
        pass
    pairs, statuses = itertools.chain(*corpora), LineStatuses()
    while chunk := list(itertools.islice(pairs, CHUNK_SIZE)):
        results = translator.score(*zip(*chunk, strict=True))
        statuses.add([result.status for result in results])
        print("\n".join(f"{result.score:.4f}\t{result.status}" for result in results))
    statuses.report(translator)


def _warn_of(places: list[dict[str, Any]], total: int, fate: str) -> None:
    if places:
        by_file = itertools.groupby(places[:_NAMED_ROWS], lambda place: place["file"])
        named = "; ".join(
            f"{file}, {', '.join(map('line {line}'.format_map, rows))}" for file, rows in by_file
        )
        more = f" and {len(places) - _NAMED_ROWS:,} more" * (len(places) > _NAMED_ROWS)
        logger.warning(f"{len(places):,} of {total:,} rows {fate}: {named}{more}.")


def _corpora(reading: CorpusOptions, metadata: dict[str, Any]) -> list["Corpus"]:
    from keras_transformer import InputError

    # The model's languages choose among a file's, unless the user has chosen.
    if not any(name.endswith(("_lang", "_column")) for name in reading.settings()):
        languages: dict[str, Any] = {k: metadata.get(k) for k in ("source_lang", "target_lang")}
        reading = dataclasses.replace(reading, **languages)
    if corpora := reading.corpora():
        return corpora
    raise InputError("Name the pairs with --source and --target, or with --data.")
