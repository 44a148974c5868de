"""From a request's texts to their translations: detects, routes, cuts, and joins the answers."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Awaitable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from keras_transformer.common.messages import printable
from keras_transformer.server import cutting, limits
from keras_transformer.server.batching import Batcher, Lane, work_of
from keras_transformer.server.detection import Guess, guess
from keras_transformer.server.errors import Refusal
from keras_transformer.server.metrics import Metrics
from keras_transformer.server.models import Answer, Row
from keras_transformer.server.routing import Hop, Route, Router, name_of
from keras_transformer.server.tags import Tags, prose_of
from keras_transformer.translator import Glossary

_WORST_LAST = ("ok", "doubtful", "unfinished", "unmet", "bad_glossary")  # As in the graph.
_T = TypeVar("_T")


class Wish(NamedTuple):
    """Attributes:
    source: None asks for detection.
    tags: None for plain text.
    by_line: Whether each line break of plain text ends a sentence. If not, the model judges.
    """

    source: str | None
    target: str
    terms: Glossary | None = None
    tags: Tags | None = None
    by_line: bool = True


class Result(NamedTuple):
    text: str
    score: float
    status: str
    confidence: float
    source: Guess


class _Plan(NamedTuple):
    """For one text. A piece without a row is copied."""

    source: Guess
    route: Route
    pieces: list[str]
    rows: dict[int, Row]


class Translating:
    def __init__(self, router: Router, batcher: Batcher, metrics: Metrics) -> None:
        self.router, self._batcher, self._metrics = router, batcher, metrics

    async def request(self, texts: list[str], wish: Wish) -> list[Result]:
        """For a client that waits, and is refused if it asks for too much or the queue is full."""
        with self._batcher.admitting(_checked_work(texts, wish)) as lane:
            return await self._translate(texts, wish, lane)

    async def in_background(self, texts: list[str], wish: Wish) -> list[Result]:
        """For a document, which has been accepted already."""
        return await self._translate(texts, wish, self._batcher.long)

    def source_of(self, prose: str, wish: Wish) -> Guess:
        """A language that has a route into the target."""
        if wish.source:
            self.router.route(wish.source, wish.target)
            return Guess(wish.source, 1.0)
        found = guess(prose, self.router.sources_for(wish.target) or self.router.sources)
        try:
            self.router.route(found.language, wish.target)
        except Refusal as refusal:
            looks = f'The text "{printable(prose, 30)}" looks like {name_of(found.language)}'
            raise Refusal(f"{looks}. {refusal}") from None
        return found

    async def _translate(self, texts: list[str], wish: Wish, lane: Lane) -> list[Result]:
        def plan_all() -> list[_Plan]:
            return [self._plan(text, wish) for text in texts]

        plans = plan_all() if lane is self._batcher.short else await asyncio.to_thread(plan_all)
        rows: dict[Route, list[Row]] = defaultdict(list)
        for plan in plans:
            rows[plan.route] += plan.rows.values()
        found = await _together(self._along(route, own, lane) for route, own in rows.items())
        answers = dict(zip(rows, map(iter, found), strict=True))

        results = []
        for plan in plans:
            own = {number: next(answers[plan.route]) for number in plan.rows}
            pieces = enumerate(plan.pieces)
            text = "".join(own[number].text if number in own else piece for number, piece in pieces)
            whole = _as_one(wish.tags.unmarked(text) if wish.tags else text, [*own.values()])
            if plan.source.is_doubtful and whole.status == "ok":
                whole = whole._replace(status="doubtful")
            results.append(Result(*whole, plan.source))
            self._metrics.texts.labels(whole.status).inc()
        self._metrics.characters.inc(sum(map(len, texts)))
        return results

    def _plan(self, text: str, wish: Wish) -> _Plan:
        is_markup = wish.tags is not None
        source = self.source_of(prose_of(text) if is_markup and not wish.source else text, wish)
        route = self.router.route(source.language, wish.target)
        if wish.tags is not None:
            sections = wish.tags.sections(text)
        else:
            sections = re.split(r"(\r?\n)", text) if wish.by_line else [text]
        pieces = [piece for section in sections for piece in cutting.pieces_of(section, is_markup)]
        rows = {
            number: Row(
                piece,
                glossary=wish.terms.lines_for(piece) if wish.terms else "",
                format="html" if is_markup else "text",
            )
            for number, piece in enumerate(pieces)
            if route and cutting.has_prose(piece, is_markup)
        }
        return _Plan(source, route, pieces, rows)

    async def _along(self, route: Route, rows: list[Row], lane: Lane) -> list[Answer]:
        if not route:
            return []
        answers = await self._through(route[0], rows, lane)
        for hop in route[1:]:
            # The first model has written the target terms, which the second has only to keep.
            rows = [
                row._replace(text=answer.text, glossary=re.sub(".*\t(.*)", r"\1\t\1", row.glossary))
                for row, answer in zip(rows, answers, strict=True)
            ]
            both = zip(answers, await self._through(hop, rows, lane), strict=True)
            answers = [_as_one(second.text, [first, second]) for first, second in both]
        return answers

    async def _through(self, hop: Hop, rows: list[Row], lane: Lane) -> list[Answer]:
        """The spaces at the ends of each row stay as they are."""
        languages = {"source_lang": hop.asking.source_lang, "target_lang": hop.asking.target_lang}
        sent = [row._replace(text=row.text.strip(), **languages) for row in rows]
        answers = await self._batcher.translate(hop.model, sent, lane)
        for number, (row, answer) in enumerate(zip(sent, answers, strict=True)):
            if answer.status == "too_long":
                answer = await self._in_halves(hop, row, lane)
            elif answer.status not in _WORST_LAST:
                raise Refusal(f"The model refused the text as {answer.status}.")
            whole = rows[number].text
            before, after = whole[: -len(whole.lstrip()) or None], whole[len(whole.rstrip()) :]
            answers[number] = answer._replace(text=before + answer.text + after * bool(row.text))
        return answers

    async def _in_halves(self, hop: Hop, row: Row, lane: Lane) -> Answer:
        if not (halves := cutting.halves_of(row.text, row.format == "html")):
            raise cutting.too_long(row.text)
        answers = await self._through(hop, [row._replace(text=half) for half in halves], lane)
        return _as_one("".join(answer.text for answer in answers), answers)


def _checked_work(texts: list[str], wish: Wish) -> int:
    check_size(texts)
    if wish.tags is not None or not wish.by_line:
        return work_of(texts)
    lines = [line for text in texts for line in text.split("\n") if line.strip()]
    _check_count(len(lines), limits.LINES, "lines")
    return work_of(lines or [""])


def check_size(texts: list[str]) -> None:
    _check_count(len(texts), limits.TEXTS, "texts")
    _check_count(sum(map(len, texts)), limits.CHARACTERS, "characters")


def _check_count(count: int, most: int, things: str) -> None:
    if count > most:
        raise Refusal(f"A request may have {most:,} {things}, and this has {count:,}.", 413)


def _as_one(text: str, parts: Sequence[Answer]) -> Answer:
    """A text is as good as its worst part."""
    return Answer(
        text,
        sum(part.score for part in parts),
        max((part.status for part in parts), key=_WORST_LAST.index, default="ok"),
        round(min((part.confidence for part in parts), default=1.0), 4),
    )


async def _together(work: Iterable[Awaitable[_T]]) -> list[_T]:
    """As `gather`, but the failure of one drops the others."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
