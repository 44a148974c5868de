"""DeepL's API, version 2: documents, which a client uploads, asks after, and fetches once."""

import secrets
from typing import Any

from fastapi import APIRouter, Response

from keras_transformer.formats.kinds import is_same_format
from keras_transformer.server.deepl import Direction
from keras_transformer.server.documents import Document
from keras_transformer.server.errors import Refusal
from keras_transformer.server.requests import Asked, Fields, Upload, WithKey

routes = APIRouter(prefix="/v2/document", tags=["DeepL"])

# DeepL's client sleeps for 5 s after any answer but the last, so a short job is worth the wait.
_SECONDS_TO_WAIT = 2.0


class _NewDocument(Direction):
    file: Upload
    filename: str | None = None
    output_format: str | None = None


class _Handle(Fields):
    document_key: str


@routes.post("", openapi_extra=_NewDocument.described())
async def upload_document(asked: WithKey) -> dict[str, str]:
    fields = asked.fields(_NewDocument)
    upload, translating = fields.file, asked.service.translating_files()
    upload.filename = fields.filename or upload.filename or ""
    if fields.output_format and not is_same_format(upload.filename, f"a.{fields.output_format}"):
        raise Refusal(
            "A document keeps its format, so 'output_format', or the extension of the file that "
            "you save to, must be of the same."
        )
    wish = await fields.wish(asked)
    document = await asked.service.documents.add(asked.owner, upload, translating, wish)
    document.key = secrets.token_hex(32)
    asked.service.keys.count(asked.owner, document.characters)
    return {"document_id": document.id, "document_key": document.key}


@routes.post("/{document_id}", openapi_extra=_Handle.described())
async def document_status(asked: WithKey, document_id: str) -> dict[str, Any]:
    """A finished one has our `review`: its status and confidence, and the entries to read."""
    document = _found(asked, document_id)
    await asked.service.documents.wait_briefly(document, _SECONDS_TO_WAIT)
    answer: dict[str, Any] = {"document_id": document.id, "status": document.status}
    if document.refusal:
        document.was_fetched = True
        answer |= dict.fromkeys(("error_message", "message"), str(document.refusal))
    elif document.status == "done":
        answer |= {"billed_characters": document.characters, "review": document.review}
    return answer


@routes.post("/{document_id}/result", openapi_extra=_Handle.described(), response_class=Response)
async def document_result(asked: WithKey, document_id: str) -> Response:
    """The document is deleted with this."""
    document = _found(asked, document_id)
    if document.refusal:
        raise Refusal(str(document.refusal))
    if document.status != "done":
        raise Refusal("The document is not ready.", 503)
    content = document.file.output.read_bytes()
    asked.service.documents.delete(document)
    return Response(content, media_type="application/octet-stream")


def _found(asked: Asked, document_id: str) -> Document:
    key = asked.fields(_Handle).document_key
    document = asked.service.documents.find(document_id)
    has_key = (
        document and document.key and secrets.compare_digest(key.encode(), document.key.encode())
    )
    if not (document and has_key and document.owner == asked.owner):
        raise Refusal("This key has no such document, or it has been deleted.", 404)
    return document
