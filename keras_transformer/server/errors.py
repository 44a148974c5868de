"""What a client is told when its request cannot be served, and what the log is told."""

import logging
import traceback

from starlette.responses import JSONResponse

logger = logging.getLogger(__name__)

QUOTA_EXCEEDED = 456  # DeepL's own.
_SECONDS_TO_RETRY = {429: 2, 503: 5}


class Refusal(Exception):
    """Its message is for the client, and never for the log."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status

    def response(self, path: str) -> JSONResponse:
        """In the way of the API that `path` belongs to."""
        field = "message" if path.startswith(("/v1/", "/v2/", "/v3/")) else "error"
        seconds = _SECONDS_TO_RETRY.get(self.status)
        headers = {"Retry-After": str(seconds)} if seconds else {}
        return JSONResponse({field: str(self)}, self.status, headers)


def as_refusal(error: Exception) -> Refusal:
    """A fault of ours is logged with its kind and place. Its message may quote a user's text."""
    if isinstance(error, Refusal):
        return error
    places = "".join(traceback.format_tb(error.__traceback__))
    logger.error(f"A request failed with {type(error).__name__}:\n{places}")
    return Refusal("The server failed. Its log says where.", 500)
