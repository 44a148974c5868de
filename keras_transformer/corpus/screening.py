"""Choosing the pairs that are fit to train on, and accounting for the others."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from keras_transformer.common.errors import InputError
from keras_transformer.corpus.records import Drops
from keras_transformer.corpus.repeats import Repeats
from keras_transformer.corpus.slips import Slip, SlipDetector

_logger = logging.getLogger("keras_transformer.text")

# "OK" may well be "In Ordnung": ratios say little about short texts.
_LENGTH_SLACK = 20


class RecordSource(Protocol):
    @property
    def name(self) -> str: ...

    def records(self) -> Iterable[tuple[str, str, int]]: ...


@dataclass(frozen=True, kw_only=True)
class PairLimits:
    """What a pair must keep to, whatever the tokenizer.

    Attributes:
        max_characters: The greatest length of either side.
        max_length_ratio: The longer side may be this many times the shorter, plus 20. A pair
            passes if it does so in characters or in UTF-8 bytes, which is fair to Chinese.
        drop_duplicates: Whether a pair counts only the first time that it stands.
        drop_untranslated: Whether a pair is dropped whose sides are the same, but for letter case.
        keep_newest: Whether a source keeps only its newest translation: by a TMX file's dates, and
            else the last that is read.
    """

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    max_characters: int = 2000
    max_length_ratio: float = 3.0
    drop_duplicates: bool = False
    drop_untranslated: bool = False
    keep_newest: bool = False

    def __post_init__(self) -> None:
        for name in ("max_characters", "max_length_ratio"):
            if not getattr(self, name) >= 1:
                raise InputError(f"{name} must be at least 1: got {getattr(self, name)}.")


@dataclass
class CorpusReport:
    """What became of one corpus. `drops` is keyed by reason."""

    name: str
    read: int = 0
    drops: dict[str, Drops] = field(default_factory=dict)
    slips: list[Slip] = field(default_factory=list)

    @property
    def kept(self) -> int:
        return self.read - sum(drops.count for drops in self.drops.values())

    def summary(self) -> str:
        return f"{self.name}: {self.read:,} pairs read, {self.kept:,} kept"

    def drop_summaries(self) -> Iterator[str]:
        for reason, drops in self.drops.items():
            lines = ", ".join(map(str, drops.lines)) + ", ..." * (drops.count > len(drops.lines))
            yield f"{drops.count:,} dropped as {reason} (line{'s' * (drops.count > 1)} {lines})"


@dataclass
class ScreeningReport:
    """The outcome of one full pass.

    Attributes:
        corpora: For each corpus its `name`, `read`, `kept`, `drops` and `slips`.
        held_out: How many held-out pairs were given.
        held_out_seen: How many of those also stand among the kept pairs.
    """

    corpora: list[CorpusReport]
    held_out: int = 0
    held_out_seen: int = 0

    @property
    def read(self) -> int:
        return sum(corpus.read for corpus in self.corpora)

    @property
    def kept(self) -> int:
        return sum(corpus.kept for corpus in self.corpora)

    def warnings(self) -> Iterator[str]:
        for corpus in self.corpora:
            if not corpus.read:
                yield f"{corpus.name} holds no pairs."
            for line, offset in corpus.slips:
                yield (
                    f"{corpus.name}: source and target lengths stop correlating from about line "
                    f"{line}, so the two sides may have slipped out of alignment there."
                    + _describe_offset(offset)
                )
        if self.held_out_seen:
            yield (
                f"{self.held_out_seen:,} of the {self.held_out:,} validation pairs also stand in "
                "the training data, so validation scores will look better than they are."
            )

    def log(self) -> None:
        """Logs the counts as information, and drops, slips and overlap as warnings."""
        for corpus in self.corpora:
            level = logging.WARNING if corpus.drops else logging.INFO
            _logger.log(level, "%s.", "; ".join([corpus.summary(), *corpus.drop_summaries()]))
        for warning in self.warnings():
            _logger.warning("%s", warning)


def _describe_offset(offset: int | None) -> str:
    if offset is None:
        return ""
    distance = f"{abs(offset)} line{'s' * (abs(offset) > 1)}"
    return f" Each translation seems to stand {distance} too {'late' if offset > 0 else 'early'}."


class Screening:
    """The pairs of some corpora that are fit to train on. Each iteration reads them anew.

    Example:
        screening = Screening([Corpus(data=Path("pairs.tsv"))])
        pairs = list(screening)
        screening.report.log()

    Args:
        corpora: `Corpus` objects, or anything else with a `name` and `records()`.
        limits: What a pair must keep to.
        held_out: Validation pairs. Those that are met are counted, not dropped.
    """

    def __init__(
        self,
        corpora: Sequence[RecordSource],
        limits: PairLimits = PairLimits(),
        *,
        held_out: Iterable[tuple[str, str]] = (),
    ) -> None:
        self._corpora = corpora
        self._limits = limits
        self._held_out = [(source, target) for source, target in held_out]
        self._report: ScreeningReport | None = None

    @property
    def report(self) -> ScreeningReport:
        """The report of the last full pass. If there has been none, this makes one."""
        if self._report is None:
            for _ in self:
                pass
        assert self._report is not None
        return self._report

    def __iter__(self) -> Iterator[tuple[str, str]]:
        unseen = set(self._held_out)
        reports = [CorpusReport(corpus.name) for corpus in self._corpora]
        repeats = Repeats(drop_duplicates=self._limits.drop_duplicates)
        for corpus in self._corpora if self._limits.keep_newest else ():
            repeats.note_newest(r for r in corpus.records() if not self._fault(*r[:2]))
        for corpus, report in zip(self._corpora, reports, strict=True):
            for pair in self._screen(corpus, report, repeats):
                if unseen:
                    unseen.discard(pair)
                yield pair
        seen = sum(pair not in unseen for pair in self._held_out)
        self._report = ScreeningReport(reports, len(self._held_out), seen)

    def _screen(
        self, corpus: RecordSource, report: CorpusReport, repeats: Repeats
    ) -> Iterator[tuple[str, str]]:
        detector = SlipDetector()
        for source, target, line in corpus.records():
            report.read += 1
            if source and target:
                detector.add(len(source), len(target), line)
            if reason := self._fault(source, target) or repeats.fault(source, target):
                report.drops.setdefault(reason, Drops()).add(line)
            else:
                yield source, target
        report.slips = detector.finish()

    def _fault(self, source: str, target: str) -> str | None:
        if not source or not target:
            return "empty on one side" if source or target else "empty on both sides"
        if self._limits.drop_untranslated and source.casefold() == target.casefold():
            return "untranslated"
        a, b = len(source), len(target)
        if a > self._limits.max_characters or b > self._limits.max_characters:
            return "too long"
        if self._far_apart(a, b) and self._far_apart(len(source.encode()), len(target.encode())):
            return "far apart in length"
        return None

    def _far_apart(self, a: int, b: int) -> bool:
        ratio = self._limits.max_length_ratio
        return a > ratio * b + _LENGTH_SLACK or b > ratio * a + _LENGTH_SLACK
