"""Keeps a long job's answers beside its output as they come, so that the job can go on later."""

import contextlib
import json
import math
import sqlite3
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Self

from keras_transformer.common.errors import InputError
from keras_transformer.documents.record import digest
from keras_transformer.documents.rows import Answer, Translate

_LAYOUT = 1  # A journal of another layout is begun again.
_SECONDS_A_BATCH = 35  # What a kill can cost. A batch may take longer than the one before it.
_FIRST_CHARACTERS, _MOST_ROWS = 1000, 1000  # Of a batch.


class Journal:
    """A translator that remembers. Its file is removed when the `with` block ends without error.

    Args:
        setup: Whatever besides the model decides the answers, such as the glossary. Its `repr`
            is compared.
    """

    def __init__(self, output: Path, translate: Translate, setup: object) -> None:
        output = output.resolve()
        self._path = output.with_name(f".{output.name}.unfinished")
        self._translate, self._setup = translate, digest(repr((_LAYOUT, setup)))
        self._database: sqlite3.Connection | None = None
        self._has_answers = False
        self._characters = _FIRST_CHARACTERS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None or (self._database and not self._has_answers):
            self.discard()
        elif self._database:
            self._database.close()

    def discard(self) -> None:
        if self._database:
            self._database.close()
            self._database = None
        for path in (self._path, Path(f"{self._path}-journal")):
            path.unlink(missing_ok=True)

    def results(
        self, texts: list[str], is_markup: bool, on_progress: Callable[[int], None] = lambda _: None
    ) -> list[Answer]:
        """`on_progress` is told how many more of the distinct texts are done."""
        with self._plain_errors():
            database = self._database or self._opened()
            known: dict[str, Answer] = {}
            for text in set(texts):
                query = "SELECT answer FROM answers WHERE row = ?"
                for (answer,) in database.execute(query, [json.dumps([text, is_markup])]):
                    known[text] = Answer(*json.loads(answer))
            on_progress(len(known))
            # Rows of like length waste the least padding, and keep the batches' times alike.
            unknown = sorted((text for text in dict.fromkeys(texts) if text not in known), key=len)
            for batch in self._batches(unknown):
                answers = dict(zip(batch, self._answers(batch, is_markup), strict=True))
                rows = [(json.dumps([t, is_markup]), json.dumps(a)) for t, a in answers.items()]
                with database:
                    database.executemany("INSERT INTO answers VALUES (?, ?)", rows)
                self._has_answers = True
                known |= answers
                on_progress(len(batch))
        return [known[text] for text in texts]

    def _answers(self, texts: list[str], is_markup: bool) -> list[Answer]:
        results = self._translate(texts, is_markup)
        return [Answer(r.text, r.score, r.status, r.confidence) for r in results]

    def _batches(self, texts: list[str]) -> Iterator[list[str]]:
        """Each is sized by the time that the caller took over the one before."""
        start = 0
        while start < len(texts):
            end, characters = start, 0
            while end < min(len(texts), start + _MOST_ROWS) and characters < self._characters:
                end, characters = end + 1, characters + len(texts[end]) + 1
            began = time.monotonic()
            yield texts[start:end]
            pace = characters / max(time.monotonic() - began, 1e-3)
            if characters >= self._characters:
                self._characters = math.ceil(min(4 * characters, pace * _SECONDS_A_BATCH))
            start = end

    def _opened(self) -> sqlite3.Connection:
        try:
            database = self._connected()
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname not in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
                raise
            self.discard()
            database = self._connected()
        setups = database.execute("SELECT setup FROM job").fetchall()
        self._has_answers = setups == [(self._setup,)]
        if not (self._has_answers and self._is_of_this_model(database)):
            self._has_answers = False
            with database:
                database.execute("DELETE FROM answers")
                database.execute("DELETE FROM job")
                database.execute("INSERT INTO job VALUES (?)", [self._setup])
        return database

    def _connected(self) -> sqlite3.Connection:
        database = sqlite3.connect(self._path, timeout=0)
        database.executescript(
            "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE;"
            "CREATE TABLE IF NOT EXISTS job (setup TEXT);"
            "CREATE TABLE IF NOT EXISTS answers (row TEXT PRIMARY KEY, answer TEXT); COMMIT;"
        )
        self._database = database
        return database

    def _is_of_this_model(self, database: sqlite3.Connection) -> bool:
        """A model has no name that could not be reused, so it is asked one of the rows again."""
        for row, stored in database.execute(
            "SELECT * FROM answers ORDER BY rowid DESC LIMIT 1"
        ).fetchall():
            text, is_markup = json.loads(row)
            old, new = Answer(*json.loads(stored)), self._answers([text], is_markup)[0]
            return old.text == new.text and math.isclose(old.score, new.score, abs_tol=0.01)
        return False

    @contextlib.contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if error.sqlite_errorname == "SQLITE_BUSY":
                raise InputError(
                    f"Another run is at work on the same output: {self._path} is in use."
                ) from None
            raise InputError(f"{self._path} cannot be written: {error}.") from None
