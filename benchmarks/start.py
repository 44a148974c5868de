"""Measures how exports start, on TensorFlow Serving and in Python, beside older ones. For Linux.

    python -m benchmarks.start OLD NEW sentences.txt

OLD and NEW are folders that each hold up to three exports, made by `export --out FOLDER/NAME`:
`float32` and `int8` of t5-small, and `demo`. The server is found as for the tests. An export's
figures are kept in FOLDER/NAME.json, and measured again only if it is newer than that file.
Times are seconds of CPU, but for the pace. The status is 1 if a row misses its target.
"""

import argparse
import concurrent.futures
import gzip
import json
import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Figures = dict[str, float]

EXPORTS = ("float32", "int8", "demo")
REQUEST, ROUNDS = 32, 3  # Sentences; and repeats, of the pace and of the start in Python.
MEGABYTES_IN_A_MIB = 2**20 / 1e6

_SHORT = "A dog runs."
_COSTLIEST_ROW = {  # It reaches every part of the graph.
    "text": "A <b>dog</b> runs.",
    "glossary": "dog\tHund",
    "format": "html",
    "prefix": "Ein",
    "translation": "Ein Hund rennt.",
}


def on_the_server(base: Path, sentences: list[str]) -> Figures:
    from tests import model_server

    with model_server.serving(base) as server:
        pid = server.process.pid
        figures = {"available": _cpu_seconds(pid), "memory": _peak_mib(pid)}

        first_requests = []
        for name, inputs in _manifest(base)["signatures"].items():
            before = _cpu_seconds(pid)
            server.by_grpc(name, {key: [_COSTLIEST_ROW.get(key, "")] for key in inputs})
            first_requests.append(_cpu_seconds(pid) - before)
        figures |= {"first request": max(first_requests), "memory, all used": _peak_mib(pid)}

        walls, cpus = [], []
        for _ in range(ROUNDS):
            start, before = time.perf_counter(), _cpu_seconds(pid)
            server.by_grpc("segments", {"text": sentences})
            walls.append(time.perf_counter() - start)
            cpus.append(_cpu_seconds(pid) - before)
    pace = len(sentences) / statistics.median(walls)
    return figures | {"pace": pace, "work": statistics.median(cpus)}


def in_python(base: Path, sentences: list[str]) -> Figures:
    import tensorflow as tf

    imported, memory = time.process_time(), _peak_mib(os.getpid())
    import tensorflow_text  # noqa: F401 (it registers ops)

    saved_model = tf.saved_model.load(str(_newest(base)))
    translate = saved_model.signatures["serving_default"]
    translate(text=tf.constant([_SHORT]))
    answered = time.process_time()
    translate(text=tf.constant(sentences))
    return {
        "first answer": (answered - imported) / imported,
        "above the import": (_peak_mib(os.getpid()) - memory) * MEGABYTES_IN_A_MIB,
    }


def figures_of(base: Path, sentences: list[str]) -> Figures:
    kept = base.with_suffix(".json")
    if not kept.exists() or kept.stat().st_mtime < _newest(base).stat().st_mtime:
        figures = _apart(on_the_server, base, sentences)
        rounds = [_apart(in_python, base, sentences) for _ in range(ROUNDS)]
        figures |= {key: statistics.median(found[key] for found in rounds) for key in rounds[0]}
        kept.write_text(json.dumps(figures), encoding="utf-8")
    return json.loads(kept.read_bytes())


def targets(old: dict[str, Figures], new: dict[str, Figures]) -> dict[tuple[str, str], float]:
    """The most that each figure may be. For the pace, it is the least."""
    most = {}
    for name, figures in old.items():
        most[name, "available"] = figures["available"] / (5 if name == "int8" else 4)
        most[name, "first request"] = 2
        most[name, "pace"] = figures["pace"]
    if "float32" in old:
        most["float32", "memory"] = 0.75 * old["float32"]["memory"]
        most["int8", "memory"] = new["float32"]["memory"]
    for name, megabytes in (("float32", 600), ("int8", 450)):
        most[name, "first answer"], most[name, "above the import"] = 1, megabytes
    return most


_ROWS = {
    "available": "Server: seconds to AVAILABLE",
    "memory": "Server: peak MiB then",
    "first request": "Server: seconds of the slowest first request",
    "memory, all used": "Server: peak MiB once every signature is used",
    "pace": "Server: sentences a second",
    "work": f"Server: seconds for {REQUEST} sentences",
    "first answer": "Python: time to the first answer, over the import's",
    "above the import": f"Python: peak MB above the import, after {REQUEST} sentences",
}


def report(old: dict[str, Figures], new: dict[str, Figures]) -> bool:
    limits, are_met = targets(old, new), []
    print("| Work | Export | Old | New | Target | |\n|---|---|---|---|---|---|")
    for key, work in _ROWS.items():
        for name in new:
            figure, verdict = new[name][key], "| "
            if limit := limits.get((name, key)):
                are_met.append(figure >= limit if key == "pace" else figure <= limit)
                verdict = f"{limit:.4g} | {'met' if are_met[-1] else 'MISSED'}"
            print(f"| {work} | {name} | {old[name][key]:.4g} | {figure:.4g} | {verdict} |")
    return all(are_met)


def _apart(function: Callable[..., Figures], *arguments: Any) -> Figures:
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _newest(base: Path) -> Path:
    return max(base.glob("[0-9]*"), key=lambda version: int(version.name))


def _manifest(base: Path) -> dict[str, Any]:
    return json.loads((_newest(base) / "assets.extra/manifest.json").read_bytes())


def _cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _peak_mib(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("old", type=Path)
    parser.add_argument("new", type=Path)
    parser.add_argument("sentences", type=Path, help="In English, one a line. It may be gzipped.")
    arguments = parser.parse_args()

    opened = gzip.open if arguments.sentences.suffix == ".gz" else open
    with opened(arguments.sentences, "rt", encoding="utf-8") as lines:
        sentences = lines.read().splitlines()[:REQUEST]
    old, new = {}, {}
    for name in EXPORTS:
        if (arguments.old / name).exists() and (arguments.new / name).exists():
            old[name] = figures_of(arguments.old / name, sentences)
            new[name] = figures_of(arguments.new / name, sentences)
    if not new:
        parser.error(f"The two folders have none of {', '.join(EXPORTS)} in common.")
    sys.exit(not report(old, new))


if __name__ == "__main__":
    main()
