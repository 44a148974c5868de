"""Finds each paragraph's translation in a file without keys, by the record of the last run.

The record is the common ancestor of the source, which its author has changed since, and of the
output, which a reviewer has. Where the two changes clash, nothing is written.
"""

import bisect
import dataclasses
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from keras_transformer.common.errors import InputError
from keras_transformer.documents.keeping import Task, is_ours
from keras_transformer.documents.record import digest
from keras_transformer.formats.document import Document, Entry, Key, Origin, Paragraphs

_NEARBY = 20  # Paragraphs, among which the successor of a changed one is looked for.


class _Edit(NamedTuple):
    """What a reviewer has made of some of the record's entries."""

    recorded: range
    existing: Entry

    @property
    def is_one_paragraph(self) -> bool:
        return self.existing.key != Paragraphs.BETWEEN and not self.existing.is_approved


def aligned(source: Document, output: Document, record: list[tuple[Key, Origin]]) -> list[Task]:
    try:
        if not record:
            raise _clash(output, "there is no record of which paragraph translates which")
        return _by_record(source, output, record)
    except InputError:
        # A reviewer who has given the output the source's new shape has settled the clash.
        is_same_shape = [e.key for e in source.entries] == [e.key for e in output.entries]
        if not is_same_shape or len(output.entries) == len(record):
            raise
    by_text = {origin.text: origin for key, origin in record if key != Paragraphs.BETWEEN}
    pairs = zip(source.entries, output.entries, strict=True)
    return [Task(entry, entry, own, by_text.get(digest(own.text))) for entry, own in pairs]


def _by_record(source: Document, output: Document, record: list[tuple[Key, Origin]]) -> list[Task]:
    tasks = [Task(entry, entry) for entry in source.entries]
    edits = list(_edits(output, record))
    sources = [(entry.key, digest(entry.source)) for entry in source.entries]
    recorded = [(key, origin.source) for key, origin in record]
    successors = dict(_matches(recorded, sources))
    unchanged = set(successors)
    _add_changed_paragraphs(successors, edits, record, source, sources)
    for edit in edits:
        first, origin = edit.recorded[0], record[edit.recorded[0]][1]
        places = [successors.get(number) for number in edit.recorded]
        start = successors.get(first, -1)
        is_intact = unchanged.issuperset(edit.recorded) and places == [
            *range(start, start + len(places))
        ]
        if is_intact or (edit.is_one_paragraph and start >= 0):
            for offset, number in enumerate(edit.recorded):
                task = tasks[start + offset]
                task.existing = (
                    dataclasses.replace(edit.existing, text="") if offset else edit.existing
                )
                task.origin = record[number][1]
        elif not is_ours(edit.existing, origin) and (edit.existing.text or any(places)):
            raise _clash(
                output,
                f"{_place_of(edit.existing)} was edited, and the source has changed there too",
            )
    return tasks


def _edits(output: Document, record: list[tuple[Key, Origin]]) -> Iterator[_Edit]:
    """One for each of the record's entries, or for a stretch whose paragraphs are not the same."""
    entries = output.entries
    # An editor may add a last line break.
    last = entries[-1].text
    if digest(last.removesuffix("\n")) == record[-1][1].text:
        entries = [*entries[:-1], dataclasses.replace(entries[-1], text=last.removesuffix("\n"))]
    written = [(key, origin.text) for key, origin in record]
    found = [(entry.key, digest(entry.text)) for entry in entries]
    stretches: list[tuple[range, range]] = []
    for old, new in _stretches(_matches(written, found), len(written), len(found)):
        if [record[number][0] for number in old] == [entries[number].key for number in new]:
            stretches += [(range(a, a + 1), range(b, b + 1)) for a, b in zip(old, new, strict=True)]
        elif stretches and (not old or not stretches[-1][0]):  # An insertion goes with a neighbour.
            before, before_new = stretches.pop()
            stretches.append((range(before.start, old.stop), range(before_new.start, new.stop)))
        else:
            stretches.append((old, new))
    for old, new in stretches:
        own = entries[min(new.start, len(entries) - 1)]
        if len(old) != 1 or len(new) != 1 or own.key != record[old[0]][0]:
            text = "".join(entries[number].text for number in new)
            own = dataclasses.replace(own, text=text, is_approved=True)
        yield _Edit(old, own)


