"""LibreTranslate's API."""

import asyncio
from typing import Any, Literal

from fastapi import APIRouter
from fastapi.responses import FileResponse
from pydantic import Field

from keras_transformer.server import limits
from keras_transformer.server.detection import Guess, guess
from keras_transformer.server.errors import Refusal
from keras_transformer.server.files import SUFFIXES
from keras_transformer.server.requests import ByAnyone, Fields, Language, Upload, WithKey
from keras_transformer.server.routing import name_of
from keras_transformer.server.tags import Tags
from keras_transformer.server.terms import read_terms
from keras_transformer.server.translating import Wish, check_size

routes = APIRouter(tags=["LibreTranslate"])


class _Direction(Fields):
    source: Language = Field("auto", examples=["en"])
    target: Language
    glossary: str = Field("", description="Our addition: lines of source, tab, target.")

    async def wish(self) -> Wish:
        terms = await asyncio.to_thread(read_terms, self.glossary, "tsv") if self.glossary else None
        return Wish(None if self.source.lower() == "auto" else self.source, self.target, terms)


class _Texts(Fields):
    q: str | list[str]

    def texts(self) -> list[str]:
        if not self.q:
            raise Refusal("The parameter q is empty.")
        return [self.q] if isinstance(self.q, str) else self.q


class _Translate(_Texts, _Direction):
    format: Literal["text", "html"] = "text"
    alternatives: int = Field(0, ge=0, description="The most that are wanted. None are given.")
    join_lines: bool = Field(False, description="Our addition: sentences may span lines.")


class _TranslateFile(_Direction):
    file: Upload


@routes.post("/translate", openapi_extra=_Translate.described())
async def translate(asked: WithKey) -> dict[str, Any]:
    """Each field of the answer is a list if `q` is."""
    fields = asked.fields(_Translate)
    texts, tags = fields.texts(), Tags() if fields.format == "html" else None
    wish = (await fields.wish())._replace(tags=tags, by_line=not fields.join_lines)
    results = await asked.while_waiting(asked.service.translating().request(texts, wish))
    asked.service.keys.count(asked.owner, sum(map(len, texts)))
    columns: dict[str, list[Any]] = {
        "translatedText": [result.text for result in results],
        "status": [result.status for result in results],
        "confidence": [result.confidence for result in results],
    }
    if not wish.source:
        columns["detectedLanguage"] = [_detected(result.source) for result in results]
    if fields.alternatives:
        columns["alternatives"] = [[] for _ in results]
    return {name: rows[0] if isinstance(fields.q, str) else rows for name, rows in columns.items()}


@routes.post("/detect", openapi_extra=_Texts.described())
async def detect(asked: WithKey) -> list[dict[str, Any]]:
    """The language of all the text together, even one that no model reads."""
    check_size(texts := asked.fields(_Texts).texts())
    return [_detected(guess("\n".join(texts), asked.service.router.sources))]


@routes.get("/languages")
async def languages(asked: ByAnyone) -> list[dict[str, Any]]:
    """Weblate sends no key with this, and looks for its target among the codes."""
    router = asked.service.router
    return [
        {"code": code, "name": name_of(code), "targets": router.table.get(code, [])}
        for code in sorted({*router.sources, *router.targets})
    ]


@routes.post("/translate_file", openapi_extra=_TranslateFile.described())
async def translate_file(asked: WithKey) -> dict[str, Any]:
    """Answers when the translation is ready."""
    fields, documents = asked.fields(_TranslateFile), asked.service.documents
    upload, translating = fields.file, asked.service.translating_files()
    wish = await fields.wish()
    document = await documents.add(asked.owner, upload, translating, wish)
    await asked.while_waiting(documents.wait_for(document))
    asked.service.keys.count(asked.owner, document.characters)
    url = asked.request.url_for("download_file", name=document.id + document.file.output.suffix)
    answer = {"translatedFileUrl": str(url), **document.review}
    if document.source and not wish.source:
        answer["detectedLanguage"] = _detected(document.source)
    return answer


@routes.get("/download_file/{name}", response_class=FileResponse)
async def download_file(asked: ByAnyone, name: str) -> FileResponse:
    """Clients follow the link without their key, so the link is the secret."""
    document = asked.service.documents.find(name.partition(".")[0])
    is_ours = document and not document.key and (not asked.key or asked.owner == document.owner)
    if not (document and is_ours and document.status == "done"):
        raise Refusal("There is no such file, or it has been deleted.", 404)
    document.was_fetched = True
    return FileResponse(
        document.file.output, filename=document.file.name, media_type="application/octet-stream"
    )


@routes.get("/frontend/settings")
async def settings(asked: ByAnyone) -> dict[str, Any]:
    """What an app needs to lay out its form."""
    source, targets = max(asked.service.router.table.items(), key=lambda item: len(item[1]))
    pair = {"source": source, "target": targets[0]}
    return {
        "apiKeys": asked.service.keys.are_required,
        "keyRequired": asked.service.keys.are_required,
        "charLimit": limits.CHARACTERS,
        "frontendTimeout": 500,
        "suggestions": False,
        "filesTranslation": True,
        "supportedFilesFormat": SUFFIXES,
        "language": {side: {"code": code, "name": name_of(code)} for side, code in pair.items()},
    }


def _detected(found: Guess) -> dict[str, Any]:
    return {"language": found.language, "confidence": round(100 * found.probability, 1)}
