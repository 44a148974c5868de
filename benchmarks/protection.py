"""Measures how glossaries, placeholders and markup survive translation, from exports.

    python -m benchmarks.protection EXPORT --terms FILE --markup FILE --placeholders FILE
    python -m benchmarks.protection EXPORT --with-idle-glossary OTHER_EXPORT --text FILE

The files are JSON lines, plain or gzipped. Rows of --terms have `source`, `target` and `terms`;
of --markup, `source` and `target`; of --placeholders, `source` and `keep`. Requests have 32 rows,
and those that are timed against each other take turns. Times are CPU times.
"""

import argparse
import collections
import html
import json
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import sacrebleu
import tensorflow as tf
import tensorflow_text  # noqa: F401 (registers the graph's text ops)

from keras_transformer.corpus import read_lines

ROWS_IN_A_REQUEST = 32
TAG = re.compile("(<[^<>]+>)")

Rows = list[dict[str, Any]]


class Client:
    """Calls one signature, and keeps the answers and the CPU time."""

    def __init__(self, signature: Callable[..., Any], **inputs: list[str]) -> None:
        self._signature, self._inputs = signature, inputs
        self.texts: list[str] = []
        self.statuses: collections.Counter[str] = collections.Counter()
        self.seconds, self.size = 0.0, len(inputs["text"])
        self._call(0, 4)  # The first call prepares the graph.

    def _call(self, start: int, stop: int) -> dict[str, tf.Tensor]:
        return self._signature(**{k: tf.constant(v[start:stop]) for k, v in self._inputs.items()})

    def request(self, start: int) -> None:
        began = time.process_time()
        answer = self._call(start, start + ROWS_IN_A_REQUEST)
        self.seconds += time.process_time() - began
        self.texts += [text.decode() for text in answer["translation"].numpy()]
        self.statuses.update(status.decode() for status in answer["status"].numpy())


def take_turns(*clients: Client) -> None:
    for turn, start in enumerate(range(0, clients[0].size, ROWS_IN_A_REQUEST)):
        for client in reversed(clients) if turn % 2 else clients:
            client.request(start)


def terms(signatures: Any, rows: Rows) -> list[str]:
    sources, references = ([row[side] for row in rows] for side in ("source", "target"))
    glossaries = ["\n".join(map("\t".join, row["terms"])) for row in rows]
    plain = Client(signatures["serving_default"], text=sources)
    guided = Client(signatures["glossary"], text=sources, glossary=glossaries)
    take_turns(plain, guided)
    for name, client in {"No glossary": plain, "Glossary": guided}.items():
        cases = [
            (r, t, *pair) for r, t in zip(rows, client.texts, strict=True) for pair in r["terms"]
        ]
        used = sum(target.lower() in text.lower() for _, text, _, target in cases)
        tacked_on = sum(is_tacked_on(row, *rest) for row, *rest in cases)
        print(
            f"{name}: {used} of {len(cases)} terms, {tacked_on} of them last where neither source "
            f"nor reference has them last; BLEU {bleu(client.texts, references):.2f}; "
            f"{client.seconds:.1f} s; {dict(client.statuses)}"
        )
    return guided.texts


def is_tacked_on(row: dict[str, Any], text: str, source: str, target: str) -> bool:
    def is_last(term: str, line: str) -> bool:
        return bool(re.search(rf"{re.escape(term)}\w*\W*$", line, re.IGNORECASE))

    is_expected = is_last(source, row["source"]) or is_last(target, row.get("target", ""))
    return is_last(target, text) and not is_expected


def markup(signatures: Any, rows: Rows) -> list[str]:
    sources, references = ([row[side] for row in rows] for side in ("source", "target"))
    plain = Client(signatures["serving_default"], text=[*map(without_tags, sources)])
    tagged = Client(signatures["markup"], text=sources)
    take_turns(plain, tagged)
    bare_references = [*map(without_tags, references)]
    print(f"Without tags: BLEU {bleu(plain.texts, bare_references):.2f}; {plain.seconds:.1f} s")
    print(f"With tags: {tagged.seconds:.1f} s; {dict(tagged.statuses)}")
    for name, texts in {
        "With tags": tagged.texts,
        "Each span alone": alone(signatures, sources),
    }.items():
        whole = sum(map(has_the_same_tags, texts, sources))
        scores = [s for pair in zip(texts, references, strict=True) for s in span_scores(*pair)]
        print(
            f"{name}: {whole} of {len(rows)} well formed with the source's tags; "
            f"BLEU without the tags {bleu([*map(without_tags, texts)], bare_references):.2f}; "
            f"{sum(score >= 50 for score in scores)} of {len(scores)} spans with chrF 50 or more"
        )
    return tagged.texts


