"""The one rule, for all formats, on what is translated, what is kept and what is stale."""

from dataclasses import dataclass
from typing import Literal

from keras_transformer.documents.record import digest
from keras_transformer.formats.document import Entry, Origin

OURS = ("new", "doubtful", "copied")


@dataclass(slots=True)
class Task:
    """Attributes:
    entry: What is to be translated.
    slot: The entry that takes the translation. None if the output has no place for one.
    existing: What the output holds for it so far.
    origin: Where that came from, if it was recorded.
    given: A translation that the input holds.
    """

    entry: Entry
    slot: Entry | None
    existing: Entry | None = None
    origin: Origin | None = None
    given: Entry | None = None


def is_ours(existing: Entry, origin: Origin | None) -> bool:
    """Whether the text can be shown to be our own output, which nobody has touched or accepted."""
    if not origin or existing.is_approved:
        return False
    return origin.state in OURS and origin.text == digest(existing.text)


def decide(task: Task, is_bilingual: bool) -> Literal["translate", "keep", "stale"]:
    entry, existing, origin = task.entry, task.existing, task.origin
    if existing is None:
        return "translate"
    has_changed = origin is not None and origin.source != digest(entry.source)
    has_changed |= is_bilingual and existing.source != entry.source
    if origin and is_ours(existing, origin):
        return "translate" if has_changed or origin.state == "copied" else "keep"
    if origin and origin.state == "stale":
        # It stays stale until a person changes or accepts it, with today's source before them.
        is_answered = existing.is_approved or origin.text != digest(existing.text)
        return "keep" if is_answered and not has_changed else "stale"
    return "stale" if has_changed or existing.is_stale else "keep"
