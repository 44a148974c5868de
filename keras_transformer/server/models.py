"""All that the front door knows of a model, wherever it runs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias

from keras_transformer.common.directions import Repertoire
from keras_transformer.common.errors import InputError
from keras_transformer.common.files import read_versioned
from keras_transformer.common.languages import Languages
from keras_transformer.common.messages import notify
from keras_transformer.translator import storage

SIGNATURE = "translate"
# Between them they reach the parts of the graph whose kernels are made only on first use.
_WARM_UP: list[dict[str, Any]] = [
    {"text": "A dog runs. TWO MEN SIT DOWN.\nRead <1>this</1> at %s."},
    {"text": "<p>The <b>dog</b> &amp; {0} cats.</p>", "glossary": "dog\tdog\n", "format": "html"},
]


class Row(NamedTuple):
    """The signature's inputs."""

    text: str
    source_lang: str = ""
    target_lang: str = ""
    glossary: str = ""
    format: str = "text"


class Answer(NamedTuple):
    """The signature's outputs."""

    text: str
    score: float
    status: str
    confidence: float


Call: TypeAlias = Callable[[list[Row]], list[Answer]]
Columns: TypeAlias = dict[str, list[Any]]  # A signature's inputs or outputs, with text in bytes.


@dataclass(frozen=True, eq=False)
class Model:
    """One version of an export. A request stays with the version that it was routed to.

    Attributes:
        call: Blocks, and may run in several threads at once.
        knows_its_languages: If not, they are the operator's word, and rows must leave them blank.
    """

    repertoire: Repertoire
    call: Call
    knows_its_languages: bool = True

    def asking_for(self, pair: Languages) -> Row:
        """A row without its text."""
        source, target = pair if self.knows_its_languages else (None, None)
        return Row("", source or "", target or "")

    def warm_up(self) -> list[Answer]:
        asking = self.asking_for(self.repertoire.pairs[0])
        return self.call([asking._replace(**row) for row in _WARM_UP])


class Source(Protocol):
    """Where the versions of one model come from."""

    @property
    def model(self) -> Model | None:
        """None until the first `refresh`."""

    @property
    def is_ready(self) -> bool: ...

    def refresh(self) -> None:
        """Blocks while it takes up a new version. An `InputError` ends the server."""


def languages_in(version: Path, assumed: Languages) -> tuple[Repertoire, bool]:
    """The export's own, or else the `assumed` ones; and whether they are its own."""
    if not (version / storage.MANIFEST).is_file():
        raise InputError(f"{version} is not a whole export: it has no {storage.MANIFEST}.")
    manifest = read_versioned(version / storage.MANIFEST, storage.EXPORT_FORMAT_VERSION)
    if manifest.get("kind") == storage.BARE_KIND:
        raise InputError(f"{version} is the export of a bare Transformer, not of a Translator.")
    if SIGNATURE not in manifest.get("signatures", ()):
        raise InputError(
            f"{version} lacks the signature {SIGNATURE!r}. Serve its run folder, or use "
            f"`export RUN --signature {SIGNATURE}`."
        )
    own = Repertoire.of(manifest.get("metadata") or {}, manifest.get("settings") or {})
    if own.pairs:
        if any(assumed):
            notify(f"--source-lang and --target-lang do not apply to {version}, which has its own.")
        return own, True
    if not all(assumed):
        raise InputError(
            f"{version} names no languages. Give them with --source-lang and --target-lang."
        )
    return Repertoire.of({"source_lang": assumed[0], "target_lang": assumed[1]}, {}), False


def by_rows(signature: Callable[[Columns], Columns]) -> Call:
    def call(rows: list[Row]) -> list[Answer]:
        outputs = signature({n: [getattr(row, n).encode() for row in rows] for n in Row._fields})
        columns = (outputs[name] for name in ("translation", "score", "status", "confidence"))
        return [
            Answer(text.decode(errors="replace"), score, status.decode(), confidence)
            for text, score, status, confidence in zip(*columns, strict=True)
        ]

    return call
