"""How far long work has come: a bar on a terminal, and elsewhere a line of the log now and then."""

import datetime
import logging
from collections.abc import Callable
from time import monotonic

import rich.console
import rich.progress

logger = logging.getLogger(__name__)

_SECONDS_TO_FIRST_LINE, _SECONDS_BETWEEN_LINES = 5, 30


class Progress:
    """The first `update` starts the clock. The bar shows inside `with progress.bar`."""

    def __init__(self, total: int | None, title: str) -> None:
        console = rich.console.Console(stderr=True)
        self.bar = rich.progress.Progress(
            rich.progress.BarColumn(bar_width=12),
            rich.progress.TextColumn("{task.description}"),
            console=console,
            transient=True,
            redirect_stdout=False,
            disable=not console.is_terminal,
        )
        self._task, self._total = self.bar.add_task(title, total=total), total
        self._first: int | None = None
        self.per_second = 0.0

    def update(self, done: int, describe: Callable[[], str]) -> None:
        now, self._done = monotonic(), done
        if self._first is None:
            self._first, self._began, self._next_line = done, now, now + _SECONDS_TO_FIRST_LINE
            return
        self.per_second = (done - self._first) / max(now - self._began, 1e-9)
        if not self.bar.disable:
            self.bar.update(self._task, completed=done, description=describe() + self.time_left)
        elif now >= self._next_line:
            self._next_line = now + _SECONDS_BETWEEN_LINES
            logger.info(describe() + self.time_left)

    @property
    def time_left(self) -> str:
        if not (self._total and self.per_second):
            return ""
        seconds = round((self._total - self._done) / self.per_second)
        return f"  {datetime.timedelta(seconds=seconds)} left"
