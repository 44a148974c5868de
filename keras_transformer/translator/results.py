"""A graph's outputs as Python's results, and the warnings for those that are not right."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from keras_transformer.translator.settings import TranslationSettings
from keras_transformer.translator.tasks import NO_SCORE
from keras_transformer.translator.translating import BYTES_FOR_A_SEGMENT, FREE_SEGMENTS

_FAULTS = {
    "too_long": "are too long, and were not translated. {limits}",
    "bad_glossary": "have too many terms, and were translated without them",
    "unmet": "have a term, a placeholder or a tag that found no place in the translation",
    "unfinished": "reached the length limit, so their translations are cut short",
    "doubtful": "have translations that failed a check, and may be wrong",
}


class _Unpacked(NamedTuple):
    text: str
    score: float
    status: str


class Translation(_Unpacked):
    """One result. It unpacks into `text`, `score` and `status`.

    Attributes:
        text: The translation.
        score: Its length-penalised log-probability; for several sentences, the sum of theirs.
        status: "ok", "doubtful" (it failed a check), "unfinished" (the length limit came first),
            "unmet" (a term, a placeholder or a tag found no place), "bad_glossary" or "too_long"
            (refused).
        confidence: From 0 to 1, whatever the length. None from an export of an earlier release.
    """

    confidence: float | None = None

    def __new__(cls, text: str, score: float, status: str, confidence: float | None = None) -> Self:
        result = super().__new__(cls, text, score, status)
        result.confidence = confidence
        return result

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, confidence={self.confidence!r})"


def results_of(outputs: dict[str, list[Any]]) -> list[Translation]:
    confidences = outputs.get("confidence") or [None] * len(outputs["score"])
    rows = zip(
        outputs["translation"], outputs["score"], outputs["status"], confidences, strict=True
    )
    return [
        Translation(_text(text), score, status.decode(), confidence)
        for text, score, status, confidence in rows
    ]


def ranked_results_of(outputs: dict[str, list[Any]]) -> list[list[Translation]]:
    """Each row's n-best list, without the places that nothing filled."""
    lists = []
    for row, status in enumerate(outputs["status"]):
        texts, scores = outputs["translations"][row], outputs["scores"][row]
        own = {"translation": texts, "score": scores, "status": [status] * len(texts)}
        if "confidence" in outputs:
            own["confidence"] = outputs["confidence"][row]
        best, *others = results_of(own)
        lists.append([best, *(other for other in others if other.score > NO_SCORE)])
    return lists


def warn_of_faults(results: Sequence[Translation], settings: TranslationSettings) -> None:
    """One warning for each status other than "ok", at the line that called our caller."""
    for status in dict.fromkeys(result.status for result in results if result.status != "ok"):
        numbers = [i for i, result in enumerate(results) if result.status == status]
        fault = _FAULTS.get(status, f"are {status}").format(limits=limits_of(settings))
        warnings.warn(f"Texts {numbers} {fault}.", stacklevel=3)


def limits_of(settings: TranslationSettings) -> str:
    tokens = f"{settings.max_tokens:,} tokens"
    if not settings.is_another_task:
        tokens += (
            f" where it cannot be split, or {FREE_SEGMENTS} sentences, lines or cells and one more "
            f"for every {BYTES_FOR_A_SEGMENT} bytes"
        )
    return f"The limit of a text is {settings.max_characters:,} characters, or {tokens}"


def _text(text: str | bytes) -> str:
    return text.decode(errors="replace") if isinstance(text, bytes) else text
