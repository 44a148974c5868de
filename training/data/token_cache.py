"""A tokenised corpus that is read pair by pair, from disk."""

import contextlib
import hashlib
import itertools
import logging
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import filelock
import numpy as np
import tensorflow as tf

from keras_transformer.common.errors import InputError, naming
from keras_transformer.common.files import read_versioned, write_versioned
from keras_transformer.text.cleaning import as_strings
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.training.data.frame import Frame
from keras_transformer.training.data.unwritable import UnwritableTargets

logger = logging.getLogger(__name__)

_FORMAT_VERSION = 1
_CHUNK = 4096
_LENGTH_TYPE = np.dtype("<u2")
MAX_LENGTH = 2**16 - 2


class TokenCache:
    """A folder with all ids in one file, source then target for each pair, and their lengths.

    Only the lengths and offsets are held in memory: 12 bytes a pair.

    Attributes:
        lengths: (pairs, 2), the source's and the target's tokens in their frame, less the last.
        fingerprint: A digest of the ids.
        words: The targets' commonest words with letters that the vocabulary lacks.
    """

    def __init__(self, folder: Path) -> None:
        description = read_versioned(folder / "cache.json", _FORMAT_VERSION)
        self.key, self.fingerprint = description["key"], description["fingerprint"]
        self.words: str = description.get("words", "")
        self._id_type = np.dtype(description["id_type"])
        self.lengths = np.fromfile(folder / "lengths.bin", _LENGTH_TYPE).reshape(-1, 2)
        self._ends = np.cumsum(self.lengths.sum(axis=1, dtype=np.int32), dtype=np.int64)
        size = (folder / "ids.bin").stat().st_size
        if len(self) != description["pairs"] or size != self._ends[-1] * self._id_type.itemsize:
            raise InputError(f"The token cache at {folder} is damaged.")
        # Read, not mapped, so that the pages that have been visited do not count as ours.
        self._ids = (folder / "ids.bin").open("rb", buffering=0)
        self._reading = threading.Lock()
        weakref.finalize(self, self._ids.close)

    @classmethod
    def build(
        cls,
        pairs: Any,
        tokenizer: Tokenizer,
        max_length: int,
        folder: Path | None = None,
        digest: str | None = None,
        frame: Frame | None = None,
    ) -> Self:
        """Tokenises `pairs` into `folder`, unless it holds them already.

        With no folder, a temporary one lasts as long as the cache. A `digest` that stands for the
        pairs saves reading them to compare.
        """
        frame = frame or Frame.of(tokenizer)
        if folder is None:
            temporary = Path(tempfile.mkdtemp(prefix="keras-transformer-"))
            with contextlib.ExitStack() as cleanup:
                cleanup.callback(shutil.rmtree, temporary, ignore_errors=True)
                _write(pairs, tokenizer, frame, max_length, temporary, key=None)
                cache = cls(temporary)
                weakref.finalize(cache, cleanup.pop_all().close)
            return cache
        folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder / ".lock"):  # Several workers may name the same folder.
            key = None
            if not isinstance(pairs, Iterator):  # An iterator cannot be read once more to compare.
                key = f"{digest or digest_of(pairs)} {tokenizer.fingerprint()} {max_length}"
                key += frame.key
                with contextlib.suppress(OSError, LookupError, ValueError):
                    if (cache := cls(folder)).key == key:
                        return cache
            _write(pairs, tokenizer, frame, max_length, folder, key)
            return cls(folder)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        source_length, target_length = self.lengths[index].tolist()
        count = source_length + target_length
        with self._reading, naming(self._ids.name):
            self._ids.seek((int(self._ends[index]) - count) * self._id_type.itemsize)
            ids = np.frombuffer(self._ids.read(count * self._id_type.itemsize), self._id_type)
        return ids[:source_length], ids[source_length:]


