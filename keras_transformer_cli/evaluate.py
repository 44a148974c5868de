"""The commands that read pairs: `evaluate` and `score`."""

import dataclasses
import itertools
import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from keras_transformer_cli.arguments import BeamSize, LengthPenalty, Model, given
from keras_transformer_cli.corpus_options import CorpusOptions, with_corpus_options
from keras_transformer_cli.translate import CHUNK_SIZE, LineStatuses

if TYPE_CHECKING:
    from keras_transformer.corpus import Corpus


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
    pairs = list(itertools.chain.from_iterable(_corpora(reading, translator.metadata)))
    language = reading.target_lang or translator.metadata.get("target_lang")
    result = Evaluator(pairs, target_lang=language, tokenize=tokenize)(translator)
    if as_json:
        scores = {key: value for key, value in result._asdict().items() if key != "translations"}
        print(json.dumps({**scores, "sentences": len(pairs)}))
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


def _corpora(reading: CorpusOptions, metadata: dict[str, Any]) -> list["Corpus"]:
    from keras_transformer import InputError

    # The model's languages choose among a file's, unless the user has chosen.
    if not any(name.endswith(("_lang", "_column")) for name in reading.settings()):
        languages: dict[str, Any] = {k: metadata.get(k) for k in ("source_lang", "target_lang")}
        reading = dataclasses.replace(reading, **languages)
    if corpora := reading.corpora():
        return corpora
    raise InputError("Name the pairs with --source and --target, or with --data.")
