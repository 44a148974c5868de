"""A run's training and validation pairs: found, screened, and held out where need be."""

import dataclasses
import heapq
import logging
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from keras_transformer.common.errors import InputError
from keras_transformer.common.languages import Languages, check_direction
from keras_transformer.corpus import Corpus, Record, Screening
from keras_transformer.training.config import DataConfig
from keras_transformer.training.data.download import download, warn_of_other_files
from keras_transformer.training.data.tfds import TfdsCorpus
from keras_transformer.training.data.token_cache import digest_of, text_pairs

logger = logging.getLogger(__name__)

Pair = tuple[str, str]

_HELD_OUT_SHARE = 0.05


class TrainingData:
    """Iterating gives the training pairs, streamed anew. Making one reads them through once.

    A held-out pair takes with it all pairs that have its source, in any letter case. Without
    `by_source`, as in runs that the first release began, it takes only its own repeats.

    Attributes:
        valid: The validation pairs.
        is_held_out: Whether those were taken from the training data.
        digests: Of the "training" and the "validation" text.
    """

    def __init__(
        self,
        config: DataConfig,
        pairs: Any = None,
        valid_pairs: Any = None,
        *,
        by_source: bool = True,
    ) -> None:
        train, valid = _located(config)
        self._files = [corpus for corpus in (*train, *valid) if isinstance(corpus, Corpus)]
        self._key: Callable[[Pair], Any] = (lambda p: p[0].casefold()) if by_source else tuple
        sources = [*train, *([] if pairs is None else [_GivenPairs(pairs)])]
        if not sources:
            raise InputError(
                "There is nothing to train on. Give --source and --target, --data or --tfds, or "
                "name a recipe that has data."
            )
        if valid_pairs is not None:
            valid.append(text_pairs(valid_pairs))
        elif not valid:
            valid = _validation_splits(train)
        self.valid: list[Pair] = [pair for corpus in valid for pair in corpus]
        if valid and not any(all(pair) for pair in self.valid):
            raise InputError("The validation data holds no pair with text on both sides.")

        self._screening = Screening(sources, config.limits, held_out=self.valid)
        self.is_held_out, self._held_out = not valid, set[Any]()
        sample = _Sample(0 if valid else config.held_out + 1, self._key)
        training_digest = digest_of(sample.watch(self._screening))
        self._screening.report.log()
        self.size = self._screening.report.kept
        if not self.size:
            raise InputError("No pairs are left to train on.")
        if not valid:
            self._hold_out(sample.pairs(), config.held_out)
        self.digests = {"training": training_digest, "validation": digest_of(self.valid)}

    def __iter__(self) -> Iterator[Pair]:
        return (pair for pair in self._screening if self._key(pair) not in self._held_out)

    def languages(self, settled: Languages, whose: str) -> Languages:
        """Those that are `settled`, or else the first that a file names. No file may differ."""
        for corpus in self._files:
            stated = corpus.languages()
            check_direction(corpus.name, stated, settled, whose)
            if not all(settled) and any(stated):
                settled, whose = (settled[0] or stated[0], settled[1] or stated[1]), corpus.name
        return settled

    def _hold_out(self, candidates: list[Pair], most: int) -> None:
        # The sample holds a pair more than is wanted, unless it is all the different ones.
        spare = len(candidates) - 1
        if not spare:
            raise InputError("One source is too few both to train and to validate on.")
        different = self.size if spare == most else len(candidates)
        self.valid = candidates[: min(max(int(different * _HELD_OUT_SHARE), 1), spare)]
        self._held_out = set(map(self._key, self.valid))
        logger.info(f"There is no validation data, so {len(self.valid):,} pairs are held out.")


class _Sample:
    """The `size` different pairs with the lowest checksums: a fair sample, whatever the order."""

    def __init__(self, size: int, key: Callable[[Pair], Any]) -> None:
        self._size, self._key = size, key
        self._heap: list[tuple[int, Pair]] = []
        self._members: set[Any] = set()

    def watch(self, pairs: Iterable[Pair]) -> Iterator[Pair]:
        for pair in pairs:
            if self._size and self._key(pair) not in self._members:
                entry = (-zlib.crc32("\t".join(pair).encode(errors="replace")), pair)
                if len(self._heap) < self._size or entry > self._heap[0]:
                    self._members.add(self._key(pair))
                    heapq.heappush(self._heap, entry)
                    if len(self._heap) > self._size:
                        self._members.remove(self._key(heapq.heappop(self._heap)[1]))
            yield pair

    def pairs(self) -> list[Pair]:
        return [pair for _, pair in sorted(self._heap, reverse=True)]


class _GivenPairs:
    name = "The given pairs"

    def __init__(self, pairs: Any) -> None:
        self._pairs = list(pairs) if isinstance(pairs, Iterator) else pairs  # It is read thrice.

    def records(self) -> Iterator[Record]:
        for number, (source, target) in enumerate(text_pairs(self._pairs), 1):
            yield Record(source.strip(), target.strip(), number)


def _located(config: DataConfig) -> tuple[list[Any], list[Any]]:
    """The corpora, with the data folder and the languages filled in."""
    folder = config.dir
    if folder is not None and not folder.is_dir():
        raise InputError(f"The data folder {folder} does not exist.")
    corpora = [*config.train, *config.valid]
    relative = any(not p.is_absolute() for c in corpora if isinstance(c, Corpus) for p in c.files)
    if config.download and relative:
        if folder is None:
            folder = download(config.download)
        else:
            warn_of_other_files(config.download, folder)

    def locate(corpus: Corpus | TfdsCorpus) -> Corpus | TfdsCorpus:
        changes: dict[str, Any] = {
            key: getattr(corpus, key) or getattr(config, key)
            for key in ("source_lang", "target_lang")
        }
        if isinstance(corpus, TfdsCorpus):
            changes["data_dir"] = corpus.data_dir or folder
        else:
            paths = {key: getattr(corpus, key) for key in ("source", "target", "data")}
            changes |= {key: _find(folder, path) for key, path in paths.items() if path}
        return dataclasses.replace(corpus, **changes)

    return [locate(c) for c in config.train], [locate(c) for c in config.valid]


def _find(folder: Path | None, path: Path) -> Path:
    if folder is None or path.is_absolute():
        return path
    unpacked = folder / str(path).removesuffix(".gz")
    return unpacked if unpacked.exists() and not (folder / path).exists() else folder / path


def _validation_splits(train: list[Any]) -> list[Any]:
    datasets = [corpus for corpus in train if isinstance(corpus, TfdsCorpus)]
    return [
        dataclasses.replace(corpus, split=split)
        for corpus in datasets
        for split in {"validation", "valid"}.intersection(corpus.splits)  # mtnt has the latter.
    ]
