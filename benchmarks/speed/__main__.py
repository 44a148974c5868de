"""Measures our training and decoding beside KerasHub, PyTorch, transformers and CTranslate2.

Each setting of each contender has a process of its own, and all have the same cores. One after
another they start and warm up. Then they take turns at the same work, a round each.
A contender's figure is that of its fastest setting over all rounds: sentences a second on a test
set, and otherwise target tokens a second, padding not counted. Our exports have their defaults.
"First result" runs from the start of the process to the end of its first update or request.
"matmul" is what training would reach if it were only matrix products at the machine's best rate.
"""

import argparse
import dataclasses
import json
import os
import tempfile
from pathlib import Path

from benchmarks.speed import report
from benchmarks.speed.rows import ROWS, Row, at_toy_size
from benchmarks.speed.workers import measure, prepare_jobs, progress


def main() -> None:
    parser = _parser()
    arguments = parser.parse_args()
    try:
        rows = _choose_rows(arguments)
        threads = _keep_to_cores(arguments.threads)
    except ValueError as error:
        parser.error(str(error))
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    os.environ["CUDA_VISIBLE_DEVICES"] = ""

    kept = arguments.results
    figures = json.loads(kept.read_text()) if kept and kept.exists() else {}
    rows = [row for row in rows if row.name not in figures]
    with tempfile.TemporaryDirectory(prefix="speed-") as root:
        progress("Preparing data and models")
        given = arguments.run, arguments.data_dir, arguments.wmt_dir
        jobs = prepare_jobs(rows, arguments.keep or Path(root), threads, *given)
        if arguments.prepare:
            return
        for job in jobs:
            figures[job.row.name] = report.summarise_row(job, measure(job))
            if kept:
                kept.write_text(json.dumps(figures, indent=2))
    summary = report.summarise_all(figures, threads)
    print(json.dumps(summary, indent=2) if arguments.json else report.as_text(summary))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.speed",
        description=__doc__,
        epilog="rows:\n" + "\n".join(f"  {row.name}:{','.join(row.contenders)}" for row in ROWS),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--rows", nargs="+", metavar="ROW[:CONTENDER,…]", help="by default, all")
    add("--rounds", type=int, help="timed rounds (default: the row's own)")
    add("--run", type=Path, help="a run folder trained on Multi30k, English to German")
    add("--data-dir", type=Path, help="Multi30k's train and test_2016_flickr, plain or gzipped")
    add("--wmt-dir", type=Path, help="newstest2013 and newstest2014 of en-de, plain or gzipped")
    add("--keep", type=Path, help="a folder that keeps the prepared models for another time")
    add("--prepare", action="store_true", help="only fill the folder of --keep")
    add("--results", type=Path, help="a file that keeps each finished row, which is not run again")
    add("--threads", type=int, help="how many cores to keep to (default: all)")
    add("--toy", action="store_true", help="toy sizes, only to check that everything runs")
    add("--json", action="store_true", help="print JSON in place of tables")
    return parser


def _choose_rows(arguments: argparse.Namespace) -> list[Row]:
    if arguments.rounds is not None and arguments.rounds < 1:
        raise ValueError("--rounds must be at least 1")
    if arguments.prepare and not arguments.keep:
        raise ValueError("--prepare needs --keep")
    known, chosen = {row.name: row for row in ROWS}, []
    for choice in arguments.rows or known:
        name, _, listed = choice.partition(":")
        if name not in known:
            raise ValueError(f"there is no row {name!r}; choose from {', '.join(known)}")
        row = known[name]
        names = listed.split(",") if listed else list(row.contenders)
        if unknown := set(names) - set(row.contenders):
            raise ValueError(f"{name} has {', '.join(row.contenders)}, not {', '.join(unknown)}")
        missing = [f"--{n.replace('_', '-')}" for n in row.needs if getattr(arguments, n) is None]
        if row.instructions not in report.about_the_processor():
            missing.append(f"a processor with {row.instructions}")
        flags = " and ".join(missing)
        if missing and arguments.rows:
            raise ValueError(f"{name} needs {flags}")
        if missing:
            progress(f"Leaving out {name}, which needs {flags}")
            continue
        contenders = {name: row.contenders[name] for name in names}
        row = dataclasses.replace(row, contenders=contenders, rounds=arguments.rounds or row.rounds)
        chosen.append(at_toy_size(row) if arguments.toy else row)
    return chosen


def _keep_to_cores(count: int | None) -> int:
    """Workers inherit the cores, and TensorFlow sizes its pools by them as it does for a user."""
    if not hasattr(os, "sched_getaffinity"):
        if count is not None:
            raise ValueError("--threads needs Linux")
        return os.cpu_count() or 1
    cores = sorted(os.sched_getaffinity(0))
    if count is not None and not 1 <= count <= len(cores):
        raise ValueError(f"--threads must be from 1 to {len(cores)}")
    os.sched_setaffinity(0, cores[:count])
    return len(cores[:count])


if __name__ == "__main__":
    main()
