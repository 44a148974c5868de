"""Puts the routes of both APIs, the operator's and the page together."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from keras_transformer import __version__
from keras_transformer.server import (
    deepl,
    deepl_documents,
    deepl_glossaries,
    libretranslate,
    operating,
)
from keras_transformer.server.errors import Refusal
from keras_transformer.server.guard import Guard
from keras_transformer.server.service import Service

_PAGE = Path(__file__).with_name("page")
_DESCRIPTION = (
    "LibreTranslate's API, and version 2 of DeepL's. If the server has keys, send one as "
    "`Authorization: DeepL-Auth-Key KEY`, as `Authorization: Bearer KEY`, or as `api_key`."
)
_REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "Refused. `message` says why under /v2, and `error` elsewhere."},
    503: {"description": "Not ready. `Retry-After` says when to try again."},
}


def create_app(service: Service) -> FastAPI:
    app = FastAPI(
        title="keras-transformer",
        version=__version__,
        description=_DESCRIPTION,
        responses=_REFUSALS,
        redirect_slashes=False,
        # Its pages for the API fetch scripts from elsewhere, and its telemetry can hold texts.
        docs_url=None,
        redoc_url=None,
        telemetry={"auto_configure": False, "exclude": lambda _: True},
    )
    app.state.service = service
    for module in (libretranslate, deepl, deepl_glossaries, deepl_documents, operating):
        app.include_router(module.routes)
    app.add_api_route("/", _page, include_in_schema=False)
    app.mount("/page", StaticFiles(directory=_PAGE))
    app.exception_handler(HTTPException)(_in_the_apis_way)
    app.add_middleware(Guard, host_names=service.options.host_names, metrics=service.metrics)
    return app


async def _page() -> FileResponse:
    return FileResponse(_PAGE / "index.html")


async def _in_the_apis_way(request: Request, error: HTTPException) -> Response:
    response = Refusal(error.detail, error.status_code).response(request.scope["path"])
    response.headers.update(error.headers or {})
    return response