def _add_changed_paragraphs(
    successors: dict[int, int],
    edits: list[_Edit],
    record: list[tuple[Key, Origin]],
    source: Document,
    sources: list[tuple[Key, str]],
) -> None:
    """Finds where paragraphs have moved to, and what reviewed ones have been rewritten into."""
    stretches = list(_stretches(sorted(successors.items()), len(record), len(sources)))
    taken = set(successors.values())
    moved = {sources[place]: place for place in range(len(sources)) if place not in taken}
    paragraphs = {e.recorded[0]: e.existing for e in edits if e.is_one_paragraph}
    for number in sorted(paragraphs.keys() - successors.keys()):
        if (place := moved.pop((record[number][0], record[number][1].source), None)) is not None:
            successors[number] = place
            taken.add(place)
    for old, new in stretches:
        numbers = [n for n in old if n in paragraphs and n not in successors]
        free = [p for p in new if p not in taken and sources[p][0] != Paragraphs.BETWEEN]
        if [record[number][0] for number in numbers] == [sources[place][0] for place in free]:
            successors.update(zip(numbers, free, strict=True))
            continue
        reviewed = [n for n in numbers if not is_ours(paragraphs[n], record[n][1])]
        for done, number in enumerate(reviewed, 1):
            own, spare = paragraphs[number], len(free) - (len(reviewed) - done)
            places = [p for p in free[: max(0, min(spare, _NEARBY))] if sources[p][0] == own.key]
            if places:
                lengths = [abs(len(source.entries[p].text) - len(own.text)) for p in places]
                successors[number] = places[lengths.index(min(lengths))]
                del free[: free.index(successors[number]) + 1]


def _stretches(matches: list[tuple[int, int]], *lengths: int) -> Iterator[tuple[range, range]]:
    """Each match, and what lies between two."""
    done_a = done_b = 0
    for a, b in [*matches, lengths]:
        if (a, b) != (done_a, done_b):
            yield range(done_a, a), range(done_b, b)
        if (a, b) != lengths:
            yield range(a, a + 1), range(b, b + 1)
        done_a, done_b = a + 1, b + 1


def _matches(a: Sequence[Hashable], b: Sequence[Hashable]) -> list[tuple[int, int]]:
    """A patience diff: items that stand once on each side anchor the rest. difflib is quadratic."""
    matches, pending = [], [(0, len(a), 0, len(b))]
    while pending:
        a_start, a_end, b_start, b_end = pending.pop()
        while a_start < a_end and b_start < b_end and a[a_start] == b[b_start]:
            matches.append((a_start, b_start))
            a_start, b_start = a_start + 1, b_start + 1
        while a_start < a_end and b_start < b_end and a[a_end - 1] == b[b_end - 1]:
            a_end, b_end = a_end - 1, b_end - 1
            matches.append((a_end, b_end))
        in_a, in_b = _unique(a, a_start, a_end), _unique(b, b_start, b_end)
        anchors = _longest_rising([(in_a[item], in_b[item]) for item in in_a if item in in_b])
        for at_a, at_b in [*anchors, (a_end, b_end)] if anchors else []:
            pending.append((a_start, at_a, b_start, at_b))
            a_start, b_start = at_a + 1, at_b + 1
        matches += anchors
    return sorted(matches)


def _unique(items: Sequence[Hashable], start: int, end: int) -> dict[Hashable, int]:
    counts = Counter(items[start:end])
    return {items[place]: place for place in range(start, end) if counts[items[place]] == 1}


def _longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most pairs, in their order, whose second numbers rise."""
    ends: list[tuple[int, int]] = []
    before = {}
    for pair in pairs:
        length = bisect.bisect_left(ends, pair[1], key=lambda end: end[1])
        before[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    chain = ends[-1:]
    while chain and (previous := before[chain[-1]]):
        chain.append(previous)
    return chain[::-1]


def _place_of(entry: Entry) -> str:
    last = entry.line + entry.text.rstrip().count("\n")
    return f"line {last}" if last == entry.line else f"something in lines {entry.line} to {last}"


def _clash(output: Document, problem: str) -> InputError:
    return InputError(
        f"{output.path} holds text that would be lost: {problem}. Give it the same paragraphs or "
        "cues as the source, write to another file, or add --retranslate to replace it."
    )
