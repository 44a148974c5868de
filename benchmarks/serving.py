"""Checks an export under load, on one large request, and on paragraphs. For Linux.

    python benchmarks/serving.py EXPORT sentences.txt --references translations.txt

Every measurement has a process of its own. The status is 1 if one misses its target.
"""

import argparse
import concurrent.futures
import gzip
import itertools
import multiprocessing
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

FLAT = 1.05  # Memory counts as flat if it ends within this factor of its level after a tenth.


def under_load(export: Path, sentences: list[str], requests: int, threads: int) -> bool:
    """One sentence a request, each answer compared with the one that it gets with no other load."""
    translator = _load(export)
    sentences = sentences[:requests]
    expected = [translator.translate_with_scores([sentence])[0] for sentence in sentences]

    def send(number: int) -> tuple[bool, float]:
        usual, start = expected[number % len(sentences)], time.perf_counter()
        (found,) = translator.translate_with_scores([sentences[number % len(sentences)]])
        same = (found.text, found.status) == (usual.text, usual.status)
        return same and abs(found.score - usual.score) <= 1e-4, time.perf_counter() - start

    errors, changed, latencies, memory = 0, 0, [], []
    start = time.perf_counter()
    with concurrent.futures.ThreadPoolExecutor(threads) as pool:
        for tenth in range(10):
            numbers = range(requests * tenth // 10, requests * (tenth + 1) // 10)
            for future in [pool.submit(send, number) for number in numbers]:
                if error := future.exception():
                    print(error, file=sys.stderr)
                    errors += 1
                    continue
                same, latency = future.result()
                changed += not same
                latencies.append(latency)
            memory.append(_memory("VmRSS"))
    seconds = time.perf_counter() - start

    print(f"{requests:,} requests from {threads} threads: {errors} errors, {changed} changed")
    if len(latencies) > 1:
        cuts = [1000 * cut for cut in statistics.quantiles(latencies, n=100, method="inclusive")]
        print(
            f"  {requests / seconds:.1f} a second; median {cuts[49]:.0f} ms, 99% {cuts[98]:.0f} ms"
        )
    print(f"  MiB after each tenth: {' '.join(f'{level:.0f}' for level in memory)}")
    return not errors and not changed and memory[-1] <= FLAT * memory[0]


def one_request(export: Path, sentences: list[str], size: int) -> float:
    """The process's peak memory in MiB, once it has answered one request of `size` rows."""
    translator = _load(export)
    translator.translate(sentences[:1])
    loaded, start = _memory("VmRSS"), time.perf_counter()
    translator.translate(list(itertools.islice(itertools.cycle(sentences), size)))
    seconds, peak = time.perf_counter() - start, _memory("VmHWM")
    print(f"{size:,} sentences at once: {seconds:.1f} s, peak {peak:.0f} MiB, {loaded:.0f} before")
    return peak


def paragraphs(export: Path, pairs: list[tuple[str, str]], size: int) -> bool:
    """BLEU of paragraphs sent whole, and of their sentences sent singly and joined afterwards."""
    import sacrebleu

    def joined(texts: list[str]) -> list[str]:
        return [" ".join(texts[start : start + size]) for start in range(0, len(texts), size)]

    translator = _load(export)
    sources, references = [source for source, _ in pairs], joined([target for _, target in pairs])
    singly = joined(translator.translate(sources, split=False))
    whole = translator.translate(joined(sources))
    metric = sacrebleu.BLEU()
    bleu = [metric.corpus_score(outputs, [references]).score for outputs in (singly, whole)]
    same = sum(a == b for a, b in zip(singly, whole, strict=True))
    print(f"{len(pairs):,} sentences, {size} a request: BLEU {bleu[1]:.2f}; singly {bleu[0]:.2f}")
    print(f"  {same} of {len(whole)} paragraphs are identical; {metric.get_signature()}")
    return abs(bleu[0] - bleu[1]) <= 1


def _load(export: Path) -> Any:
    import keras_transformer as kt

    return kt.Translator.load(export)


def _memory(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _apart(function: Callable[..., Any], *arguments: Any) -> Any:
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _lines(path: Path) -> list[str]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        return [line.decode().strip() for line in file]


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("export", type=Path, help="a version, or a base folder")
    parser.add_argument("text", type=Path, help="one sentence a line, plain or gzipped")
    parser.add_argument("--references", type=Path, help="their translations, for 'paragraphs'")
    parser.add_argument(
        "--parts", nargs="+", choices=["load", "memory", "paragraphs"], help="default: all"
    )
    for flag, default, meaning in [
        ("--requests", 10_000, "requests in 'load'"),
        ("--threads", 8, "threads in 'load'"),
        ("--small", 500, "sentences in the small request of 'memory'"),
        ("--large", 5000, "sentences in the large request of 'memory'"),
        ("--join", 5, "sentences in each of the 'paragraphs'"),
    ]:
        parser.add_argument(flag, type=int, default=default, help=f"{meaning} (default {default})")
    args = parser.parse_args()
    args.parts = args.parts or ["load", "memory", *(["paragraphs"] if args.references else [])]
    if "paragraphs" in args.parts and not args.references:
        parser.error("'paragraphs' needs --references")
    if min(args.requests, args.threads, args.small, args.large, args.join) < 1:
        parser.error("sizes must be at least 1")
    return args


def main() -> int:
    args = _arguments()
    lines = _lines(args.text)
    if not (sentences := list(filter(None, lines))):
        sys.exit(f"{args.text} holds no text.")
    passed = {}
    if "paragraphs" in args.parts:
        if len(references := _lines(args.references)) != len(lines):
            sys.exit(f"There are {len(lines)} lines of text, but {len(references)} references.")
        pairs = [pair for pair in zip(lines, references, strict=True) if pair[0].endswith(".")]
        if not pairs:
            sys.exit(f"No line of {args.text} ends in a full stop.")
        passed["paragraphs"] = _apart(paragraphs, args.export, pairs, args.join)
    if "memory" in args.parts:
        small, large = (
            _apart(one_request, args.export, sentences, size) for size in (args.small, args.large)
        )
        print(f"  the larger takes {large / small:.2f} times the memory", flush=True)
        passed["memory"] = large <= 2 * small
    if "load" in args.parts:
        passed["load"] = _apart(under_load, args.export, sentences, args.requests, args.threads)
    print(", ".join(f"{part}: {'passed' if ok else 'FAILED'}" for part, ok in passed.items()))
    return 0 if all(passed.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
