"""The folder where a server keeps its glossaries, and its documents for as long as it runs."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

GLOSSARIES = "glossaries.sqlite3"
_PREFIX, _LOCK = "documents-", ".lock"


@contextlib.contextmanager
def folder_for_documents(data: Path) -> Iterator[Path]:
    """A new one, which is removed afterwards. So are those that killed servers have left."""
    with contextlib.ExitStack() as undo:
        with FileLock(data / _LOCK):
            for other in data.glob(f"{_PREFIX}*/{_LOCK}"):
                with contextlib.suppress(Timeout), FileLock(other, timeout=0):
                    shutil.rmtree(other.parent, ignore_errors=True)
            folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=data))
            undo.callback(shutil.rmtree, folder, ignore_errors=True)
            undo.enter_context(FileLock(folder / _LOCK))
        yield folder
