"""Corpora from tensorflow-datasets."""

import contextlib
import dataclasses
import functools
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import reason_of
from keras_transformer.corpus import Record
from keras_transformer.training.data.token_cache import text_pairs


@dataclasses.dataclass(frozen=True, kw_only=True)
class TfdsCorpus:
    """A split of a translation data set, downloaded if need be. Iterating it gives pairs.

    Attributes:
        tfds: Its name, such as "wmt14_translate/de-en".
        split: Such as "train" or "validation[:500]".
        source_lang, target_lang: Its keys. A name such as "…/pt_to_en" implies them; one such as
            "…/de-en" says nothing of the direction.
        data_dir: By default tensorflow-datasets' own.
    """

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    tfds: str
    split: str = "train"
    source_lang: str | None = None
    target_lang: str | None = None
    data_dir: Path | None = None

    @property
    def name(self) -> str:
        return f"{self.tfds} ({self.split})"

    @property
    def splits(self) -> list[str]:
        return list(self._builder.info.splits)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        source, target = self._languages()
        try:
            examples = self._builder.as_dataset(split=self.split, shuffle_files=False)
        except (ValueError, KeyError, AssertionError) as error:
            raise InputError(
                f"{self.tfds} has the splits {self.splits}, not {self.split!r}."
            ) from error
        select = tf.autograph.experimental.do_not_convert(lambda e: (e[source], e[target]))
        return text_pairs(examples.map(select))

    def records(self) -> Iterator[Record]:
        for number, (source, target) in enumerate(self, 1):
            yield Record(source.strip(), target.strip(), number)

    @functools.cached_property
    def _builder(self) -> Any:
        import tensorflow_datasets

        try:
            with contextlib.redirect_stdout(sys.stderr):  # Preparing prints its progress.
                builder = tensorflow_datasets.builder(self.tfds, data_dir=self.data_dir)
                if not builder.is_prepared():
                    builder.download_and_prepare()
        except Exception as error:  # Each data set's own code may raise anything.
            raise InputError(
                f"Cannot load {self.tfds} from tensorflow-datasets: {reason_of(error)}"
            ) from error
        return builder

    def _languages(self) -> tuple[str, str]:
        keys = list(self._builder.info.features.keys())
        source, target = self.source_lang, self.target_lang
        if not (source or target) and (implied := re.search(r"/(\w+)_to_(\w+)", self.tfds)):
            source, target = implied.groups()
        if source is None or target is None or source == target or not {source, target} <= {*keys}:
            raise InputError(
                f"{self.tfds} holds {', '.join(keys)}. Choose two of those with --source-lang and "
                f"--target-lang. Received {source} and {target}."
            )
        return source, target
