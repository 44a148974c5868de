"""One pass over a document: what each entry needs, its translation, and the files that result."""

from collections.abc import Callable

from keras_transformer.documents.keeping import Task, decide, is_ours
from keras_transformer.documents.pairing import paired
from keras_transformer.documents.record import digest
from keras_transformer.documents.report import SAME_AS_SOURCE, Outcome
from keras_transformer.documents.rows import REASONS, Answer, Asking, Row
from keras_transformer.documents.sentences import translated
from keras_transformer.formats.document import Document, Entry, Key, Origin
from keras_transformer.formats.inline.message import Untranslatable, has_words

_REASONS = {
    "stale": "its source has changed since it was reviewed",
    "extra": "the source does not have it",
    "copied": "it is taken for no prose, or its key was not chosen",
}
_NOT_CHOSEN = "its source has changed, but its key was not chosen"
_BLOCKED = "the output has a person's value of another kind in its place. Move or delete that"


class Update:
    """Args:
    source: The input.
    existing: The output so far, if there is one that is to be kept. It may be the input itself.
    record: Where the entries of that came from.
    is_chosen: Whether an entry is to be translated, by its name and its format's opinion.
    retranslate: Whether the chosen entries are translated whatever the output holds for them.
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
        pairing = paired(source.with_text(source.adapted()), existing, record, retranslate)
        self._source, self.target, self._tasks, self._extra = pairing
        self._done: dict[Entry, tuple[Outcome | None, Origin | None]] = {}

    def run(self, answer: Callable[[list[Row]], list[Answer]]) -> None:
        """Asks in rounds, since an answer that fails its check may call for another row."""
        answers: dict[Row, Answer] = {}
        pending = [task for task in self._tasks if not self._settled(task)]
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

    def _settled(self, task: Task) -> bool:
        """Settles an entry that needs no translating, if this is one."""
        entry, existing, origin, given = task.entry, task.existing, task.origin, task.given
        is_chosen = self._is_chosen(self._source.name_of(entry), entry.is_prose)
        if is_chosen and self._retranslate:
            return False
        if (
            given
            and not is_ours(given, given.origin)
            and (not existing or is_ours(existing, origin))
        ):
            # A person's translation in the input is better than ours.
            origin = self._put(task, given.text, "reviewed" if given.is_approved else "draft")
            self._settle(task, origin._replace(state="reviewed"), given.text, "kept")
            return True
        decision = decide(task, self._source.is_bilingual)
        if is_chosen and (decision == "translate" or entry.is_partial):
            return False
        is_copy = existing and existing.text == entry.text and not self._source.is_bilingual
        if not existing or (not is_chosen and is_copy):
            self._copy(task, "copied")
        elif decision != "translate":
            self._keep(task, existing, decision == "stale")
        elif entry.is_prose and origin and origin.state != "copied":
            # It keeps its old origin, so that a run which chooses it finds it stale.
            self._settle(task, origin, existing.text, "stale", _NOT_CHOSEN)
        else:
            self._copy(task, "copied")
        return True

    def _keep(self, task: Task, existing: Entry, is_stale: bool) -> None:
        text, origin = existing.text, task.origin
        if origin and is_ours(existing, origin):
            self._put(task, text, origin.state, is_kept=True)
            self._settle(task, origin, text, "kept", REASONS.get(origin.state, ""))
            return
        is_unknown_copy = not origin and text == task.entry.source and not existing.is_approved
        origin = self._put(task, text, "stale" if is_stale else "reviewed", is_kept=not is_stale)
        reason = SAME_AS_SOURCE if is_unknown_copy and has_words(text) and not is_stale else ""
        self._settle(task, origin, text, "stale" if is_stale else "kept", reason)

    def _translate(self, task: Task, asking: Asking) -> list[Row]:
        """Returns the rows that it still needs."""
        try:
            if not task.slot:
                raise Untranslatable(_BLOCKED)
            messages = self._source.messages(task.entry)
            translations = [translated(message, asking) for message in messages]
            if asking.lacking:
                return asking.lacking
            texts = [m.written(*each) for m, each in zip(messages, translations, strict=True)]
            text = self._source.composed(task.entry, texts)
        except Untranslatable as reason:
            self._leave(task, str(reason))
            return []
        is_same = text == task.entry.text and not self._source.is_bilingual
        if not asking.used and (is_same or not text.strip()):
            self._done[task.entry] = None, self._put_source(task)
            return []
        state = "doubtful" if any(result.status == "doubtful" for result in asking.used) else "new"
        confidences = [each.confidence for each in asking.used if each.confidence is not None]
        confidence = round(min(confidences), 2) if confidences else None
        if task.entry.is_partial:  # Some of its forms are a person's.
            origin = self._put(task, text, "draft")._replace(state="reviewed")
        else:
            origin = self._put(task, text, state, confidence)
        self._settle(task, origin, text, state, REASONS.get(state, ""))
        return []

    def _leave(self, task: Task, reason: str) -> None:
        """A text that is still of use stays, even if a new one was asked for."""
        decision = decide(task, self._source.is_bilingual)
        if not task.existing or decision == "translate":
            self._copy(task, "left", reason)
            return
        self._keep(task, task.existing, decision == "stale")
        self._settle(task, self._done[task.entry][1], task.existing.text, "left", reason)

    def _copy(self, task: Task, status: str, reason: str = "") -> None:
        text = "" if self._source.is_bilingual else task.entry.text
        self._settle(task, self._put_source(task), text, status, reason)

    def _put_source(self, task: Task) -> Origin:
        """An entry without a translation is empty, or in the source's language if it must be."""
        text = "" if self._source.is_bilingual else task.entry.text
        return self._put(task, text, "copied", is_kept=not (task.existing or text))

    def _settle(
        self, task: Task, origin: Origin | None, text: str, status: str, reason: str = ""
    ) -> None:
        confidence = origin.confidence if origin else None
        self._done[task.entry] = self._outcome(task, text, status, reason, confidence), origin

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
