"""Measures `keras-transformer serve` beside the export that it runs, and under strain. For Linux.

    python -m benchmarks.front_door T5_EXPORT DEMO_EXPORT --sentences newstest2014.en

Each export is one version, from English into German. The status is 1 if a row misses its target.
"""

import argparse
import collections
import contextlib
import http.client
import itertools
import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import requests
from xopen import xopen

from keras_transformer_cli import tuning

FLAT = 1.03  # Memory is flat if it ends within this factor of its level after half the time.


class Served:
    """The command, in a process of its own."""

    def __init__(self, model: Path, data: Path) -> None:
        command = [sys.executable, "-m", "keras_transformer_cli", "serve", model, "--data", data]
        self.process = subprocess.Popen([*command, "--port=0"], stderr=subprocess.PIPE, text=True)

    def wait_for(self, pattern: str) -> re.Match[str]:
        for line in self.process.stderr:
            if found := re.search(pattern, line):
                return found
            print(f"  {line}", end="", file=sys.stderr)
        raise SystemExit("The server has ended.")

    def wait_until_ready(self) -> None:
        self.address = self.wait_for(r"Ready at http://(\S+)")[1]

    def translate(self, text: str) -> tuple[int, str | None]:
        """The status, which is 0 if the connection fails, and the translation."""
        body = json.dumps({"q": text, "source": "en", "target": "de"})
        with contextlib.closing(http.client.HTTPConnection(self.address, timeout=120)) as client:
            try:
                client.request("POST", "/translate", body)
                response = client.getresponse()
                return response.status, json.load(response).get("translatedText")
            except OSError:
                return 0, None

    def must_translate(self, text: str) -> None:
        if (status := self.translate(text)[0]) != 200:
            raise SystemExit(f"The server answered {status}.")

    def post(self, path: str, **options: Any) -> Any:
        return requests.post(f"http://{self.address}{path}", **options).json()

    def metric(self, name: str) -> float:
        page = requests.get(f"http://{self.address}/metrics").text
        return float(re.search(rf"^{name} (\S+)", page, re.MULTILINE)[1])


@contextlib.contextmanager
def serving(model: Path, data: Path) -> Iterator[Served]:
    served = Served(model, data)
    try:
        yield served
    finally:
        served.process.kill()
        served.process.wait()


