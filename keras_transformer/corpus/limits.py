"""Limits on what is read. They lie far above real use, and docs/data.md states them."""

MAX_LINE_CHARACTERS = 1_000_000
MAX_NESTING = 64
MAX_ENTITY_CHARACTERS = 1_000
MAX_UNIT_SEGMENTS = 1_000
MAX_YAML_CHARACTERS = 1_000_000
MAX_YAML_VALUES = 100_000
