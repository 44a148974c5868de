"""Runs each contender in a process of its own, and lets them take turns."""

import contextlib
import dataclasses
import importlib
import multiprocessing
import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.connection import Connection
from typing import Any, TypeAlias

from benchmarks.memory import peak_megabytes
from benchmarks.speed.rows import Job, Row, Setting

Result: TypeAlias = float | list[str]  # A count of real tokens, or the translations to count.

_PAUSE = 0.25  # Idle OpenMP threads spin for up to 0.2 s, which would slow the next contender.
_HOPELESS = 1.2  # A setting that is this much slower than its contender's best is run no further.


@dataclasses.dataclass
class Lap:
    seconds: float
    results: list[Result]
    first_result_seconds: float
    peak_megabytes: float
    imports_megabytes: float


class Clock:
    """A contender works without end and calls `tick`, which holds it between its turns."""

    def __init__(self, pipe: Connection, row: Row, launched: float) -> None:
        self._pipe, self._row, self._launched = pipe, row, launched
        self._calls = row.warming_calls
        self._results: list[Result] = []
        self._first_result_seconds = 0.0
        self._imports_megabytes = peak_megabytes()
        self._start = time.perf_counter()

    def tick(self, result: Result) -> None:
        """Marks the end of one update or request."""
        self._first_result_seconds = self._first_result_seconds or time.time() - self._launched
        self._results.append(result)
        if len(self._results) < self._calls:
            return
        seconds = time.perf_counter() - self._start
        memory = peak_megabytes(), self._imports_megabytes
        self._pipe.send(Lap(seconds, self._results, self._first_result_seconds, *memory))
        self._pipe.recv()
        self._calls = self._row.calls
        self._results, self._start = [], time.perf_counter()


@dataclasses.dataclass
class Worker:
    contender: str
    setting: Setting
    pipe: Connection
    laps: list[Lap] = dataclasses.field(default_factory=list)

    def receive(self) -> Lap:
        try:
            lap = self.pipe.recv()
        except EOFError:
            raise SystemExit(f"{self.contender} ({self.setting.name}) failed: see above.") from None
        time.sleep(_PAUSE)
        return lap

    def take_turn(self) -> None:
        self.pipe.send(None)
        self.laps.append(self.receive())

    def seconds(self) -> float:
        return sum(lap.seconds for lap in self.laps)


def prepare_jobs(rows: list[Row], *inputs: Any) -> list[Job]:
    """Calls `prepare` elsewhere: a worker's peak memory starts from that of its parent."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return [pool.submit(_prepare, row, *inputs).result() for row in rows]


def measure(job: Job) -> list[Worker]:
    """Starts and warms up one worker after another, then gives each a turn in every round."""
    with contextlib.ExitStack() as stack:
        workers = []
        for contender, settings in job.row.contenders.items():
            for setting in settings:
                progress(f"{job.row.name}: warming up {contender} ({setting.name})")
                workers.append(Worker(contender, setting, stack.enter_context(_run(job, setting))))
                workers[-1].receive()
        running, rounds = workers, job.row.rounds
        for number in range(rounds):
            progress(f"{job.row.name}: round {number + 1} of {rounds}")
            for worker in reversed(running) if number % 2 else running:
                worker.take_turn()
            running = [worker for worker in running if not _is_hopeless(worker, running)]
    return workers


def progress(message: str) -> None:
    print(time.strftime("%H:%M:%S"), message, file=sys.stderr, flush=True)


def _prepare(*arguments: Any) -> Job:
    from benchmarks.speed.prepare import prepare
    from keras_transformer import InputError

    try:
        return prepare(*arguments)
    except InputError as error:
        raise SystemExit(str(error)) from None


def _is_hopeless(worker: Worker, workers: list[Worker]) -> bool:
    best = min(other.seconds() for other in workers if other.contender == worker.contender)
    # One slow round may be noise, unless it is far too slow.
    return worker.seconds() > best * (_HOPELESS if len(worker.laps) > 1 else 2 * _HOPELESS)


@contextlib.contextmanager
def _run(job: Job, setting: Setting) -> Iterator[Connection]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_work, args=(job, setting, theirs, time.time()))
    process.start()
    theirs.close()
    try:
        yield ours
    finally:
        process.kill()
        process.join()


def _work(job: Job, setting: Setting, pipe: Any, launched: float) -> None:
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Standard output is the report's alone.
    os.environ.update(setting.environment)
    module, function = setting.function.split(".")
    contender = getattr(importlib.import_module(f"{__package__}.contenders.{module}"), function)
    contender(job, Clock(pipe, job.row, launched), **setting.options)