def seconds_of(work: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def verdict(line: str, is_met: bool) -> bool:
    print(f"{'ok  ' if is_met else 'MISS'} {line}", flush=True)
    return is_met


def many_clients(served: Served, translator: Any, sentences: list[str]) -> tuple[bool, float]:
    """The export gets half the sentences before the clients' turn, and half after it."""

    def directly(half: list[str]) -> None:
        for start in range(0, len(half), 32):
            translator.translate_with_scores(half[start : start + 32])

    def by_clients() -> None:
        with ThreadPoolExecutor(32) as clients:
            list(clients.map(served.must_translate, sentences))

    own = seconds_of(directly, sentences[: len(sentences) // 2])
    ours = seconds_of(by_clients)
    own += seconds_of(directly, sentences[len(sentences) // 2 :])
    pace, own_pace = len(sentences) / ours, len(sentences) / own
    line = f"32 clients: {pace:.1f} a second, {own / ours:.2f} of the export's {own_pace:.1f}"
    return verdict(line, own / ours >= 0.85), pace


def one_client(served: Served, translator: Any, sentences: list[str]) -> tuple[bool, list[float]]:
    """Also gives each request's time."""
    ours, own, before = [], [], served.metric("translator_call_seconds_sum")
    for sentence in sentences:
        ours.append(seconds_of(served.must_translate, sentence))
        own.append(seconds_of(translator.translate_with_scores, [sentence]))
    more = 1000 * statistics.median(a - b for a, b in zip(ours, own, strict=True))
    outside = sum(ours) - (served.metric("translator_call_seconds_sum") - before)
    line = (
        f"One client: a median of {more:+.1f} ms on the export's "
        f"{1000 * statistics.median(own):.0f} ms; {1000 * outside / len(ours):.1f} outside a call"
    )
    return verdict(line, more <= 10), ours


def beside_a_document(
    served: Served, sentences: list[str], idle: list[float], entries: list[str]
) -> bool:
    files = {"file": ("a.json", json.dumps({f"key{n}": text for n, text in enumerate(entries)}))}
    handle = served.post(
        "/v2/document", data={"source_lang": "en", "target_lang": "de"}, files=files
    )
    before = served.metric("translator_batch_rows_sum")
    busy = [seconds_of(served.must_translate, sentence) for sentence in sentences]
    rows = served.metric("translator_batch_rows_sum") - before - len(sentences)
    status = served.post(f"/v2/document/{handle['document_id']}", json=handle)["status"]
    calm, tense = (statistics.quantiles(x, n=20, method="inclusive")[-1] for x in (idle, busy))
    line = (
        f"Beside a document of {len(entries):,} entries: a 95th percentile of {1000 * tense:.0f} "
        f"ms, {tense / calm:.2f} times the idle {1000 * calm:.0f}; it advanced by {rows:.0f}"
    )
    return verdict(line, tense <= 3 * calm and status == "translating")


def overloaded(served: Served, sentences: list[str], pace: float, seconds: float) -> bool:
    """Requests arrive at a steady rate, whatever becomes of those before them."""
    count, start, answers, memory = round(10 * pace * seconds), time.perf_counter(), [], []
    with ThreadPoolExecutor(1000) as clients:
        for number, sentence in zip(range(1, count + 1), itertools.cycle(sentences)):
            time.sleep(max(0, start + number * seconds / count - time.perf_counter()))
            answers.append(clients.submit(served.translate, sentence))
            if number * 10 // count > len(memory):
                memory.append(served.metric("process_resident_memory_bytes") / 2**20)
    statuses = collections.Counter(answer.result()[0] for answer in answers)
    line = (
        f"{count / seconds:.0f} requests a second for {seconds:.0f} s: {dict(statuses)}; "
        f"MiB after each tenth: {' '.join(f'{level:.0f}' for level in memory)}"
    )
    return verdict(line, set(statuses) == {200, 429} and memory[-1] <= FLAT * memory[4])


def rolled_out(demo: Path, folder: Path, count: int) -> bool:
    """The clients go on past `count` if the last version has not been taken up by then."""
    import keras_transformer as kt
    from keras_transformer.training.data.grammar import synthetic_pairs

    def publish(number: int, is_broken: bool = False) -> None:
        staged = shutil.copytree(demo, folder / "demo/.incoming")
        if is_broken:
            (staged / "saved_model.pb").write_bytes((demo / "saved_model.pb").read_bytes()[:9999])
        staged.rename(folder / f"demo/{number}")

    publish(1)
    with serving(folder / "demo", folder) as served, ThreadPoolExecutor(16) as clients:
        sentences = [source for source, _ in synthetic_pairs(500)]
        expected = [each.text for each in kt.Translator.load(demo).translate_with_scores(sentences)]
        served.wait_until_ready()
        numbers, is_rolled_out, outcomes = itertools.count(), threading.Event(), []

        def client() -> None:
            while (number := next(numbers)) < count or not is_rolled_out.is_set():
                status, text = served.translate(sentences[number % len(sentences)])
                is_its_own = text == expected[number % len(sentences)]
                outcomes.append("failed" if status != 200 else "right" if is_its_own else "changed")

        start, running = time.perf_counter(), [clients.submit(client) for _ in range(16)]
        try:
            for number in (2, 3, 4):
                while len(outcomes) < count * (number - 1) // 10:
                    time.sleep(0.1)
                publish(number, is_broken=number == 3)
                served.wait_for("3 is passed over" if number == 3 else f"Serving .*/{number}")
        finally:
            is_rolled_out.set()
        for each in running:
            each.result()
    line = (
        f"{len(outcomes):,} requests in {time.perf_counter() - start:.0f} s, over two roll-outs "
        f"and a broken one: {outcomes.count('failed')} failed, {outcomes.count('changed')} changed"
    )
    return verdict(line, set(outcomes) == {"right"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", type=Path)
    parser.add_argument("demo", type=Path)
    parser.add_argument("--sentences", type=Path, required=True, help="2,000 or more, in English.")
    parser.add_argument("--scale", type=float, default=1, help="Multiplies the work of each row.")
    arguments = parser.parse_args()
    with xopen(arguments.sentences, encoding="utf-8") as lines:
        sentences = [line.strip() for line in lines]
    many, singles, few = (sentences[: max(2, round(n * arguments.scale))] for n in (640, 200, 40))

    with tempfile.TemporaryDirectory() as folder:
        with serving(arguments.export, Path(folder)) as served:
            tuning.tune_for_decoding(arguments.export, texts=[arguments.sentences])
            import keras_transformer as kt

            translator = kt.Translator.load(arguments.export).with_languages("en", "de")
            translator.translate_with_scores(sentences[-4:])
            served.wait_until_ready()
            keeps_pace, pace = many_clients(served, translator, many)
            is_quick, idle = one_client(served, translator, singles)
            holds = overloaded(served, sentences, pace, 300 * arguments.scale)
            is_fair = beside_a_document(served, few, idle[: len(few)], sentences[:2000])
        loses_none = rolled_out(arguments.demo, Path(folder), round(10_000 * arguments.scale))
    sys.exit(not all([keeps_pace, is_quick, holds, is_fair, loses_none]))


if __name__ == "__main__":
    main()
