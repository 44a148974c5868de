"""Which format a file has. Its extension says so, in any letter case."""

from pathlib import Path

from keras_transformer.common.errors import InputError
from keras_transformer.common.text_files import TextFile
from keras_transformer.formats.android import AndroidStrings
from keras_transformer.formats.document import Document
from keras_transformer.formats.html_page import HtmlPage
from keras_transformer.formats.json_strings import Arb, JsonStrings
from keras_transformer.formats.markdown import Markdown
from keras_transformer.formats.po import Po
from keras_transformer.formats.subtitles import Subtitles, WebVtt
from keras_transformer.formats.xliff_document import XliffDocument

_FORMATS: dict[str, type[Document]] = {
    "po pot": Po,
    "xlf xliff": XliffDocument,
    "json": JsonStrings,
    "arb": Arb,
    "xml": AndroidStrings,
    "html htm xhtml": HtmlPage,
    "md markdown": Markdown,
    "srt": Subtitles,
    "vtt": WebVtt,
}
# Translated as lines, these would come back broken.
_UNREAD = {
    "doc docx odt rtf ppt pptx odp epub pages idml": (
        "Save it as HTML or plain text, or extract its text to XLIFF with a tool such as Okapi"
    ),
    "pdf": "Save its text as a .txt file",
    "csv tsv xls xlsx ods jsonl ndjson parquet": "Save the column to translate as a .txt file",
    "yaml yml toml ini json5 jsonc properties ftl resx resw rc ts php": (
        "Convert it to JSON or PO, with a tool such as the Translate Toolkit"
    ),
    "strings stringsdict xcstrings plist": "Export its strings from Xcode as XLIFF",
    "rst adoc asciidoc tex mdx rmd qmd ipynb dita ditamap dbk svg": (
        "Extract its text to PO or XLIFF, with a tool such as po4a or Okapi"
    ),
    "ass ssa sub sbv ttml dfxp scc": "Convert it to SRT or WebVTT",
    "mo": "Turn it into a PO file with msgunfmt",
    "tmx tbx sdlxliff mqxliff mxliff": "Export what is to be translated as XLIFF, named .xlf",
    "js jsx tsx vue py css": "Extract its strings to PO or JSON",
}
_BY_SUFFIX = {f".{name}": kind for names, kind in _FORMATS.items() for name in names.split()}
_ADVICE = {f".{name}": advice for names, advice in _UNREAD.items() for name in names.split()}


def format_of(path: Path) -> type[Document] | None:
    """None for plain text.

    Raises:
        InputError: It is of a structured kind that we do not read.
    """
    suffix = TextFile(path).suffix
    if suffix in _ADVICE:
        raise InputError(
            f"{path} cannot be translated: {suffix} files are not read, and would break if they "
            f"were taken for lines of text. {_ADVICE[suffix]}."
        )
    return _BY_SUFFIX.get(suffix)


def is_plain_text(path: Path) -> bool:
    """Whether lines may replace it. `--scores` writes TSV, and `--n-best` JSON Lines."""
    suffixes = {TextFile(name).suffix for name in (path, path.resolve())} - {".tsv", ".jsonl"}
    return not any(suffix in _BY_SUFFIX or suffix in _ADVICE for suffix in suffixes)


def may_hold(path: Path, kind: type[Document]) -> bool:
    """Whether its name is not that of another format."""
    return is_plain_text(path) or _BY_SUFFIX.get(TextFile(path).suffix) is kind


def known_suffixes() -> str:
    return ", ".join(_BY_SUFFIX)
