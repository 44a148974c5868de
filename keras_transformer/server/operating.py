"""The routes for whoever runs the server: liveness, readiness and metrics."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from keras_transformer.server.errors import Refusal
from keras_transformer.server.requests import ByAnyone, WithKey

routes = APIRouter(tags=["Operating"])


@routes.get("/health")
async def health() -> dict[str, str]:
    """The process answers."""
    return {"status": "ok"}


@routes.get("/ready")
async def ready(asked: ByAnyone) -> dict[str, str]:
    """Every model is warm and within reach, and the server is not stopping."""
    if not asked.service.is_ready:
        raise Refusal("The server is not ready.", 503)
    return {"status": "ok"}


@routes.get("/metrics", response_class=Response)
async def metrics(asked: WithKey) -> Response:
    registry = asked.service.metrics.registry
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
