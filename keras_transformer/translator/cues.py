"""What tells the model of each row's direction: ids around the source, and a first token.

A direction is one number, made of its source's and its target's place in the repertoire. Place 0 is
the model's own language, and the last source may be any other.
"""

import functools
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from keras_transformer.common.directions import Direction, Repertoire
from keras_transformer.common.errors import InputError
from keras_transformer.common.language_names import LanguageNames
from keras_transformer.common.languages import language_code
from keras_transformer.engine import padded
from keras_transformer.text.tokenizer import Tokenizer

OWN = 0
_ANOTHER = "another source"


class Cues:
    """Attributes:
    source_codes, target_codes: The bare code of the language at each place, where it is known.
    around_source: The most ids that are added to a source, its end among them.
    before_target: How many ids the decoder reads before the output: 2 with a first token.
    """

    def __init__(self, repertoire: Repertoire, tokenizer: Tokenizer, source_suffix: str) -> None:
        self.repertoire, self._tokenizer = repertoire, tokenizer
        sources = [None, *repertoire.sources.codes, *[_ANOTHER] * repertoire.takes_any_source]
        targets = [None, *repertoire.targets.codes]
        found = [repertoire.between(source, target) for source in sources for target in targets]
        own = found[OWN] or repertoire.own
        self.source_codes = _bare(repertoire.sources, own.source_lang, sources[1:])
        self.target_codes = _bare(repertoire.targets, own.target_lang, targets[1:])
        self._is_served = np.array([direction is not None for direction in found])
        self._is_own = np.array([d is not None and _is_of_pair(d, own) for d in found])

        directions = [direction or own for direction in found]
        prefixes = {prefix: n for n, prefix in enumerate({d.source_prefix: 0 for d in directions})}
        self._prefixes = [tokenizer.source.encode_prefix(prefix) for prefix in prefixes]
        self._prefix_of = np.array([prefixes[d.source_prefix] for d in directions], np.int32)
        self._ending = [tokenizer.source.end_id, *tokenizer.source.encode_prefix(source_suffix)]
        first_id = functools.cache(self._first_id)
        self._first_ids = np.array([first_id(d.first_token) for d in directions], np.int32)
        self.around_source = max(map(len, self._prefixes)) + len(self._ending)
        self.before_target = 1 + int(self._first_ids.any())

    def direction(self, sources: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        return sources * len(self.target_codes) + targets

    def places(self, directions: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The sources' and the targets'."""
        return directions // len(self.target_codes), directions % len(self.target_codes)

    def are_from_english(self, directions: tf.Tensor) -> tf.Tensor:
        """Or from a language that is not known."""
        flags = [code in ("en", None) for code in self.source_codes]
        return tf.gather(flags, self.places(directions)[0])

    def are_served(self, directions: tf.Tensor) -> tf.Tensor:
        return tf.gather(self._is_served, directions)

    def are_own(self, directions: tf.Tensor) -> tf.Tensor:
        return tf.gather(self._is_own, directions)

    def prefix_lengths(self, directions: tf.Tensor) -> tf.Tensor:
        return tf.gather([len(ids) for ids in self._prefixes], self._prefixes_of(directions))

    def first_ids(self, directions: tf.Tensor) -> tf.Tensor | None:
        return tf.gather(self._first_ids, directions) if self.before_target > 1 else None

    def sources(self, ids: tf.RaggedTensor, rows: tf.Tensor, directions: tf.Tensor) -> tf.Tensor:
        """Those rows as the encoder takes them. `directions` has one for each of them."""
        longest = max(map(len, self._prefixes))
        table = np.array([[0] * (longest - len(p)) + p for p in self._prefixes], np.int32)
        prefixes = tf.gather(table, self._prefixes_of(directions))
        body = padded(ids, rows, end_id=self._ending[0])
        if len(self._ending) == 1 and all(len(prefix) == longest for prefix in self._prefixes):
            return tf.concat([prefixes, body], 1)
        suffixes = tf.tile(tf.constant([self._ending[1:]], tf.int32), [tf.size(rows), 1])
        return _without_gaps(tf.concat([prefixes, body, suffixes], 1))

    def targets(self, ids: tf.RaggedTensor, rows: tf.Tensor, directions: tf.Tensor) -> tf.Tensor:
        """Those rows as the decoder takes them."""
        start = tf.fill([tf.size(rows), 1], self._tokenizer.start_id)
        first = [] if (first_ids := self.first_ids(directions)) is None else [first_ids[:, None]]
        return tf.concat([start, *first, padded(ids, rows)[:, :-1]], 1)

    def _prefixes_of(self, directions: tf.Tensor) -> tf.Tensor:
        return tf.gather(self._prefix_of, directions)

    def _first_id(self, piece: str) -> int:
        ids = self._tokenizer.target.encode_prefix(piece) if piece else [0]
        if len(ids) != 1:
            raise InputError(
                f"`first_token` must be one of the model's tokens. Received {piece!r}."
            )
        return ids[0]


def _is_of_pair(direction: Direction, own: Direction) -> bool:
    """The cue does not tell the sources apart, if the model need not be told which it reads."""
    return direction.cue == own.cue and own.source_lang in (None, direction.source_lang)


def _bare(names: LanguageNames, own: str | None, others: Sequence[str | None]) -> list[str | None]:
    """A side that a row leaves blank is the model's own language, or else its only one."""
    blank = own or (others[0] if len(others) == 1 else None)
    return [language_code(names.tag(code or "")) for code in (blank, *others)]


def _without_gaps(ids: tf.Tensor) -> tf.Tensor:
    """With all of each row's padding on its right."""
    order = tf.math.top_k(tf.cast(ids != 0, tf.int32), tf.shape(ids)[1]).indices
    return tf.gather(ids, order, batch_dims=1)
