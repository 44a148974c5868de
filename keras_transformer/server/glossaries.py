"""Keeps clients' glossaries in SQLite. The file is a stored format, with a version."""

import contextlib
import datetime
import functools
import sqlite3
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from keras_transformer.common.errors import InputError
from keras_transformer.common.files import check_version
from keras_transformer.server import limits
from keras_transformer.server.errors import QUOTA_EXCEEDED, Refusal
from keras_transformer.server.terms import as_tsv
from keras_transformer.translator import Glossary

FORMAT_VERSION = 1  # In the file's `user_version`.
_SCHEMA = [
    """CREATE TABLE glossaries (
        glossary_id TEXT PRIMARY KEY,
        name TEXT NOT NULL,
        source_lang TEXT NOT NULL,
        target_lang TEXT NOT NULL,
        creation_time TEXT NOT NULL,
        entry_count INTEGER NOT NULL,
        owner TEXT NOT NULL,  -- The SHA-256 of the key, in hexadecimal.
        entries TEXT NOT NULL  -- Lines of source, tab, target.
    )""",
    "CREATE INDEX by_owner ON glossaries (owner)",
    f"PRAGMA user_version = {FORMAT_VERSION}",
]


class Stored(NamedTuple):
    glossary_id: str
    name: str
    source_lang: str
    target_lang: str
    creation_time: str
    entry_count: int


_OWNED = f"SELECT {', '.join(Stored._fields)} FROM glossaries WHERE owner = ?"


class Glossaries:
    """Its methods block, and any thread may call them. Several servers may share the file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.terms = functools.lru_cache(maxsize=32)(self._terms)  # A glossary never changes.
        if not path.exists():
            path.touch(0o600)
        try:
            with self._database() as database:
                database.execute("BEGIN IMMEDIATE")
                if not database.execute("SELECT * FROM sqlite_master").fetchall():
                    for statement in _SCHEMA:
                        database.execute(statement)
                [version] = database.execute("PRAGMA user_version").fetchone()
                check_version({"format_version": version}, FORMAT_VERSION, path)
        except sqlite3.Error as error:
            raise InputError(f"{path} cannot be used for glossaries: {error}.") from None

    def add(self, owner: str, name: str, source: str, target: str, terms: Glossary) -> Stored:
        now = datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        stored = Stored(str(uuid.uuid4()), name, source, target, now, len(terms))
        with self._database() as database:
            database.execute("BEGIN IMMEDIATE")
            if len(database.execute(_OWNED, [owner]).fetchall()) >= limits.GLOSSARIES:
                raise Refusal(f"A key may have {limits.GLOSSARIES:,} glossaries.", QUOTA_EXCEEDED)
            query = (
                "SELECT (page_count - freelist_count) * page_size "
                "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
            )
            if database.execute(query).fetchone()[0] > limits.GLOSSARY_FILE_BYTES:
                raise Refusal("The server has no room for more glossaries.", QUOTA_EXCEEDED)
            values = [*stored, owner, as_tsv(terms)]
            database.execute("INSERT INTO glossaries VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)
        return stored

    def of(self, owner: str) -> list[Stored]:
        with self._database() as database:
            return [Stored(*row) for row in database.execute(f"{_OWNED} ORDER BY rowid", [owner])]

    def find(self, owner: str, glossary_id: str) -> Stored:
        with self._database() as database:
            row = database.execute(f"{_OWNED} AND glossary_id = ?", [owner, glossary_id]).fetchone()
        return Stored(*_found(row))

    def entries(self, stored: Stored) -> str:
        with self._database() as database:
            query = "SELECT entries FROM glossaries WHERE glossary_id = ?"
            return _found(database.execute(query, [stored.glossary_id]).fetchone())[0]

    def delete(self, stored: Stored) -> None:
        with self._database() as database:
            database.execute("PRAGMA secure_delete = ON")
            database.execute("DELETE FROM glossaries WHERE glossary_id = ?", [stored.glossary_id])

    def _terms(self, stored: Stored) -> Glossary:
        return Glossary(dict(line.split("\t") for line in self.entries(stored).split("\n")))

    @contextlib.contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        with contextlib.closing(sqlite3.connect(self._path, timeout=30)) as database, database:
            yield database


def _found(row: tuple | None) -> tuple:
    if row is None:
        raise Refusal("This key has no such glossary.", 404)
    return row
