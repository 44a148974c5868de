"""Pairs that repeat another, or that a newer translation of their source has replaced."""

import hashlib
from collections.abc import Iterable


class Repeats:
    """For one pass over the corpora. It keeps a digest of each source or pair, not the text."""

    def __init__(self, *, drop_duplicates: bool) -> None:
        self._seen: set[bytes] | None = set() if drop_duplicates else None
        self._newest: dict[bytes, tuple[str, bytes]] = {}

    def note_newest(self, records: Iterable[tuple[str, str, int]]) -> None:
        """A pair without a date counts as newer than those that were read before it."""
        for record in records:
            source, date = _digest(record[0]), getattr(record, "date", "")
            latest, _ = self._newest.get(source, ("", b""))
            if not date or date >= latest:
                self._newest[source] = date, _digest(record[1])

    def fault(self, source: str, target: str) -> str | None:
        if self._newest and self._newest[_digest(source)][1] != _digest(target):
            return "replaced by a newer translation"
        if self._seen is not None:
            if (pair := _digest(f"{source}\0{target}")) in self._seen:
                return "duplicates"
            self._seen.add(pair)
        return None


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=12).digest()
