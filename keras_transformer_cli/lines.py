"""`translate`, when its input is lines of text."""

import contextlib
import itertools
import json
import logging
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from keras_transformer_cli.streaming import is_a_file, transform_lines

if TYPE_CHECKING:
    from keras_transformer.documents import Outcome, Result
    from keras_transformer.translator import Glossary, Translator

logger = logging.getLogger(__name__)

CHUNK_SIZE = 1000  # Lines are sorted by length within a chunk.
_WARNINGS = {
    "doubtful": "The translation failed a check, and may be wrong, in",
    "unfinished": "The length limit ended the translation of",
    "unmet": "A term, a placeholder or a tag found no place, and may stand at the end, in",
    "bad_glossary": "The glossary was not used, since too many of its terms apply, in",
}

# For each line, its translation or its n best.
Method: TypeAlias = Callable[[list[str]], Sequence[Sequence["Result"]]]


def translate_lines(
    method: Method,
    input: Path | None,
    output: Path | None,
    *,
    encoding: str | None,
    as_json: bool,
    with_scores: bool,
    report: Path | None,
) -> "LineStatuses":
    """The statuses are for the caller to report, once it has no more use for the work."""
    from keras_transformer.documents import write_report

    statuses, outcomes, has_answer = LineStatuses(), list["Outcome"](), False

    def answer(lines: list[str]) -> list[str]:
        nonlocal has_answer
        rows = method(lines)
        best = [row[0] for row in rows]
        has_answer = has_answer or any(result.text.strip() for result in best)
        if report:
            outcomes.extend(_outcomes(lines, best, statuses.count))
        statuses.add([result.status for result in best])
        return [_as_json(row) if as_json else _as_text(row[0], with_scores) for row in rows]

    def is_worth_keeping() -> bool:
        """Blank lines in place of refused ones must not replace a translation."""
        return has_answer or not statuses.are_refused

    transform_lines(
        answer, input, output, encoding=encoding, chunk_size=CHUNK_SIZE, is_wanted=is_worth_keeping
    )
    if report:
        write_report(report, outcomes)
    return statuses


class LineStatuses:
    """Names every line that was not answered in full."""

    def __init__(self) -> None:
        self.count = 0
        self._runs: dict[str, list[range]] = defaultdict(list)

    @property
    def are_refused(self) -> bool:
        return "too_long" in self._runs

    def add(self, statuses: list[str]) -> None:
        for status in statuses:
            self.count += 1
            if status != "ok":
                runs = self._runs[status]
                first = runs.pop().start if runs and runs[-1].stop == self.count else self.count
                runs.append(range(first, self.count + 1))

    def report(self, translator: "Translator") -> None:
        from keras_transformer import InputError
        from keras_transformer.translator import limits_of

        for status, warning in _WARNINGS.items():
            if status in self._runs:
                logger.warning(f"{warning} {self._name(status)}.")
        if self.are_refused:
            raise InputError(
                f"Refused as too long: {self._name('too_long')}. "
                f"{limits_of(translator.settings)}. All other lines were answered."
            )

    def _name(self, status: str) -> str:
        runs = self._runs[status]
        names = (f"{r[0]} to {r[-1]}" if len(r) > 2 else ", ".join(map(str, r)) for r in runs)
        return f"line{'s' * (sum(map(len, runs)) > 1)} {', '.join(names)}"


@contextlib.contextmanager
def searching(
    translator: "Translator",
    output: Path | None,
    *,
    split: bool,
    glossary: "Glossary | None",
    markup: bool,
) -> Iterator[Method]:
    """Work for an output file is kept until the block ends, so that the job can go on later."""
    from keras_transformer.documents import Journal

    def translate(lines: list[str], markup: bool) -> Sequence["Result"]:
        return translator.translate_with_scores(
            lines, split=split, glossary=glossary, markup=markup
        )

    if not (output and is_a_file(output)):
        yield lambda lines: [[result] for result in translate(lines, markup)]
        return
    with Journal(output, translate, (translator.settings, split, dict(glossary or {}))) as journal:
        yield lambda lines: [[result] for result in journal.results(lines, markup)]


def n_best_of(translator: "Translator", count: int) -> Method:
    from keras_transformer import InputError

    settings = translator.settings
    if count > settings.beam_size:
        raise InputError(f"--n-best {count} needs a beam as wide, and it is {settings.beam_size}.")
    if count > (settings.n_best or settings.beam_size):
        translator = translator.with_settings(n_best=count)
    return lambda lines: [row[:count] for row in translator.nbest(lines)]


def completing(translator: "Translator", prefixes: Iterator[str]) -> Method:
    from keras_transformer import InputError

    def complete(lines: list[str]) -> list[list["Result"]]:
        starts = list(itertools.islice(prefixes, len(lines)))
        if len(starts) < len(lines):
            raise InputError("--prefixes has fewer lines than the input.")
        return [[result] for result in translator.complete(lines, starts)]

    return complete


def sampling_with(
    translator: "Translator", sampling: dict[str, Any], seed: int | None, split: bool
) -> Method:
    seeds = random.Random(seed)
    translator.sample([], **sampling)  # Refuses an export, or a wrong value, before any input.

    def sample(lines: list[str]) -> list[list["Result"]]:
        results = translator.sample(lines, seed=seeds.randrange(2**31), split=split, **sampling)
        return [[result] for result in results]

    return sample


def _outcomes(lines: list[str], results: list["Result"], before: int) -> Iterator["Outcome"]:
    from keras_transformer.documents import REASONS, Outcome

    for number, (line, result) in enumerate(zip(lines, results, strict=True), before + 1):
        if line.strip():
            status = "new" if result.status == "ok" else "doubtful" if result.text else "left"
            reason = REASONS.get(result.status, "")
            yield Outcome("", number, line, result.text, result.confidence, status, reason)


def _as_text(result: "Result", with_score: bool) -> str:
    if not with_score:
        return result.text
    return "\t".join([result.text.replace("\t", " "), f"{result.score:.4f}", result.status])


def _as_json(results: Sequence["Result"]) -> str:
    texts, scores = [result.text for result in results], [result.score for result in results]
    return json.dumps(
        {"translations": texts, "scores": scores, "status": results[0].status}, ensure_ascii=False
    )
