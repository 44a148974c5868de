"""Which format a file has. Its extension says so, in any letter case."""

import re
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
    "md markdown mdown mkd": Markdown,
    "srt": Subtitles,
    "vtt": WebVtt,
}
_EXTRACT = "Extract its text to PO or XLIFF, with a tool such as po4a or Okapi"
# Translated as lines, these would come back broken.
_UNREAD = {
    "doc docx odt rtf ppt pptx odp epub pages idml": (
        "Save it as HTML or plain text, or extract its text to XLIFF with a tool such as Okapi"
    ),
    "pdf": "Save its text as a .txt file",
    "csv tsv xls xlsx ods jsonl ndjson parquet": "Save the column to translate as a .txt file",
    "yaml yml toml ini json5 jsonc properties ftl resx resw rc ts php lang cfg conf": (
        "Convert it to JSON or PO, with a tool such as the Translate Toolkit"
    ),
    "strings stringsdict xcstrings plist": "Export its strings from Xcode as XLIFF",
    "rst adoc asciidoc tex mdx rmd qmd ipynb dita ditamap dbk svg": _EXTRACT,
    "org textile wiki xaml xsl xslt rss atom": _EXTRACT,
    "ass ssa sub sbv ttml dfxp scc": "Convert it to SRT or WebVTT",
    "mo": "Turn it into a PO file with msgunfmt",
    "tmx tbx sdlxliff mqxliff mxliff": "Export what is to be translated as XLIFF, named .xlf",
    "js jsx tsx vue svelte py css": "Extract its strings to PO or JSON",
    "jsp erb tmpl tpl twig j2 jinja hbs ejs liquid cshtml": "Extract its strings to PO",
}
_PROLOGUE = re.compile(r"<(?:\?xml|!doctype|\?php|[\w:.-]+\s[^<>]*xmlns)", re.IGNORECASE)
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


def check_holds_lines(file: TextFile, may_be_markup: bool) -> None:
    """Refuses XML and HTML under a name that says nothing. Lines of markup have no prologue."""
    start = next(file.blocks(), "").lstrip()
    root = None if may_be_markup else re.match(r"<([A-Za-z][\w:.-]*)[^<>]*>", start)
    if _PROLOGUE.match(start) or (root and f"</{root[1]}>" in start):
        raise InputError(
            f"{file.path} holds XML or HTML, which would break if it were taken for lines of text. "
            "Name it .html if it is a page, or else extract its text to XLIFF or PO. If each line "
            "is markup of its own, add --markup."
        )


def check_same_format(input: Path, output: Path) -> None:
    if not is_plain_text(output) and _BY_SUFFIX.get(TextFile(output).suffix) is not format_of(
        input
    ):
        raise InputError(
            f"The formats of {input.name} and {output} differ, and a document keeps its own. Give "
            f"the output the extension {TextFile(input).suffix}."
        )


def is_same_format(one: str, other: str) -> bool:
    """Of two files' names, such as "a.pot" and "b.PO"."""
    suffixes = (Path(name).suffix.lower() for name in (one, other))
    return len({_BY_SUFFIX.get(suffix, suffix) for suffix in suffixes}) == 1


def is_plain_text(path: Path) -> bool:
    """Whether lines may replace it. `--scores` writes TSV, and `--n-best` JSON Lines."""
    suffixes = {TextFile(name).suffix for name in (path, path.resolve())} - {".tsv", ".jsonl"}
    return not any(suffix in _BY_SUFFIX or suffix in _ADVICE for suffix in suffixes)


def known_suffixes() -> str:
    return ", ".join(_BY_SUFFIX)
