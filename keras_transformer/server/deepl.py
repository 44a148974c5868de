"""DeepL's API, version 2: texts, languages and usage."""

import asyncio
import re
from typing import Any, Literal

from fastapi import APIRouter
from pydantic import Field

from keras_transformer.common.languages import language_code
from keras_transformer.server.errors import Refusal
from keras_transformer.server.requests import Asked, Fields, Language, WithKey
from keras_transformer.server.routing import name_of
from keras_transformer.server.tags import Tags, prose_of
from keras_transformer.server.translating import Wish

routes = APIRouter(prefix="/v2", tags=["DeepL"])

# Each would change the translation, and no model here can honour it.
_LACKING = ("context", "custom_instructions", "style_id", "translation_memory_id", "glossary_ids")
# As targets, DeepL's clients refuse these without a region.
_VARIANTS = {"en": ["en-GB", "en-US"], "pt": ["pt-BR", "pt-PT"]}
_NO_LIMIT = 10**12  # As DeepL says it.
_SENTENCE_END = re.compile(r"""[.!?…]["'”’)]*\s+\S|[。！？]\s*\w""")


class Direction(Fields):
    """What texts and documents have in common."""

    source_lang: Language | None = Field(None, examples=["EN"])
    target_lang: Language
    glossary_id: str | None = None
    formality: Literal["default", "prefer_more", "prefer_less", "more", "less"] = "default"

    async def wish(self, asked: Asked) -> Wish:
        if self.formality in ("more", "less"):
            raise Refusal(
                "'formality' is not supported for given 'target_lang'. "
                f"With prefer_{self.formality}, the text is translated without it."
            )
        if lacking := [name for name in _LACKING if asked.values.get(name)]:
            raise Refusal(f"'{lacking[0]}' is not supported by this server.")
        if not self.glossary_id:
            return Wish(self.source_lang, self.target_lang)
        if not self.source_lang:
            raise Refusal("A glossary needs 'source_lang'.")
        glossaries = asked.service.glossaries
        stored = await asyncio.to_thread(glossaries.find, asked.owner, self.glossary_id)
        languages = language_code(self.source_lang), language_code(self.target_lang)
        if languages != (stored.source_lang, stored.target_lang):
            raise Refusal(f"The glossary is from {stored.source_lang} into {stored.target_lang}.")
        terms = await asyncio.to_thread(glossaries.terms, stored)
        return Wish(self.source_lang, self.target_lang, terms)


class _Translate(Direction):
    text: list[str] = Field(min_length=1)
    split_sentences: Literal["0", "1", "off", "on", "nonewlines", 0, 1] = "1"
    tag_handling: Literal["xml", "html"] | None = None
    outline_detection: bool = True
    ignore_tags: list[str] = Field([])
    splitting_tags: list[str] = Field([])
    non_splitting_tags: list[str] = Field([])
    model_type: Literal["latency_optimized", "prefer_quality_optimized"] | None = None

    def tags(self) -> Tags | None:
        if not self.tag_handling:
            return None
        ignored, splitting, non_splitting = (
            frozenset(name.strip().lower() for name in ",".join(names).split(",")) - {""}
            for names in (self.ignore_tags, self.splitting_tags, self.non_splitting_tags)
        )
        finds_outline = self.tag_handling == "xml" and self.outline_detection
        return Tags(ignored, splitting, non_splitting, finds_outline)

    def check_splitting(self) -> None:
        """The models always split, so a demand not to can be met only by a single sentence."""
        prose = map(prose_of, self.text) if self.tag_handling else self.text
        if self.split_sentences in (0, "0", "off") and any(map(_SENTENCE_END.search, prose)):
            raise Refusal("'split_sentences' of 0 is supported only for texts of one sentence.")


class _Languages(Fields):
    type: Literal["source", "target"] = "source"


@routes.post("/translate", openapi_extra=_Translate.described())
async def translate(asked: WithKey) -> dict[str, Any]:
    fields = asked.fields(_Translate)
    fields.check_splitting()
    by_line = fields.split_sentences in (1, "1", "on")
    wish = (await fields.wish(asked))._replace(tags=fields.tags(), by_line=by_line)
    results = await asked.while_waiting(asked.service.translating().request(fields.text, wish))
    asked.service.keys.count(asked.owner, sum(map(len, fields.text)))
    used = {"model_type_used": "latency_optimized"} if fields.model_type else {}
    translations = [
        {
            "text": result.text,
            "detected_source_language": (language_code(result.source.language) or "").upper(),
            "billed_characters": len(text),
            "status": result.status,
            "confidence": result.confidence,
            **used,
        }
        for text, result in zip(fields.text, results, strict=True)
    ]
    return {"translations": translations}


@routes.get("/languages")
@routes.post("/languages", openapi_extra=_Languages.described(), name="languages_by_post")
async def languages(asked: WithKey) -> list[dict[str, Any]]:
    """Those of the sources, or with `type=target` those of the targets."""
    router = asked.service.router
    if asked.fields(_Languages).type == "source":
        codes = sorted({language_code(tag) or tag for tag in router.sources})
        return [{"language": code.upper(), "name": name_of(code)} for code in codes]
    tags = sorted({variant for tag in router.targets for variant in _VARIANTS.get(tag, [tag])})
    return [
        {"language": tag.upper(), "name": name_of(tag), "supports_formality": False} for tag in tags
    ]


@routes.get("/usage")
@routes.post("/usage", name="usage_by_post")
async def usage(asked: WithKey) -> dict[str, int]:
    """The characters that this key has had translated since the server started."""
    return {"character_count": asked.service.keys.usage[asked.owner], "character_limit": _NO_LIMIT}
