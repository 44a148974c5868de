"""Measures what the checks catch, by a judge that the product does not use.

    python -m benchmarks.checks translate MODEL --source FILE --out FILE.jsonl [--no-checks]
    python -m benchmarks.checks score FILE.jsonl [FILE.jsonl ...] --reference FILE
    python -m benchmarks.checks judge BEFORE.jsonl AFTER.jsonl --target-lang de

`translate` goes on where it was stopped. `judge` needs sentence-transformers and py3langid, and
not this package. It lists the results that it finds, which are then to be read.
"""

import argparse
import collections
import gzip
import json
from pathlib import Path
from typing import Any

ROWS_IN_A_REQUEST = 256
ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
UNRELATED = 0.35  # A result whose cosine with its source is lower counts as invented.

Rows = list[dict[str, Any]]


def lines_of(path: Path) -> list[str]:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [line.decode() for line in data.splitlines()]


def rows_of(path: Path) -> Rows:
    return [json.loads(line) for line in lines_of(path)]


def translate(model: str, source: Path, out: Path, no_checks: bool) -> None:
    from keras_transformer import Translator

    translator, lines = Translator.load(model, checks=not no_checks), lines_of(source)
    with out.open("a", encoding="utf-8") as file:
        for start in range(len(rows_of(out)), len(lines), ROWS_IN_A_REQUEST):
            texts = lines[start : start + ROWS_IN_A_REQUEST]
            for text, result in zip(texts, translator.translate_with_scores(texts), strict=True):
                row = {"source": text, **result._asdict(), "confidence": result.confidence}
                print(json.dumps(row, ensure_ascii=False), file=file)
            file.flush()


def score(results: list[Path], reference: Path) -> None:
    import sacrebleu

    for path in results:
        rows = rows_of(path)
        texts, references = [row["text"] for row in rows], [lines_of(reference)[: len(rows)]]
        bleu = sacrebleu.corpus_bleu(texts, references).score
        chrf = sacrebleu.corpus_chrf(texts, references).score
        statuses = dict(collections.Counter(row["status"] for row in rows))
        print(f"{path.name}: {len(rows)} rows, BLEU {bleu:.2f}, chrF {chrf:.2f}, {statuses}")


def faults_of(pairs: set[tuple[str, str]], languages: list[str]) -> dict[tuple[str, str], str]:
    """For each (source, result) that the judge finds wrong, why."""
    import py3langid
    from sentence_transformers import SentenceTransformer

    py3langid.set_languages(languages)
    encoder, listed = SentenceTransformer(ENCODER), sorted(pairs)
    sources, results = (
        encoder.encode(list(side), normalize_embeddings=True) for side in zip(*listed, strict=True)
    )
    faults = {}
    for (source, result), cosine in zip(listed, (sources * results).sum(axis=1), strict=True):
        if cosine < UNRELATED:
            faults[source, result] = "invented"
        elif result == source:
            faults[source, result] = "copied"
        elif py3langid.classify(result)[0] != languages[1]:
            faults[source, result] = "other language"
    return faults


def judge(before: Path, after: Path, source_lang: str, target_lang: str) -> None:
    both = list(zip(rows_of(before), rows_of(after), strict=True))
    pairs = {(row["source"], row["text"]) for rows in both for row in rows}
    faults = faults_of(pairs, [source_lang, target_lang])
    counts: collections.Counter[tuple[str, str]] = collections.Counter()
    for number, (old, new) in enumerate(both):
        was, now = (faults.get((row["source"], row["text"])) for row in (old, new))
        if was or now:
            fate = "flagged" if new["status"] != "ok" else "still ok" if now else "mended"
            half = "first half" if number < len(both) / 2 else "second half"
            counts[half, fate if was else f"new, and {fate}"] += 1
            print(number, was or now, fate, old["source"], old["text"], new["text"], sep="\t")
    for (half, fate), count in sorted(counts.items()):
        print(f"{half}: {count} {fate}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    translating, scoring, judging = (
        commands.add_parser(run.__name__) for run in (translate, score, judge)
    )
    translating.set_defaults(run=translate)
    translating.add_argument("model")
    translating.add_argument("--source", type=Path, required=True)
    translating.add_argument("--out", type=Path, required=True)
    translating.add_argument("--no-checks", action="store_true", help="MODEL must be a run.")
    scoring.set_defaults(run=score)
    scoring.add_argument("results", type=Path, nargs="+")
    scoring.add_argument("--reference", type=Path, required=True)
    judging.set_defaults(run=judge)
    judging.add_argument("before", type=Path)
    judging.add_argument("after", type=Path)
    judging.add_argument("--source-lang", default="en")
    judging.add_argument("--target-lang", required=True)
    arguments = vars(parser.parse_args())
    arguments.pop("run")(**arguments)


if __name__ == "__main__":
    main()
