"""Reads a request as both APIs allow it: as JSON, as a form, or from the query."""

import asyncio
import typing
from collections.abc import AsyncIterator, Awaitable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import pydantic
import pydantic_core
from fastapi import Depends, Request
from starlette.datastructures import ImmutableMultiDict, UploadFile
from starlette.requests import ClientDisconnect

from keras_transformer.common.messages import reason_of
from keras_transformer.server import limits
from keras_transformer.server.errors import Refusal
from keras_transformer.server.service import Service

_FORM, _MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
_T = TypeVar("_T")

Language = Annotated[str, pydantic.Field(min_length=1, max_length=60, examples=["de"])]
Upload = Annotated[
    pydantic.InstanceOf[UploadFile], pydantic.WithJsonSchema({"type": "string", "format": "binary"})
]


class Fields(pydantic.BaseModel):
    """What a route takes. A field that is null or blank counts as left out, if it may be."""

    @classmethod
    def described(cls) -> dict[str, Any]:
        """For the route's `openapi_extra`."""
        kinds = [_MULTIPART] if "file" in cls.model_fields else ["application/json", _FORM]
        content = {kind: {"schema": cls.model_json_schema()} for kind in kinds}
        return {"requestBody": {"required": True, "content": content}}


_Fields = TypeVar("_Fields", bound=Fields)


@dataclass(frozen=True)
class Asked:
    request: Request
    service: Service
    values: ImmutableMultiDict[str, Any]

    @property
    def key(self) -> str:
        scheme, _, key = self.request.headers.get("authorization", "").partition(" ")
        if scheme.lower() not in ("deepl-auth-key", "bearer"):
            key = str(self.values.get("api_key") or self.values.get("auth_key") or "")
        return key.strip()

    @property
    def owner(self) -> str:
        return self.service.keys.owner_of(self.key)

    def fields(self, kind: type[_Fields]) -> _Fields:
        given = {}
        for name, field in kind.model_fields.items():
            values = self.values.getlist(name) or self.values.getlist(f"{name}[]")
            is_list = typing.get_origin(field.annotation) is list
            is_repeated = len(values) > 1 or (is_list and values and isinstance(values[0], str))
            if is_repeated and any(values):
                given[name] = values
            elif values and (field.is_required() or values[0] not in (None, "", [])):
                given[name] = values if is_repeated else values[0]
        try:
            return kind.model_validate(given)
        except pydantic.ValidationError as error:
            fault = error.errors()[0]
            raise Refusal(
                f"The parameter {fault['loc'][0]} is not valid: {fault['msg']}."
            ) from None

    async def while_waiting(self, work: Awaitable[_T]) -> _T:
        """The result of `work`, which is cancelled if the client goes away."""
        task, leaving = asyncio.ensure_future(work), asyncio.ensure_future(self._leaving())
        try:
            await asyncio.wait([task, leaving], return_when=asyncio.FIRST_COMPLETED)
            if not task.done():
                raise ClientDisconnect
            return task.result()
        finally:
            task.cancel()
            leaving.cancel()

    async def _leaving(self) -> None:
        while (await self.request.receive())["type"] != "http.disconnect":
            pass


async def _asked(request: Request) -> AsyncIterator[Asked]:
    """The body wins over the query. An uploaded file lasts as long as the request."""
    query = request.query_params
    async with request.form(max_files=1, max_fields=limits.TEXTS + 100) as form:
        is_form = request.headers.get("content-type", "").lower().startswith((_FORM, _MULTIPART))
        body = form.multi_items() if is_form else [*_json_object(await request.body()).items()]
        if is_form and any("\ufffd" in value for _, value in body if isinstance(value, str)):
            raise Refusal("The form is not in UTF-8.")
        named = {name for name, _ in body}
        values = [*body, *(item for item in query.multi_items() if item[0] not in named)]
        yield Asked(request, request.app.state.service, ImmutableMultiDict(values))


async def _asked_with_key(asked: Annotated[Asked, Depends(_asked)]) -> Asked:
    asked.service.keys.owner_of(asked.key)
    return asked


def _json_object(body: bytes) -> dict[str, Any]:
    try:
        content = pydantic_core.from_json(body.removeprefix(b"\xef\xbb\xbf") or b"{}")
    except ValueError as error:
        raise Refusal(f"The body is not valid JSON: {reason_of(error)}.") from None
    if not isinstance(content, dict):
        raise Refusal("The body must be a JSON object.")
    return content


ByAnyone = Annotated[Asked, Depends(_asked)]
WithKey = Annotated[Asked, Depends(_asked_with_key)]
