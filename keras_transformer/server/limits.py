"""How much one client, or all together, may ask of the server. docs/serve.md lists them."""

_MEBIBYTE = 2**20

BODY_BYTES = _MEBIBYTE
FILE_BYTES = 5 * _MEBIBYTE
BODY_SECONDS = 60
OPEN_BODY_BYTES = 128 * _MEBIBYTE  # Of all requests that are under way.

TEXTS = 1_000
LINES = 2_000
CHARACTERS = 100_000
UNCUT_CHARACTERS = 10_000  # Of a stretch that has no place to cut it.

TERMS = 10_000
GLOSSARIES = 1_000  # Of one key.
GLOSSARY_FILE_BYTES = 1024 * _MEBIBYTE

DOCUMENT_CHARACTERS = 1_000_000
UNFINISHED_DOCUMENTS = 16
STORED_DOCUMENTS = 200
