"""Noticing that two sides have slipped: long sentences no longer face long ones."""

from typing import NamedTuple

import numpy as np

# Over 100 pairs, translations correlate at 0.8 or more, and unrelated lines at 0 ± 0.1.
_WINDOW = 100
_FEWEST_PAIRS = 30
_UNRELATED = 0.3
_RELATED = 0.6
_MAX_OFFSET = 10
_WINDOWS_WITHOUT_OFFSET = 3
# Word lists, and files sorted by length, vary too little to tell.
_MIN_MEAN_LOG_LENGTH = np.log(12)
_MIN_SPREAD = 0.12
_MOST_SLIPS = 5


class Slip(NamedTuple):
    """From about `line`, a source's translation stands `offset` lines later (None: not known)."""

    line: int
    offset: int | None


class SlipDetector:
    """Takes the lengths of pairs in the order of their file, and keeps two windows of them."""

    def __init__(self) -> None:
        self._slips: list[Slip] = []
        self._previous = np.empty((0, 3))
        self._current: list[int] = []
        self._suspect_line = 0
        self._bad_windows = 0
        self._reported = False
        self._ever_related = False

    def add(self, source_length: int, target_length: int, line: int) -> None:
        self._current += source_length, target_length, line
        if len(self._current) == 3 * _WINDOW:
            self._judge()

    def finish(self) -> list[Slip]:
        if len(self._current) >= 3 * _FEWEST_PAIRS:
            self._judge()
        if self._bad_windows > 1 or (self._bad_windows and not self._ever_related):
            self._report(None)
        return self._slips

    def _judge(self) -> None:
        window = np.array(self._current, dtype=float).reshape(-1, 3)
        self._current.clear()
        previous, self._previous = self._previous, window
        lengths = np.log(window[:, :2].T)
        spreads = [*lengths.std(axis=1), lengths.mean(axis=0).std()]
        if lengths.mean() < _MIN_MEAN_LOG_LENGTH or min(spreads) < _MIN_SPREAD:
            self._bad_windows = 0
            return
        correlation = _correlation(*lengths)
        if correlation > _RELATED:
            self._bad_windows, self._reported, self._ever_related = 0, False, True
            return
        if self._reported:
            return
        # In a short file the slip may begin halfway through the only window.
        offset = _better_offset(*lengths[:, -max(len(window) // 2, _FEWEST_PAIRS) :])
        if correlation > _UNRELATED and offset is None:
            return
        if not self._bad_windows:
            self._suspect_line = _first_bad_line(np.concatenate([previous, window]), offset)
        self._bad_windows += 1
        if offset is not None or self._bad_windows == _WINDOWS_WITHOUT_OFFSET:
            self._report(offset)

    def _report(self, offset: int | None) -> None:
        if not self._reported and len(self._slips) < _MOST_SLIPS:
            self._slips.append(Slip(self._suspect_line, offset))
        self._reported = True


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    a, b = a - a.mean(), b - b.mean()
    return float(a @ b / (np.sqrt((a @ a) * (b @ b)) + 1e-9))


def _better_offset(source: np.ndarray, target: np.ndarray) -> int | None:
    """The shift of the target under which the lengths clearly agree, if there is one."""
    correlations = {}
    for shift in range(1, _MAX_OFFSET + 1):
        correlations[shift] = _correlation(source[:-shift], target[shift:])
        correlations[-shift] = _correlation(source[shift:], target[:-shift])
    # Among equals, as in text that repeats itself, the smallest shift comes first.
    best = max(correlations, key=lambda shift: correlations[shift] - 0.01 * abs(shift))
    return best if correlations[best] > max(0.7, _correlation(source, target) + 0.3) else None


def _first_bad_line(pairs: np.ndarray, offset: int | None) -> int:
    """The line that best divides pairs whose lengths agree from those whose lengths do not."""
    source, target = np.log(pairs[:, :2].T)
    ratio = np.median(source - target)
    if offset is None:
        expected_misfit = 0.5 * (source.std() + target.std()) / 2
    else:
        expected_misfit = np.abs(source - np.roll(target, -offset) - ratio)
    gain = expected_misfit - np.abs(source - target - ratio)
    return int(pairs[np.argmax(np.cumsum(gain) - gain), 2])