def text_pairs(pairs: Any) -> Iterator[tuple[str, str]]:
    """The pairs of any iterable or `tf.data.Dataset`, as Python strings."""
    if isinstance(pairs, tf.data.Dataset):
        specs = pairs.element_spec
        if not isinstance(specs, tuple) or specs != (tf.TensorSpec((), tf.string),) * 2:
            raise InputError(f"Expected a dataset of (source, target) strings. Received {specs}.")
        batches = pairs.batch(_CHUNK).as_numpy_iterator()
        pairs = itertools.chain.from_iterable(zip(*batch, strict=True) for batch in batches)
    for pair in pairs:
        if isinstance(pair, str | bytes | dict) or len(pair) != 2:
            raise InputError(f"Expected (source, target) pairs. Received {pair!r:.80}.")
        yield _text(pair[0]), _text(pair[1])


def digest_of(pairs: Any) -> str:
    digest = hashlib.sha256()
    for chunk in _chunks(pairs):
        digest.update("\0".join(itertools.chain(*chunk, [""])).encode(errors="surrogatepass"))
    return digest.hexdigest()


def _text(text: Any) -> str:
    if isinstance(text, str):
        return text
    if isinstance(text, bytes):
        return text.decode(errors="replace")
    raise InputError(f"Expected pairs of strings. Received {text!r:.80} in one.")


def _chunks(pairs: Any) -> Iterator[list[tuple[str, str]]]:
    remaining = text_pairs(pairs)
    while chunk := list(itertools.islice(remaining, _CHUNK)):
        yield chunk


def _write(
    pairs: Any,
    tokenizer: Tokenizer,
    frame: Frame,
    max_length: int,
    folder: Path,
    key: str | None,
) -> None:
    (folder / "cache.json").unlink(missing_ok=True)  # Written last: it says that the rest is whole.
    fits_short = max(tokenizer.vocab_size, tokenizer.target_vocab_size) <= 2**16
    id_type = np.dtype("<u2" if fits_short else "<u4")
    fingerprint = hashlib.sha256()
    kept = empty = too_long = 0
    unwritable = UnwritableTargets(tokenizer.target)
    for name in ("ids.bin", "lengths.bin"):
        (folder / name).unlink(missing_ok=True)  # Whoever still reads the old file keeps it.
    with (
        naming(folder),
        (folder / "ids.bin").open("wb") as ids_file,
        (folder / "lengths.bin").open("wb") as lengths_file,
    ):
        for chunk in _chunks(pairs):
            source = tokenizer.source.encode_source(as_strings([pair[0] for pair in chunk]))
            target = tokenizer.target.encode_words(as_strings([pair[1] for pair in chunk]))
            unwritable.add([pair[1] for pair in chunk], target)
            is_empty = np.minimum(source.row_lengths(), target.row_lengths()) == 0
            sides = frame.around(source, target)
            lengths = np.stack([side.row_lengths() for side in sides], axis=1)
            is_long = lengths.max(axis=1) > max_length
            keep = ~(is_empty | is_long)
            ids = tf.concat(sides, axis=1).values.numpy()[keep.repeat(lengths.sum(axis=1))]
            for file, array in (
                (ids_file, ids.astype(id_type)),
                (lengths_file, lengths[keep].astype(_LENGTH_TYPE)),
            ):
                file.write(array.tobytes())
                fingerprint.update(array.tobytes())
            kept += int(keep.sum())
            empty += int(is_empty.sum())
            too_long += int((is_long & ~is_empty).sum())
    unwritable.warn_if_many()
    if empty or too_long:
        logger.warning(
            f"Left out {too_long:,} pairs of more than {max_length} tokens and {empty:,} with an "
            f"empty side; {kept:,} remain."
        )
    if not kept:
        raise InputError(f"There are no pairs with 1 to {max_length} tokens on each side.")
    description = {
        "key": key,
        "fingerprint": fingerprint.hexdigest(),
        "pairs": kept,
        "id_type": id_type.str,
        "words": unwritable.words(),
    }
    write_versioned(folder / "cache.json", _FORMAT_VERSION, description)
