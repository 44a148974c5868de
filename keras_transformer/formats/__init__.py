"""A module for each format, which alone knows its syntax. None is public."""

__all__ = [
    "document",
    "gettext_files",
    "json_strings",
    "jsonl",
    "lines",
    "po",
    "subtitles",
    "table",
    "tmx",
    "xliff",
    "xliff_targets",
    "xml",
]
