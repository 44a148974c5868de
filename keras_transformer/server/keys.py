"""Who may ask, and whose glossaries and documents a request sees."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from keras_transformer.common.errors import InputError
from keras_transformer.common.text_files import TextFile
from keras_transformer.server.errors import Refusal

_MOST_OWNERS = 10_000  # Whose usage is remembered. An open server meets any number.


class Keys:
    """An owner is a key's digest, so no key is stored. Without `keys`, any key or none will do."""

    def __init__(self, keys: Iterable[str] | None = None) -> None:
        self._owners = None if keys is None else frozenset(map(_digest, keys))
        self.usage: Counter[str] = Counter()

    @classmethod
    def read(cls, path: Path) -> "Keys":
        lines = enumerate(map(str.strip, TextFile(path).text().splitlines()), 1)
        keys = {number: line for number, line in lines if line and not line.startswith("#")}
        for number, key in keys.items():
            if not (key.isascii() and key.isprintable()) or " " in key:
                raise InputError(
                    f"{path}, line {number}: expected one key, in ASCII and without spaces. "
                    "A comment needs a line of its own, which starts with #."
                )
        if not keys:
            raise InputError(f"{path} holds no keys. Write one on each line.")
        return cls(keys.values())

    @property
    def are_required(self) -> bool:
        return self._owners is not None

    def owner_of(self, key: str) -> str:
        owner = _digest(key)
        if self._owners is not None and owner not in self._owners:
            raise Refusal("The API key is not valid." if key else "An API key is needed.", 403)
        return owner

    def count(self, owner: str, characters: int) -> None:
        self.usage[owner] += characters
        if len(self.usage) > _MOST_OWNERS + len(self._owners or ()):
            del self.usage[next(iter(self.usage))]


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()