def alone(signatures: Any, sources: list[str]) -> list[str]:
    """The text between each two tags, translated by itself."""
    pieces = {p.strip() for source in sources for p in TAG.split(source)[::2]}
    texts = sorted(pieces, key=lambda piece: (len(piece), piece))
    client = Client(signatures["serving_default"], text=[*map(html.unescape, texts)])
    take_turns(client)
    table = dict(zip(texts, client.texts, strict=True))

    def translated(piece: str) -> str:
        return piece.replace(piece.strip(), html.escape(table[piece.strip()], quote=False))

    return [
        "".join(p if i % 2 else translated(p) for i, p in enumerate(TAG.split(source)))
        for source in sources
    ]


def without_tags(text: str) -> str:
    return html.unescape(TAG.sub("", text))


def elements(text: str) -> list[ElementTree.Element] | None:
    try:
        return list(ElementTree.fromstring(f"<root>{text}</root>").iter())[1:]
    except ElementTree.ParseError:
        return None


def has_the_same_tags(text: str, source: str) -> bool:
    return elements(text) is not None and sorted(TAG.findall(text)) == sorted(TAG.findall(source))


def span_scores(text: str, reference: str) -> list[float]:
    """The n-th element of each name in the reference, against the n-th in the translation."""
    ours = collections.defaultdict(list)
    for element in elements(text) or []:
        ours[element.tag].append("".join(element.itertext()))
    return [
        sacrebleu.sentence_chrf(
            ours[e.tag].pop(0) if ours[e.tag] else "", ["".join(e.itertext())]
        ).score
        for e in elements(reference) or []
    ]


def placeholders(signatures: Any, rows: Rows) -> list[str]:
    client = Client(signatures["serving_default"], text=[row["source"] for row in rows])
    take_turns(client)
    results = list(zip(rows, client.texts, strict=True))
    whole = sum(all(t.count(k) == r["keep"].count(k) for k in r["keep"]) for r, t in results)
    last = [is_tacked_on(r, t, kept, kept) for r, t in results for kept in r["keep"]]
    print(
        f"{whole} of {len(rows)} rows keep their placeholders; {sum(last)} of {len(last)} are last "
        f"where the source's are not; {dict(client.statuses)}"
    )
    return client.texts


def idle_glossary(signatures: Any, other: Any, lines: list[str]) -> None:
    plain, laden = (Client(s["serving_default"], text=lines) for s in (signatures, other))
    take_turns(plain, laden)
    same = sum(map(str.__eq__, plain.texts, laden.texts))
    print(f"{laden.seconds / plain.seconds:.2f} times the time; {same} of {len(lines)} the same")


def bleu(texts: list[str], references: list[str]) -> float:
    return sacrebleu.corpus_bleu(texts, [references]).score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", metavar="EXPORT", help="a numbered version")
    for name in ("terms", "markup", "placeholders", "text"):
        parser.add_argument(f"--{name}", type=Path, metavar="FILE")
    parser.add_argument("--with-idle-glossary", help="the same model, with terms not in --text")
    parser.add_argument("--out", type=Path, help="a folder for the translations")
    arguments = parser.parse_args()
    model = tf.saved_model.load(arguments.export)
    for measure in (terms, markup, placeholders):
        if path := getattr(arguments, measure.__name__):
            texts = measure(model.signatures, [json.loads(line) for line in read_lines(path)])
            if arguments.out:
                arguments.out.mkdir(parents=True, exist_ok=True)
                (arguments.out / f"{measure.__name__}.txt").write_text(
                    "\n".join(texts) + "\n", "utf-8"
                )
    if arguments.with_idle_glossary:
        other = tf.saved_model.load(arguments.with_idle_glossary)
        idle_glossary(model.signatures, other.signatures, list(read_lines(arguments.text)))


if __name__ == "__main__":
    main()
