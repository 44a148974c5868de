"""Uploaded documents, from their arrival until they are fetched or their time is up."""

import asyncio
import secrets
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import Any, BinaryIO

from starlette.datastructures import UploadFile

from keras_transformer.documents import Report
from keras_transformer.server import limits
from keras_transformer.server.detection import Guess
from keras_transformer.server.errors import Refusal, as_refusal
from keras_transformer.server.files import File
from keras_transformer.server.tags import Tags
from keras_transformer.server.translating import Result, Translating, Wish

_AT_ONCE = 4  # Each has a thread, and its parsed file in memory.
_SAMPLE_TEXTS = 50  # From which its language is detected.
_LISTED_ENTRIES = 100
_TRIES, _SECONDS_BETWEEN_TRIES = 30, 2.0  # While a model's server is away or busy.


@dataclass(eq=False)
class Document:
    """Attributes:
    key: DeepL's second secret. A document without one is LibreTranslate's.
    status: As DeepL names it: "queued", "translating", "done" or "error".
    review: What a person should know of the translation.
    """

    id: str
    owner: str
    file: File
    key: str = ""
    status: str = "queued"
    characters: int = 0
    source: Guess | None = None
    review: dict[str, Any] = field(default_factory=dict)
    refusal: Refusal | None = None
    ended: float | None = None
    was_fetched: bool = False


class Documents:
    """All its methods belong to the event loop's thread."""

    def __init__(self, folder: Path, seconds_kept: float) -> None:
        self._folder, self._seconds_kept = folder, seconds_kept
        self._all: dict[str, Document] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._threads = ThreadPoolExecutor(_AT_ONCE, "document")

    async def add(
        self, owner: str, upload: UploadFile, translating: Translating, wish: Wish
    ) -> Document:
        """Returns once the file has been read, and is known to have a route."""
        if sum(not each.ended for each in self._all.values()) >= limits.UNFINISHED_DOCUMENTS:
            raise Refusal("The server is busy with other documents. Try again shortly.", 429)
        self._make_room()
        id = secrets.token_hex(16)
        document = self._all[id] = Document(
            id, owner, File(upload.filename or "", self._folder / id)
        )
        try:
            wish = await asyncio.to_thread(_receive, document, upload.file, translating, wish)
        except BaseException:
            self.delete(document)
            raise
        self._tasks[id] = asyncio.create_task(self._run(document, translating, wish))
        return document

    def find(self, id: str) -> Document | None:
        return self._all.get(id)

    async def wait_for(self, document: Document) -> None:
        """If the waiting is cancelled, so is the work."""
        try:
            await asyncio.wait([self._tasks[document.id]])
            if document.refusal:
                raise document.refusal
        except BaseException:
            self.delete(document)
            raise

    async def wait_briefly(self, document: Document, seconds: float) -> None:
        await asyncio.wait([self._tasks[document.id]], timeout=seconds)

    def delete(self, document: Document) -> None:
        self._all.pop(document.id, None)
        if task := self._tasks.pop(document.id, None):
            task.cancel()
        shutil.rmtree(document.file.folder, ignore_errors=True)

    def delete_expired(self) -> None:
        for document in list(self._all.values()):
            if document.ended and monotonic() > document.ended + self._seconds_kept:
                self.delete(document)

    def are_awaited(self, seconds: float) -> bool:
        """Whether any is unfinished, or has ended within so many seconds and is still to fetch."""
        since = monotonic() - seconds
        return any(
            not d.ended or (d.ended > since and not d.was_fetched) for d in self._all.values()
        )

    async def close(self) -> None:
        for document in list(self._all.values()):
            self.delete(document)
        await asyncio.to_thread(self._threads.shutdown)

    def _make_room(self) -> None:
        if len(self._all) < limits.STORED_DOCUMENTS:
            return
        if not (fetched := [each for each in self._all.values() if each.was_fetched]):
            raise Refusal("The server holds too many documents that nobody has fetched.", 429)
        self.delete(fetched[0])

    async def _run(self, document: Document, translating: Translating, wish: Wish) -> None:
        loop, this = asyncio.get_running_loop(), self._tasks[document.id]

        async def ask(texts: list[str], is_markup: bool) -> list[Result]:
            """Ends with the document's own task."""
            own = wish._replace(tags=Tags() if is_markup else None, by_line=False)
            work = asyncio.create_task(_patiently(translating, texts, own))
            await asyncio.wait([work, this], return_when=asyncio.FIRST_COMPLETED)
            work.cancel()
            return await work

        def translate(texts: list[str], is_markup: bool) -> list[Result]:
            return asyncio.run_coroutine_threadsafe(ask(texts, is_markup), loop).result()

        def work() -> Report:
            document.status = "translating"
            return document.file.translate(translate, wish.source, wish.target)

        try:
            document.review = _review_of(await loop.run_in_executor(self._threads, work))
            document.status = "done"
        except Exception as error:
            document.status, document.refusal = "error", as_refusal(error)
            shutil.rmtree(document.file.folder, ignore_errors=True)
        document.ended = monotonic()


def _receive(document: Document, content: BinaryIO, translating: Translating, wish: Wish) -> Wish:
    if wish.source:
        translating.router.route(wish.source, wish.target)
    document.file.folder.mkdir()
    with document.file.source.open("wb") as stream:
        shutil.copyfileobj(content, stream)
    texts = document.file.prose(wish.source, wish.target)
    document.characters = sum(map(len, texts))
    sample = texts[:: len(texts) // _SAMPLE_TEXTS + 1]
    document.source = translating.source_of("\n".join(text[:200] for text in sample), wish)
    return wish._replace(source=document.source.language)


async def _patiently(translating: Translating, texts: list[str], wish: Wish) -> list[Result]:
    for _ in range(_TRIES - 1):
        try:
            return await translating.in_background(texts, wish)
        except Refusal as refusal:
            if refusal.status not in (429, 503):
                raise
        await asyncio.sleep(_SECONDS_BETWEEN_TRIES)
    return await translating.in_background(texts, wish)


def _review_of(report: Report) -> dict[str, Any]:
    faulty = [e for status in ("left", "doubtful") for e in report.entries if e.status == status]
    confidences = [entry.confidence for entry in report.entries if entry.confidence is not None]
    return {
        "status": "doubtful" if faulty else "ok",
        "confidence": min(confidences, default=1.0),
        "translated": report.translated,
        "doubtful": report.count("doubtful"),
        "left": report.count("left"),
        "entries": [
            {"line": entry.line, "key": entry.key, "status": entry.status, "reason": entry.reason}
            for entry in faulty[:_LISTED_ENTRIES]
        ],
    }
