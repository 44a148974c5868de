"""Pairs each entry of a source with what the output holds for it, and with its place there."""

import contextlib
import dataclasses
from typing import NamedTuple

from keras_transformer.common.errors import InputError
from keras_transformer.documents.aligning import aligned
from keras_transformer.documents.keeping import Task, is_ours
from keras_transformer.documents.reordering import reordered
from keras_transformer.formats.document import Document, Key, Origin


class Pairing(NamedTuple):
    """Attributes:
    source: The document that the tasks' entries are of.
    target: The one that their slots are of, which is to be written.
    extra: For what only the output has.
    """

    source: Document
    target: Document
    tasks: list[Task]
    extra: list[Task]


def paired(
    source: Document, output: Document | None, record: list[tuple[Key, Origin]], retranslate: bool
) -> Pairing:
    if source.has_keys and (output or source.is_bilingual):
        return _by_keys(source, output or source, dict(record))
    if output and not retranslate:
        return Pairing(source, source, aligned(source, output, record), [])
    tasks = [Task(entry, entry) for entry in source.entries]
    with contextlib.suppress(InputError):
        # The source's shape is taken. A paragraph's old text serves where no new one can be had.
        for number, task in enumerate(aligned(source, output, record) if output else []):
            if task.entry.is_prose and task.existing and not task.existing.is_approved:
                tasks[number] = task
    return Pairing(source, source, tasks, [])


def _by_keys(source: Document, output: Document, origins: dict[Key, Origin]) -> Pairing:
    target, is_in_place = output, output is source
    if not is_in_place:
        ours = {entry.key for entry in output.entries if is_ours(entry, origins.get(entry.key))}
        output, origins = reordered(output.keyed_as(source, ours), source, origins)
        target = output.with_text(output.merged(source))
    own, slots, theirs = (
        {entry.key: entry for entry in d.entries} for d in (output, target, source)
    )
    tasks = []
    for key, entry in theirs.items():
        held, slot, given = own.get(key), slots.get(key), None
        if source.is_bilingual:
            if not slot:
                continue
            # The merged file has the sources too, cut as its reviewer cut them.
            given = entry if entry.text and not is_in_place else None
            entry, held = slot, held or slot
        if held and slot and held.text != slot.text:  # Merging gave the text another shape.
            held = dataclasses.replace(held, text=slot.text)
        origin = (held and held.origin) or origins.get(key)
        is_gap = not held or not (held.is_approved or source.shown(held.text))
        tasks.append(Task(entry, slot, None if is_gap else held, origin, given))
    extra = [Task(e, e, e, origins.get(key)) for key, e in slots.items() if key not in theirs]
    return Pairing(target if source.is_bilingual else source, target, tasks, extra)
