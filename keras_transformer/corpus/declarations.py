"""What a file says of itself: its encoding, and its XML entities."""

import re

from keras_transformer.common.charsets import NAME_IT, codec_name
from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import listing
from keras_transformer.common.text_files import TextFile

XML_ENCODING = rb"""\s*<\?xml[^>]*encoding\s*=\s*["'](?!(?i:utf))([\w.-]+)"""
PO_ENCODING = rb'(?s).*?"Content-Type:[^"]*charset=(?!(?i:utf|charset|ascii))([\w.-]+)'

MAX_ENTITY_CHARACTERS = 1_000
MAX_WHOLE_CHARACTERS = 50_000_000  # Of a file whose format cannot be streamed.


def as_declared(file: TextFile, declaration: bytes) -> TextFile:
    declared = re.match(declaration, next(file.byte_blocks(), b""))
    if not declared or file.encoding or file.is_unicode():
        return file
    try:
        return TextFile(file.path, codec_name(declared[1].decode()))
    except InputError as error:
        raise InputError(f"{file.path}: {error}") from None


def whole_text(file: TextFile) -> str:
    return file.text(MAX_WHOLE_CHARACTERS, NAME_IT)


def fault_of_entity(name: str, value: str | None, is_parameter: bool = False) -> str | None:
    entity = f"the entity {listing([name])}"
    if value is None:
        return f"{entity} is external, and external entities are never fetched"
    if is_parameter or re.search(r"&(?!#|(amp|lt|gt|quot|apos);)", value):
        return f"{entity} may expand to other entities, which is past the limit"
    if len(value) > MAX_ENTITY_CHARACTERS:
        return f"{entity} is past the limit of {MAX_ENTITY_CHARACTERS:,} characters"
    return None
