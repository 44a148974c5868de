"""The parts of a running server, which both APIs share."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from keras_transformer.server import data_folder
from keras_transformer.server.batching import Batcher
from keras_transformer.server.detection import guess
from keras_transformer.server.documents import Documents
from keras_transformer.server.errors import Refusal
from keras_transformer.server.glossaries import Glossaries
from keras_transformer.server.keys import Keys
from keras_transformer.server.metrics import Metrics
from keras_transformer.server.models import Source
from keras_transformer.server.routing import Router, name_of
from keras_transformer.server.terms import read_terms
from keras_transformer.server.translating import Translating

ROOM_FOR_A_WORKER = 8_000  # In characters.
_SECONDS_TO_FETCH = 15  # DeepL's client asks after its document every 5.


@dataclass(frozen=True)
class Options:
    """Attributes:
    data: The folder for glossaries and documents.
    workers: How many calls of a model run at once.
    queue: How many characters of short requests may be under way. By default it suits `workers`.
    host_names: Those under which it may be asked, besides its addresses and localhost.
    poll_seconds: How often it looks for new versions.
    """

    data: Path
    workers: int
    keys: Keys = field(default_factory=Keys)
    queue: int | None = None
    host_names: Sequence[str] = ()
    document_seconds: float = 3600
    poll_seconds: float = 1


class Service:
    def __init__(self, sources: Sequence[Source], options: Options, documents: Path) -> None:
        self.options, self.keys, self.metrics = options, options.keys, Metrics()
        self.glossaries = Glossaries(options.data / data_folder.GLOSSARIES)
        self.documents = Documents(documents, options.document_seconds)
        room = options.queue or ROOM_FOR_A_WORKER * options.workers
        self._batcher = Batcher(options.workers, room, self.metrics)
        self._sources, self._router = sources, Router([])
        self._is_stopping = False

    @property
    def is_ready(self) -> bool:
        is_warm = bool(self._router.models)
        return is_warm and not self._is_stopping and all(s.is_ready for s in self._sources)

    @property
    def router(self) -> Router:
        if not self._router.models:
            raise Refusal("The server is starting. Try again shortly.", 503)
        return self._router

    def translating(self) -> Translating:
        """With the models of this moment."""
        if self._is_stopping:
            raise Refusal("The server is stopping.", 503)
        return Translating(self.router, self._batcher, self.metrics)

    def translating_files(self) -> Translating:
        """A file waits for a server that goes away, but is not taken for one that is gone."""
        translating = self.translating()
        if not self.is_ready:
            raise Refusal("A model's server does not answer. Try again shortly.", 503)
        return translating

    def refresh(self) -> None:
        """Blocks while it loads any new versions. Requests see them only once they are warm."""
        for source in self._sources:
            source.refresh()
        models = tuple(source.model for source in self._sources if source.model)
        if models != self._router.models:
            router = Router(models)
            _warm_up(router)
            self._router = router

    async def finish_documents(self) -> None:
        """Takes no new work from now on, but gives clients the time to fetch what it has taken."""
        self._is_stopping = True
        while self.documents.are_awaited(_SECONDS_TO_FETCH):
            await asyncio.sleep(0.1)

    async def close(self) -> None:
        await self.documents.close()
        await asyncio.to_thread(self._batcher.close)


def _warm_up(router: Router) -> None:
    """Each of these loads its tables on first use."""
    guess("A dog runs.", router.sources)
    read_terms("dog\tdog", "tsv")
    name_of(next(iter(router.table)))
