"""Joins the rows of all clients into calls of the models, and turns away what would wait too long.

Short requests and long work wait in separate lanes, and a short one never waits for a long one's
call to end. Within a lane the requests take turns, one call at a time.
"""

import asyncio
import contextlib
import functools
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from time import monotonic

from keras_transformer.server.errors import Refusal
from keras_transformer.server.metrics import Metrics
from keras_transformer.server.models import Answer, Model, Row

# Work is measured in characters.
LEAST_WORK = 100  # Of one row, however short.
SHORT_WORK = 1_000  # Of a short request.
CALL_WORK = 3_200  # A larger call takes more memory, and is no faster.
_LONG_ROOM = 20  # Times that of the short lane.
# Clients that have just been answered come back at once, and are worth a moment's wait.
_PAUSE_SHARE, _LONGEST_PAUSE = 0.1, 0.25


def most_calls(workers: int) -> int:
    """At once. Short requests get all the workers, even if long work has just taken them."""
    return 2 * workers


def work_of(texts: Iterable[str]) -> int:
    return sum(max(LEAST_WORK, len(text)) for text in texts)


@dataclass(eq=False)
class _Job:
    model: Model
    rows: list[Row]
    waiting: deque[int]
    done: asyncio.Future[None]
    answers: dict[int, Answer] = field(default_factory=dict)

    def work(self, numbers: Iterable[int]) -> int:
        return work_of(self.rows[n].text + self.rows[n].glossary for n in numbers)


@dataclass(eq=False)
class Lane:
    """Attributes:
    admitted: The work of the requests that are under way, of which there is `room` for so much.
    waiting, running: The work of their rows.
    """

    name: str
    room: int
    jobs: deque[_Job] = field(default_factory=deque)
    admitted: int = 0
    waiting: int = 0
    running: int = 0
    calls: int = 0


class Batcher:
    """All its methods belong to the event loop's thread.

    Args:
        workers: How many calls it takes to keep the models' machines busy.
        room: How much work of short requests may be under way.
    """

    def __init__(self, workers: int, room: int, metrics: Metrics) -> None:
        self.short, self.long = Lane("short", room), Lane("long", _LONG_ROOM * room)
        self._workers, self._metrics = workers, metrics
        self._threads = ThreadPoolExecutor(most_calls(workers), "model")
        self._pause: asyncio.TimerHandle | None = None
        self._awaited_jobs = 0
        for lane in (self.short, self.long):
            metrics.queue.labels(lane.name).set_function(
                functools.partial(getattr, lane, "waiting")
            )

    @contextlib.contextmanager
    def admitting(self, work: int) -> Iterator[Lane]:
        """Keeps a request's place until it is answered. An empty lane takes any request."""
        lane = self.short if work <= SHORT_WORK else self.long
        if lane.admitted and lane.admitted + work > lane.room:
            raise Refusal("The server is busy. Try again shortly.", 429)
        lane.admitted += work
        try:
            yield lane
        finally:
            lane.admitted -= work

    async def translate(self, model: Model, rows: list[Row], lane: Lane) -> list[Answer]:
        """If it is cancelled, the rows that no call has taken yet are dropped."""
        if not rows:
            return []
        by_length = sorted(range(len(rows)), key=lambda number: len(rows[number].text))
        job = _Job(model, rows, deque(by_length), asyncio.get_running_loop().create_future())
        lane.jobs.append(job)
        lane.waiting += job.work(job.waiting)
        try:
            self._start_calls()
            await job.done
        finally:
            if job.waiting:
                lane.jobs.remove(job)
                lane.waiting -= job.work(job.waiting)
        return [job.answers[number] for number in range(len(rows))]

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    def _start_calls(self) -> None:
        short, long = self.short, self.long
        is_gathering = len(short.jobs) < self._awaited_jobs and short.waiting < CALL_WORK
        while short.jobs and short.calls < self._workers and not is_gathering:
            self._awaited_jobs = 0
            self._start_call(short)
        # Long work gives way to short requests, but for one call, so that it always advances.
        while long.jobs and (not long.calls or short.calls + long.calls < self._workers):
            self._start_call(long)

    def _start_call(self, lane: Lane) -> None:
        model = lane.jobs[0].model
        taken = self._take(lane, model)
        work = sum(job.work([number]) for job, number in taken)
        lane.calls += 1
        lane.running += work
        lane.waiting -= work
        rows = [job.rows[number] for job, number in taken]
        call = asyncio.get_running_loop().run_in_executor(self._threads, model.call, rows)
        call.add_done_callback(functools.partial(self._end_call, lane, taken, work, monotonic()))
        self._metrics.batch_rows.observe(len(rows))

    def _take(self, lane: Lane, model: Model) -> list[tuple[_Job, int]]:
        """No more than a worker's share of the lane, so that the others get as much."""
        share = min(CALL_WORK, (lane.waiting + lane.running) / self._workers)
        taken = []
        for job in [job for job in lane.jobs if job.model is model]:
            while job.waiting and share > 0:
                taken.append((job, number := job.waiting.popleft()))
                share -= job.work([number])
            lane.jobs.remove(job)
            if job.waiting:
                lane.jobs.append(job)
            if share <= 0:
                break
        return taken

    def _end_call(
        self,
        lane: Lane,
        taken: list[tuple[_Job, int]],
        work: int,
        began: float,
        call: asyncio.Future[list[Answer]],
    ) -> None:
        lane.calls -= 1
        lane.running -= work
        self._metrics.call_seconds.observe(seconds := monotonic() - began)
        if call.cancelled():
            return
        jobs, error = {job for job, _ in taken}, call.exception()
        if not error and len(call.result()) != len(taken):
            error = RuntimeError("The model gave another number of rows.")
        for (job, number), answer in [] if error else zip(taken, call.result(), strict=True):
            job.answers[number] = answer
        for job in jobs:
            if error and not job.done.done():
                job.done.set_exception(error)
            elif len(job.answers) == len(job.rows) and not job.done.done():
                job.done.set_result(None)
        if lane is self.short and len(jobs) > 1:
            self._await_jobs(len(lane.jobs) + len(jobs), _PAUSE_SHARE * seconds)
        self._start_calls()

    def _await_jobs(self, count: int, seconds: float) -> None:
        """Or the first client to come back would get a call to itself, and the others wait."""
        if self._pause:
            self._pause.cancel()
        self._awaited_jobs = count
        loop = asyncio.get_running_loop()
        self._pause = loop.call_later(min(seconds, _LONGEST_PAUSE), self._end_pause)

    def _end_pause(self) -> None:
        self._awaited_jobs = 0
        self._start_calls()
