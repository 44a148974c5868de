"""What each request meets first: where it may come from, how large it may be, and its count."""

import asyncio
import contextlib
import ipaddress
from collections.abc import Collection
from time import monotonic
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from keras_transformer.common.messages import printable
from keras_transformer.server import limits
from keras_transformer.server.errors import Refusal, as_refusal
from keras_transformer.server.metrics import Metrics

_UPLOADS = ("/translate_file", "/v2/document")
_CLIENT_HAS_GONE = 499  # As nginx logs it.
_SECONDS_TO_DISCARD = 2
_HEADERS = {
    b"content-security-policy": b"default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    b"form-action 'none'; frame-ancestors 'none'",
    b"cross-origin-resource-policy": b"same-origin",
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cache-control": b"no-store",
}


class Guard:
    """ASGI middleware. It also turns each error into an answer in the way of the API."""

    def __init__(self, app: ASGIApp, host_names: Collection[str], metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics
        self._host_names = {
            name.lower().rstrip(".") for name in host_names if not _needs_no_dns(name)
        }
        self._open_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, size = monotonic(), 0
        most = limits.BODY_BYTES + limits.FILE_BYTES * (scope["path"] in _UPLOADS)
        exchange = _Exchange(receive, send, most)
        try:
            headers = Headers(scope=scope)
            self._check_origin(headers, scope["path"])
            size = self._checked_size(headers, most)
            self._open_bytes += size
            await self._app(scope, exchange.receive, exchange.send)
        except ClientDisconnect:
            exchange.status = _CLIENT_HAS_GONE
        except Exception as error:
            await exchange.refuse(as_refusal(error), scope["path"])
        finally:
            self._open_bytes -= size
            route = getattr(scope.get("route"), "path", "other")
            self._metrics.requests.labels(route, exchange.status).inc()
            self._metrics.latency.labels(route).observe(monotonic() - began)

    def _check_origin(self, headers: Headers, path: str) -> None:
        """A page elsewhere may post a form here, or have its own name lead to our address."""
        host, origin = headers.get("host", "localhost"), headers.get("origin")
        name = _name_in(f"//{host}")
        if not (name in self._host_names or _needs_no_dns(name)):
            raise Refusal(
                f"This server is not known as {printable(name)}. If that is its name, start it "
                "with --allow-host and that name.",
                403,
            )
        is_ours = origin in (None, f"http://{host}", f"https://{host}")
        # A proxy that adds TLS may name us by our address.
        is_proxied = _needs_no_dns(name) and origin in {f"https://{n}" for n in self._host_names}
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if not (is_ours or is_proxied) or (is_foreign and path != "/"):
            raise Refusal("Pages of other origins may not use this server.", 403)

    def _checked_size(self, headers: Headers, most: int) -> int:
        size = most if "transfer-encoding" in headers else int(headers.get("content-length", 0))
        if size > most:
            raise _too_large(most)
        if size and self._open_bytes + size > limits.OPEN_BODY_BYTES:
            raise Refusal("The server is busy. Try again shortly.", 429)
        return size


class _Exchange:
    """One request's body, which is counted as it comes, and its answer."""

    def __init__(self, receive: Receive, send: Send, most: int) -> None:
        self._receive, self._send, self._most = receive, send, most
        self._size, self._has_body_ended = 0, False
        self._deadline = asyncio.get_running_loop().time() + limits.BODY_SECONDS
        self.status = 0

    async def receive(self) -> Message:
        try:
            async with asyncio.timeout_at(None if self._has_body_ended else self._deadline):
                message = await self._next()
        except TimeoutError:
            raise Refusal(f"The body took more than {limits.BODY_SECONDS} s.", 408) from None
        self._size += len(message.get("body", b""))
        if self._size > self._most:
            raise _too_large(self._most)
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            message["headers"] = [*message["headers"], *_HEADERS.items()]
        await self._send(message)

    async def refuse(self, refusal: Refusal, path: str) -> None:
        if self.status:  # It is too late to say so.
            return
        response = refusal.response(path)
        start = {"status": response.status_code, "headers": response.raw_headers}
        await self.send({"type": "http.response.start", **start})
        await self.send({"type": "http.response.body", "body": response.body, "more_body": True})
        # A client that is cut off while it still sends would never read the answer.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_SECONDS_TO_DISCARD):
                while not self._has_body_ended:
                    await self._next()
        await self.send({"type": "http.response.body"})

    async def _next(self) -> Message:
        message = await self._receive()
        self._has_body_ended = not message.get("more_body")
        return message


def _too_large(most: int) -> Refusal:
    if most > limits.BODY_BYTES:
        return Refusal(f"A file may have {limits.FILE_BYTES:,} bytes.", 413)
    return Refusal(f"The body of a request may have {most:,} bytes.", 413)


def _name_in(url: str) -> str:
    try:
        return (urlsplit(url).hostname or "").rstrip(".")
    except ValueError:
        return ""


def _needs_no_dns(name: str) -> bool:
    """Whether no one's name server has a say in where it leads."""
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return name == "localhost"
    return True
