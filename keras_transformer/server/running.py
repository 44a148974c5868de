"""Runs the server: listens at once, loads the models meanwhile, and stops without losing work."""

import asyncio
import contextlib
import ipaddress
import logging
import signal
import socket
import threading
from collections.abc import Iterator, Sequence

import uvicorn

from keras_transformer.common.errors import InputError
from keras_transformer.server.app import create_app
from keras_transformer.server.data_folder import folder_for_documents
from keras_transformer.server.models import Source
from keras_transformer.server.service import Options, Service

logger = logging.getLogger(__name__)


def bound_socket(host: str, port: int, may_be_public: bool = False) -> socket.socket:
    """It does not listen yet, so clients are refused rather than kept waiting."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
        )[0]
        if not (may_be_public or ipaddress.ip_address(address[0]).is_loopback):
            raise InputError(
                f"Other machines can reach {address[0]}. Say who may ask with --api-keys FILE, or "
                "add --open to let anyone."
            )
        bound = socket.socket(family, kind, protocol)
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind(address)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another with --host "
            "or --port."
        ) from None
    return bound


class Server:
    """`run` blocks until `stop` is called from another thread, or SIGTERM or Ctrl-C arrives."""

    def __init__(self, sources: Sequence[Source], options: Options, bound: socket.socket) -> None:
        self._sources, self._options, self._socket = sources, options, bound
        host, port = bound.getsockname()[:2]
        self.url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        self._stopping = threading.Event()
        self._failure: Exception | None = None

    def run(self) -> None:
        self._options.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._socket, folder_for_documents(self._options.data) as folder, self._signals():
            asyncio.run(self._serve(Service(self._sources, self._options, folder)))
        if self._failure:
            raise self._failure

    def stop(self) -> None:
        self._stopping.set()

    async def _serve(self, service: Service) -> None:
        logging.getLogger("uvicorn.access").disabled = True  # A query may hold a text or a key.
        config = uvicorn.Config(
            create_app(service),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=75,  # uvicorn's 5 s would race DeepL's client, which polls as often.
        )
        http = _Http(config)
        listening = asyncio.create_task(http.serve([self._socket]))
        watching = asyncio.create_task(asyncio.to_thread(self._watch, service))
        try:
            while not (self._stopping.is_set() or listening.done()):
                service.documents.delete_expired()
                await asyncio.sleep(0.1)
            logger.info("Finishing the work that was accepted.")
            await service.finish_documents()
            http.should_exit = True
            await listening
        finally:
            self.stop()
            await service.close()
            await watching

    def _watch(self, service: Service) -> None:
        is_announced = False
        try:
            while not self._stopping.is_set():
                service.refresh()
                if service.is_ready and not is_announced:
                    is_announced = True
                    logger.info(f"Ready at {self.url}")
                self._stopping.wait(self._options.poll_seconds)
        except Exception as error:
            self._failure = error
            self.stop()

    @contextlib.contextmanager
    def _signals(self) -> Iterator[None]:
        """The first one stops the server in good order, and a second one ends it at once."""
        is_main = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()

        def stop(*_: object) -> None:
            for number in numbers:
                signal.signal(number, signal.SIG_DFL)
            self.stop()

        before = {number: signal.signal(number, stop) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


class _Http(uvicorn.Server):
    """Leaves the signals to us, since it would close the port before documents are fetched."""

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield
