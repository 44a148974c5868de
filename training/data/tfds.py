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
from keras_transformer.corpus import Record, matching_language
from keras_transformer.training.data.token_cache import text_pairs

# Data sets whose features are named for their side, and their languages only in the config's name.
_SIDES = (("src", "dst"), ("source_sentence", "target_sentence"))
_MANY = "translations"  # Lists of "language" and "translation", as in ted_multi_translate.


@dataclasses.dataclass(frozen=True, kw_only=True)
class TfdsCorpus:
    """A split of a translation data set, downloaded if need be. Iterating it gives pairs.

    Attributes:
        tfds: Its name, such as "wmt14_translate/de-en".
        split: Such as "train" or "validation[:500]".
        source_lang, target_lang: Two of its languages, or one if it holds only two. A name such as
            "…/pt_to_en" implies them; WMT's "…/de-en" says nothing of the direction.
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
        self._keys()  # A wrong language is refused before hours of downloading.
        return list(self._prepared.info.splits)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        keys, splits = self._keys(), self.splits
        try:
            examples = self._prepared.as_dataset(split=self.split, shuffle_files=False)
        except (ValueError, KeyError, AssertionError) as error:
            raise InputError(f"{self.tfds} has the splits {splits}, not {self.split!r}.") from error
        if _MANY in examples.element_spec:
            return text_pairs(_pairs_among_many(examples, *keys))
        select = tf.autograph.experimental.do_not_convert(lambda e: (e[keys[0]], e[keys[1]]))
        return text_pairs(examples.map(select))

    def records(self) -> Iterator[Record]:
        for number, (source, target) in enumerate(self, 1):
            yield Record(source.strip(), target.strip(), number)

    @functools.cached_property
    def _builder(self) -> Any:
        import tensorflow_datasets

        with self._loading():
            return tensorflow_datasets.builder(self.tfds, data_dir=self.data_dir)

    @functools.cached_property
    def _prepared(self) -> Any:
        builder = self._builder
        with self._loading():
            if not builder.is_prepared():
                builder.download_and_prepare()
        return builder

    @contextlib.contextmanager
    def _loading(self) -> Iterator[None]:
        try:
            with contextlib.redirect_stdout(sys.stderr):  # Preparing prints its progress.
                yield
        except Exception as error:  # Each data set's own code may raise anything.
            raise InputError(
                f"Cannot load {self.tfds} from tensorflow-datasets: {reason_of(error)}"
            ) from error

    def _keys(self) -> tuple[str, str]:
        """Where the source and the target are in each example."""
        keys, direction = _languages(self._builder.info)
        wanted = (self.source_lang, self.target_lang)
        if not any(wanted) and direction:
            wanted = direction
        source, target = (_key(name, keys) if name else None for name in wanted)
        if len(keys) == 2 and not all(wanted) and (known := source or target):
            (other,) = set(keys.values()) - {known}
            source, target = source or other, target or other
        if source is None or target is None or source == target:
            raise InputError(
                f"{self.tfds} holds {', '.join(keys)}. Choose two of those with --source-lang and "
                f"--target-lang. Received {wanted[0]} and {wanted[1]}."
            )
        return source, target


def _languages(info: Any) -> tuple[dict[str, str], tuple[str, str] | None]:
    """Each language with its key, and the direction if the data set has one."""
    features, config = list(info.features.keys()), info.config_name or ""
    if _MANY in features and (many := getattr(info.features[_MANY], "languages", None)):
        return {language: language for language in many}, None
    for sides in _SIDES:
        # mtnt/en-fr; tatoeba/tatoeba_de and bucc/bucc_de, which go into English.
        named = re.fullmatch(r"(\w+)-(\w+)|(?:tatoeba|bucc)_(\w+)", config)
        if named and set(sides) <= set(features):
            direction = (named[1] or named[3], named[2] or "en")
            return dict(zip(direction, sides, strict=True)), direction
    source, directed, target = config.partition("_to_")
    return {name: name for name in features}, (source, target) if directed else None


def _key(language: str, keys: dict[str, str]) -> str | None:
    if language in keys.values():
        return language
    # ted_hrlr_translate/aztr_to_en holds az_tr: Azerbaijani, with Turkish mixed in for training.
    joined = [key for name, key in keys.items() if name.replace("_", "") == language]
    found = joined or [list(keys.values())[i] for i in matching_language(language, list(keys))]
    return found[0] if len(found) == 1 else None


def _pairs_among_many(examples: Any, source: str, target: str) -> Iterator[tuple[bytes, bytes]]:
    for example in examples.as_numpy_iterator():
        languages = map(bytes.decode, example[_MANY]["language"])
        texts = dict(zip(languages, example[_MANY]["translation"], strict=True))
        if source in texts and target in texts:
            yield texts[source], texts[target]
