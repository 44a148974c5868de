"""DeepL's API, version 2: glossaries. These routes block, so FastAPI gives each a thread."""

from typing import Any, Literal

from fastapi import APIRouter, Response
from pydantic import Field

from keras_transformer.common.languages import language_code
from keras_transformer.server.glossaries import Stored
from keras_transformer.server.requests import Fields, Language, WithKey
from keras_transformer.server.terms import read_terms

routes = APIRouter(prefix="/v2", tags=["DeepL"])


class _NewGlossary(Fields):
    name: str = Field(min_length=1, max_length=1024)
    source_lang: Language = Field(examples=["en"])
    target_lang: Language
    entries: str = Field(examples=["dog\tHund"])
    entries_format: Literal["tsv", "csv"] = "tsv"


@routes.get("/glossary-language-pairs")
def glossary_language_pairs(asked: WithKey) -> dict[str, Any]:
    pairs = dict.fromkeys(
        (language_code(source), language_code(target))
        for source, targets in asked.service.router.table.items()
        for target in targets
    )
    return {"supported_languages": [{"source_lang": s, "target_lang": t} for s, t in pairs]}


@routes.post("/glossaries", status_code=201, openapi_extra=_NewGlossary.described())
def create_glossary(asked: WithKey) -> dict[str, Any]:
    fields = asked.fields(_NewGlossary)
    languages = fields.source_lang, fields.target_lang
    asked.service.router.route(*languages)
    source, target = (language_code(language) or language for language in languages)
    terms = read_terms(fields.entries, fields.entries_format)
    return _shown(asked.service.glossaries.add(asked.owner, fields.name, source, target, terms))


@routes.get("/glossaries")
def list_glossaries(asked: WithKey) -> dict[str, Any]:
    return {"glossaries": list(map(_shown, asked.service.glossaries.of(asked.owner)))}


@routes.get("/glossaries/{glossary_id}")
def get_glossary(asked: WithKey, glossary_id: str) -> dict[str, Any]:
    return _shown(asked.service.glossaries.find(asked.owner, glossary_id))


@routes.get("/glossaries/{glossary_id}/entries", response_class=Response)
def get_glossary_entries(asked: WithKey, glossary_id: str) -> Response:
    glossaries = asked.service.glossaries
    entries = glossaries.entries(glossaries.find(asked.owner, glossary_id))
    return Response(entries, media_type="text/tab-separated-values")


@routes.delete("/glossaries/{glossary_id}", status_code=204)
def delete_glossary(asked: WithKey, glossary_id: str) -> None:
    glossaries = asked.service.glossaries
    glossaries.delete(glossaries.find(asked.owner, glossary_id))


def _shown(stored: Stored) -> dict[str, Any]:
    return {**stored._asdict(), "ready": True}
