"""One pass over a document: what each entry needs, its translation, and the files that result."""

import dataclasses
from collections.abc import Callable, Iterator

from keras_transformer.documents.aligning import aligned
from keras_transformer.documents.keeping import Task, decide, is_ours
from keras_transformer.documents.record import digest
from keras_transformer.documents.report import Outcome
from keras_transformer.documents.rows import REASONS, Answer, Asking, Row
from keras_transformer.documents.sentences import translated
from keras_transformer.formats.document import Document, Entry, Key, Origin
from keras_transformer.formats.inline.message import Untranslatable

_REASONS = {
    "stale": "its source has changed since it was reviewed",
    "extra": "the source does not have it",
    "copied": "it is taken for no prose",
}


class Update:
    """Args:
    source: The input.
    existing: The output so far, if there is one that is to be kept. It may be the input itself.
    record: Where the entries of that came from.
    is_chosen: Whether an entry is to be translated, by its name and its format's opinion.
    retranslate: Whether the translations that a bilingual input holds are replaced.
    """

    def __init__(
        self,
        source: Document,
        existing: Document | None,
        record: list[tuple[Key, Origin]],
        is_chosen: Callable[[str, bool], bool],
        retranslate: bool,
    ) -> None:
        self._is_chosen, self._retranslate = is_chosen, retranslate
        self._lines = {entry.key: entry.line for entry in source.entries if source.has_keys}
        self._source = self.target = source.with_text(source.adapted())
        self._given: dict[Key, Entry] = {}
        self._extra: list[Task] = []
        if existing and not source.has_keys:
            self._tasks = aligned(self._source, existing, record)
        elif source.has_keys and (existing or source.is_bilingual):
            self._tasks = list(self._by_keys(existing or source, dict(record)))
        else:
            self._tasks = [Task(entry, entry) for entry in self._source.entries]
        self._done: dict[Entry, tuple[Outcome | None, Origin | None]] = {}

    def run(self, answer: Callable[[list[Row]], list[Answer]]) -> None:
        """Asks in rounds, since an answer that fails its check may call for another row."""
        answers: dict[Row, Answer] = {}
        pending = [task for task in self._tasks if not self._kept(task)]
        while pending:
            lacking = {task.entry: self._translate(task, Asking(answers)) for task in pending}
            pending = [task for task in pending if lacking[task.entry]]
            rows = list(dict.fromkeys(row for rows in lacking.values() for row in rows))
            answers.update(zip(rows, answer(rows), strict=True))

    def outcomes(self) -> list[Outcome]:
        done = (self._done[task.entry][0] for task in self._tasks)
        extra = (self._outcome(task, task.entry.text, "extra") for task in self._extra)
        return [outcome for outcome in (*done, *extra) if outcome]

    def record(self) -> list[tuple[Key, Origin]]:
        origins = [(task.entry.key, self._done[task.entry][1]) for task in self._tasks]
        origins += [(task.entry.key, task.origin) for task in self._extra]
        return [(key, origin) for key, origin in origins if origin]

    def _by_keys(self, existing: Document, origins: dict[Key, Origin]) -> Iterator[Task]:
        source, is_in_place = self._source, existing is self._source
        existing = existing.keyed_as(source)
        self.target = existing if is_in_place else existing.with_text(existing.merged(source))
        own, slots, theirs = (
            {e.key: e for e in d.entries} for d in (existing, self.target, source)
        )
        if (
            source.is_bilingual
        ):  # The merged file has the sources too, cut as its reviewer cut them.
            self._source, own = self.target, slots | own
            self._given = {} if is_in_place else {k: e for k, e in theirs.items() if e.text}
        for key, entry in (slots if source.is_bilingual else theirs).items():
            held, slot = own.get(key), slots.get(key)
            if held and slot:  # Merging may have given the text another shape.
                held = dataclasses.replace(held, text=slot.text)
            origin = (held and held.origin) or origins.get(key)
            is_gap = not held or not (held.is_approved or source.shown(held.text))
            if key in theirs:
                yield Task(entry, slot, None if is_gap else held, origin)
        self._extra = [
            Task(e, e, e, origins.get(key)) for key, e in slots.items() if key not in theirs
        ]

    def _kept(self, task: Task) -> bool:
        """Settles an entry that needs no translating, if this is one."""
        entry, existing, origin = task.entry, task.existing, task.origin
        decision = "translate" if self._retranslate else decide(task, self._source.is_bilingual)
        given = self._given.get(entry.key)
        if (
            given
            and (not existing or is_ours(existing, origin))
            and not is_ours(given, given.origin)
        ):
            # A person's translation in the input is better than ours.
            origin = self._put(task, given.text, "reviewed" if given.is_approved else "draft")
            self._done[entry] = (
                self._outcome(task, given.text, "kept"),
                origin._replace(state="reviewed"),
            )
            return True
        is_prose = self._is_chosen(self._source.name_of(entry), entry.is_prose)
        is_copy = existing and existing.text == entry.text and not self._source.is_bilingual
        if not is_prose and (decision == "translate" or is_copy):
            self._copy(task, "copied")
        elif decision == "translate" or not existing:
            return False
        elif origin and is_ours(existing, origin):
            self._put(task, existing.text, origin.state, origin.confidence, is_kept=True)
            reason = REASONS.get(origin.state, "")
            self._done[entry] = (
                self._outcome(task, existing.text, "kept", reason, origin.confidence),
                origin,
            )
        else:
            is_stale = decision == "stale"
            origin = self._put(
                task, existing.text, "stale" if is_stale else "reviewed", is_kept=not is_stale
            )
            self._done[entry] = (
                self._outcome(task, existing.text, "stale" if is_stale else "kept"),
                origin,
            )
        return True

    def _translate(self, task: Task, asking: Asking) -> list[Row]:
        """Returns the rows that it still needs."""
        try:
            if not task.slot:
                raise Untranslatable("the output has another kind of value in its place")
            messages = self._source.messages(task.entry)
            translations = [translated(message, asking) for message in messages]
            if asking.lacking:
                return asking.lacking
            texts = [m.written(*each) for m, each in zip(messages, translations, strict=True)]
            text = self._source.composed(task.entry, texts)
        except Untranslatable as reason:
            self._copy(task, "left", str(reason))
            return []
        if not asking.used and (text == task.entry.text or not text.strip()):
            self._copy(task, "wordless")
            return []
        state = "doubtful" if any(result.status == "doubtful" for result in asking.used) else "new"
        confidences = [each.confidence for each in asking.used if each.confidence is not None]
        confidence = round(min(confidences), 2) if confidences else None
        outcome = self._outcome(task, text, state, REASONS.get(state, ""), confidence)
        self._done[task.entry] = outcome, self._put(task, text, state, confidence)
        return []

    def _copy(self, task: Task, status: str, reason: str = "") -> None:
        """An entry without a translation is empty, or in the source's language if it must be."""
        text = "" if self._source.is_bilingual else task.entry.text
        if self._retranslate and task.existing:
            text, origin = task.existing.text, task.origin
        else:
            origin = self._put(task, text, "copied", is_kept=not (task.existing or text))
        outcome = None if status == "wordless" else self._outcome(task, text, status, reason)
        self._done[task.entry] = outcome, origin

    def _put(
        self,
        task: Task,
        text: str,
        state: str,
        confidence: float | None = None,
        is_kept: bool = False,
    ) -> Origin:
        """A bilingual file marks the state of each entry that is not simply kept."""
        origin = Origin(state, digest(task.entry.source), digest(text), confidence)
        if task.slot and (text != task.slot.text or (self.target.is_bilingual and not is_kept)):
            self.target.put(task.slot, text, origin)
        return origin

    def _outcome(
        self, task: Task, text: str, status: str, reason: str = "", confidence: float | None = None
    ) -> Outcome | None:
        """None for what nobody would look for, such as the markup between two paragraphs."""
        entry, document = task.entry, self._source
        if not entry.is_prose and (not document.has_keys or status == "extra"):
            return None
        line = entry.line if status == "extra" else self._lines.get(entry.key, entry.line)
        source = entry.source if document.has_keys else entry.text
        return Outcome(
            document.name_of(entry),
            line,
            "" if status == "extra" else document.shown(source),
            document.shown(text),
            confidence,
            status,
            reason or _REASONS.get(status, ""),
        )
