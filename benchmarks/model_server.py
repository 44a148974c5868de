"""Measures an export on a real TensorFlow Serving, with the flags that we ship. For Linux.

    python -m benchmarks.model_server BASE sentences.txt

`tensorflow_model_server` must be on the PATH, or named in TENSORFLOW_MODEL_SERVER. Arguments that
are not listed below go to the server.
"""

import argparse
import concurrent.futures
import gzip
import itertools
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import keras_transformer as kt
from tests.model_server import SERVICE, ModelServer, program, serving

Requests = list[list[str]]


def pace(server: ModelServer, sentences: list[str], clients: int, rounds: int) -> None:
    """Sentences a second by gRPC, in turns with a `Translator` in this process."""
    translator = kt.Translator.load(server.base)
    translator.translate(sentences[:32])
    batches = [sentences[start : start + 32] for start in range(0, len(sentences), 32)]
    singles = [[sentence] for sentence in sentences[: len(sentences) // 4]]

    def served(texts: list[str]) -> object:
        return server.by_grpc("serving_default", {"text": texts})

    contenders = {
        "Translator, 32 a request": (translator.translate, batches, 1),
        f"Server, {clients} clients, 32 a request": (served, batches, clients),
        "Server, one client, 32 a request": (served, batches, 1),
        f"Server, {clients} clients, one a request": (served, singles, clients),
        "Server, one client, one a request": (served, singles, 1),
    }
    turns = [[_sentences_a_second(*work) for work in contenders.values()] for _ in range(rounds)]
    medians = [statistics.median(paces) for paces in zip(*turns, strict=True)]
    for name, median in zip(contenders, medians, strict=True):
        print(f"{name}: {median:.1f} sentences a second, {median / medians[0]:.2f} of the first")


def neighbours(server: ModelServer, sentences: list[str], size: int) -> None:
    """How long one sentence takes by REST, alone and while a large request is at work."""

    def seconds_for(texts: list[str]) -> float:
        start = time.perf_counter()
        server.by_rest_columns("serving_default", {"text": texts})
        return time.perf_counter() - start

    alone, beside = [seconds_for(sentences[:1]) for _ in range(10)], []
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        large = pool.submit(seconds_for, list(itertools.islice(itertools.cycle(sentences), size)))
        while concurrent.futures.wait([large], timeout=1).not_done:
            beside.append(seconds_for(sentences[:1]))
    print(f"One sentence alone: {statistics.median(alone):.2f} s")
    print(f"{size:,} sentences in one request: {large.result():.1f} s")
    if beside:
        median, slowest = statistics.median(beside), max(beside)
        print(f"One sentence beside it: {median:.2f} s, and at most {slowest:.2f} s")


def _sentences_a_second(
    send: Callable[[list[str]], object], requests: Requests, clients: int
) -> float:
    start = time.perf_counter()
    with concurrent.futures.ThreadPoolExecutor(clients) as pool:
        list(pool.map(send, requests))
    return sum(map(len, requests)) / (time.perf_counter() - start)


def _print_peak_memory(server: ModelServer) -> None:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    kibibytes = int(re.findall(r"VmHWM:\s+(\d+)", status)[0])
    print(f"  The server's peak memory so far: {kibibytes / 1024:.0f} MiB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("base", type=Path, help="the folder of versions")
    parser.add_argument("text", type=Path, help="one sentence a line, plain or gzipped")
    parts = ["neighbours", "pace"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts, help="default: all")
    for flag, default, meaning in [
        ("--lines", 256, "lines of the text to use"),
        ("--clients", 8, "clients at once in 'pace'"),
        ("--rounds", 3, "turns of each contender in 'pace'"),
        ("--large", 1000, "sentences in the large request of 'neighbours'"),
    ]:
        parser.add_argument(flag, type=int, default=default, help=f"{meaning} (default {default})")
    args, flags = parser.parse_known_args()
    if not program():
        parser.error("there is no tensorflow_model_server")
    with (gzip.open if args.text.suffix == ".gz" else open)(args.text, "rb") as file:
        sentences = [line.decode().strip() for line in itertools.islice(file, args.lines)]

    with serving(args.base, [*SERVICE["command"], *flags]) as server:
        _print_peak_memory(server)
        if "neighbours" in args.parts:
            neighbours(server, sentences, args.large)
            _print_peak_memory(server)
        if "pace" in args.parts:
            pace(server, sentences, args.clients, args.rounds)
            _print_peak_memory(server)


if __name__ == "__main__":
    main()
