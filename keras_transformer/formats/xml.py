"""What TMX and XLIFF share."""

import re

from keras_transformer.common.messages import listing

XML_ENCODING = rb"""\A\s*<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)"""
# These hold the formatting codes of the original document, not its text.
CODES = {"bpt", "ept", "it", "ph", "ut"}
MAX_ENTITY_CHARACTERS = 1_000


def fault_of_entity(name: str, value: str | None, is_parameter: bool = False) -> str | None:
    entity = f"the entity {listing([name])}"
    if value is None:
        return f"{entity} is external, and external entities are never fetched"
    if is_parameter or re.search(r"&(?!#|(amp|lt|gt|quot|apos);)", value):
        return f"{entity} may expand to other entities, which is past the limit"
    if len(value) > MAX_ENTITY_CHARACTERS:
        return f"{entity} is past the limit of {MAX_ENTITY_CHARACTERS:,} characters"
    return None
