"""From pairs of texts to batches sized in tokens (section 5.1 of the paper)."""

import functools
import math
import os
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from keras_transformer.common.checks import check_positive, check_rate
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.training.data.frame import Frame
from keras_transformer.training.data.packing import assign_rows, lay_out, widths
from keras_transformer.training.data.subwords import Sequences, SubwordDropout
from keras_transformer.training.data.token_cache import MAX_LENGTH, TokenCache

_INPUTS = ("source", "source_segments", "target", "target_segments")
_PAIRS_PER_ROW = 3.5  # Fewer pack loosely; more waste attention on other pairs' tokens.
_PAIRS_AT_ONCE = 512  # Packing takes quadratic time, so a large batch is packed in groups.
_PAIRS_MEASURED = 2000


class Batches:
    """A corpus as batches, of which any one can be made at once from its number.

    Each epoch shuffles the whole corpus and cuts it into the same number of batches. A batch is
    `({"source", "target", "source_segments", "target_segments"}, labels)`, with several pairs in
    each row. `Transformer` keeps them apart, so the result is that of one pair a row.

    Args:
        pairs: (source, target) strings: a list, any iterable, a `Corpus` or a `tf.data.Dataset`.
            They are tokenised once, into a file.
        tokenizer: Makes the ids.
        tokens_per_batch: The tokens in a batch, counting each pair's longer side. A batch exceeds
            it by less than one pair.
        max_length: Pairs with more tokens on a side are left out, as are those with an empty side.
        shuffle: Whether to shuffle. If not, pairs keep their order from batch to batch.
        seed: Of the shuffling.
        pack: False gives one pair a row and no segments, for a model of your own.
        fixed_shape: Whether to pad so that batches have one shape or very few, as XLA needs.
        cache: A folder in which the tokenised corpus is kept, and found again if nothing changed.
        source_prefix, source_suffix, first_token: What is put around each pair: the translator's
            settings of those names.
        subword_dropout: The chance that a merge of two pieces is undone, drawn anew each epoch.
            A batch then has `tokens_per_batch` on average, and an epoch has more batches.
    """

    def __init__(
        self,
        pairs: Any,
        tokenizer: Tokenizer,
        *,
        tokens_per_batch: int,
        max_length: int = 256,
        shuffle: bool = True,
        seed: int = 0,
        pack: bool = True,
        fixed_shape: bool = False,
        cache: str | os.PathLike[str] | None = None,
        source_prefix: str = "",
        source_suffix: str = "",
        first_token: str = "",
        subword_dropout: float = 0.0,
    ) -> None:
        check_positive(tokens_per_batch=tokens_per_batch, max_length=max_length)
        if max_length > MAX_LENGTH or seed < 0:
            raise ValueError(
                f"Expected max_length <= {MAX_LENGTH} and seed >= 0. "
                f"Received max_length={max_length} and seed={seed}."
            )
        check_rate(subword_dropout=subword_dropout)
        self._frame = Frame.of(tokenizer, source_prefix, source_suffix, first_token)
        if not isinstance(pairs, TokenCache):
            folder = None if cache is None else Path(cache)
            pairs = TokenCache.build(pairs, tokenizer, max_length, folder, None, self._frame)
        self._pairs, self._tokenizer = pairs, tokenizer
        self._shuffle, self._seed, self._pack, self._fixed_shape = shuffle, seed, pack, fixed_shape
        self._sizes = pairs.lengths.max(axis=1) + 1  # With the start or the end token.
        self._longest, self._tokens = int(self._sizes.max()), int(self._sizes.sum(dtype=np.int64))
        self._subword_dropout, self._growth = subword_dropout, 1.0
        if subword_dropout:
            self._samplers = [
                SubwordDropout(side, subword_dropout)
                for side in (tokenizer.source, tokenizer.target)
            ]
            self._growth = self._measure_growth()
        self._count = min(math.ceil(self._growth * self._tokens / tokens_per_batch), len(pairs))
        self._plan = functools.lru_cache(maxsize=1)(self._make_plan)

    def __len__(self) -> int:
        """The batches in an epoch."""
        return self._count

    @property
    def target_tokens_per_batch(self) -> float:
        """The mean number of labels that are not padding."""
        labels = int(self._pairs.lengths[:, 1].sum(dtype=np.int64)) + len(self._pairs)
        return self._growth * labels / len(self)

    def fingerprint(self) -> str:
        """The same for the same pairs, tokenizer and options: what a resumed run must match."""
        plain = f"{self._pairs.fingerprint} {len(self)} {self._seed if self._shuffle else None}"
        return f"{plain} {self._subword_dropout} {self._seed}" if self._subword_dropout else plain

    def epoch(self) -> tf.data.Dataset:
        """One epoch, shuffled anew each time that it is iterated."""
        draws = tf.data.Dataset.random(self._seed + 1, rerandomize_each_iteration=True).take(1)
        firsts = draws.map(lambda draw: draw % 2**24 * len(self))
        steps = firsts.flat_map(lambda first: tf.data.Dataset.range(first, first + len(self)))
        return self._dataset(steps.apply(tf.data.experimental.assert_cardinality(len(self))))

    def stream(self, start: int = 0) -> tf.data.Dataset:
        """Epoch after epoch without end, from batch number `start`."""
        return self._dataset(tf.data.Dataset.counter(start))

    def _dataset(self, steps: tf.data.Dataset) -> tf.data.Dataset:
        def load(step: tf.Tensor) -> tuple[dict[str, tf.Tensor], tf.Tensor]:
            arrays = tf.numpy_function(self._arrays, [step], [tf.int32] * 5, stateful=False)
            *inputs, labels = (tf.ensure_shape(array, (None, None)) for array in arrays)
            named = zip(_INPUTS, inputs, strict=True)
            return {k: v for k, v in named if self._pack or not k.endswith("segments")}, labels

        options = tf.data.Options()
        # Every worker makes the same batch, and keeps its own rows of it.
        options.experimental_distribute.auto_shard_policy = (
            tf.data.experimental.AutoShardPolicy.DATA
        )
        dataset = steps.map(tf.autograph.experimental.do_not_convert(load))
        return dataset.prefetch(2).with_options(options)

    def _make_plan(self, epoch: int) -> tuple[np.ndarray, np.ndarray]:
        """The epoch's order of pairs, and where in it each batch starts."""
        order = np.arange(len(self._pairs), dtype=np.uint32)
        if self._shuffle:
            # NumPy promises that this older generator's stream never changes.
            np.random.RandomState([self._seed % 2**32, epoch]).shuffle(order)
        tokens_so_far = np.cumsum(self._sizes[order], dtype=np.int64)
        numbers = np.arange(len(self) + 1)
        starts = np.searchsorted(tokens_so_far, numbers * self._tokens // len(self), side="right")
        # A pair longer than a whole batch must not leave its neighbours empty.
        slack = np.maximum.accumulate(starts - numbers).clip(max=len(order) - len(self))
        return order, slack + numbers

    def _arrays(self, step: int) -> list[np.ndarray]:
        epoch, number = divmod(int(step), len(self))
        order, starts = self._plan(epoch if self._shuffle else 0)
        chosen = order[starts[number] : starts[number + 1]]
        sources, targets = self._read(chosen, draw=[self._seed % 2**32, epoch, number, 1])
        row_of, source_shape, target_shape = self._arrange(_lengths(sources, targets))
        start_id, end_id = self._tokenizer.start_id, self._tokenizer.end_id
        return [
            *lay_out(sources, row_of, source_shape, 0, self._frame.ending[-1]),
            *lay_out(targets, row_of, target_shape, start_id, 0),
            lay_out(targets, row_of, target_shape, 0, end_id)[0],
        ]

    def _read(self, chosen: np.ndarray, draw: list[int]) -> tuple[Sequences, Sequences]:
        """The sources and the targets. With subword dropout, `draw` decides how they are cut."""
        sources, targets = map(list, zip(*(self._pairs[i] for i in chosen), strict=True))
        if not self._subword_dropout:
            return sources, targets
        chance = np.random.RandomState(draw)
        most = self._longest - 1  # Which fits `max_length`, and a fixed shape.
        of_source, of_target = self._samplers
        return (
            of_source.sample(sources, chance, most=most, skip=len(self._frame.prefix)),
            of_target.sample(targets, chance, most=most, skip=len(self._frame.first)),
        )

    def _measure_growth(self) -> float:
        """How many times as long subword dropout makes the pairs, by an even sample of them."""
        chosen = np.arange(0, len(self._pairs), len(self._pairs) // _PAIRS_MEASURED + 1)
        sizes = _lengths(*self._read(chosen, draw=[0])).max(axis=1)
        return float(sizes.sum() / self._sizes[chosen].sum(dtype=np.int64))

    def _arrange(self, lengths: np.ndarray) -> tuple[np.ndarray, tuple[int, int], tuple[int, int]]:
        """Each pair's row, and the shapes of the source and the target."""
        if not self._fixed_shape:
            # No more rows than can be filled as far as the longest pair fills its own.
            fillable = (lengths.sum(axis=0) / lengths.max(axis=0)).min()
            row_of = self._rows_of(lengths, int(min(len(lengths) / _PAIRS_PER_ROW, fillable)))
            rows, (source_width, target_width) = int(row_of.max()) + 1, widths(lengths, row_of)
            return row_of, (rows, source_width), (rows, target_width)

        tokens = self._growth * self._tokens
        usual_width = _PAIRS_PER_ROW * tokens / len(self._pairs) if self._pack else 0
        width = 8 * math.ceil(max(usual_width, self._longest) / 8)
        usual_rows = tokens / width if self._pack else len(self._pairs)
        rows = math.ceil(1.05 * usual_rows / len(self))
        while (
            max(widths(lengths, row_of := self._rows_of(lengths, rows))) > width
            or row_of.max() >= rows
        ):
            rows += rows // 8 + 1
        return row_of, (rows, width), (rows, width)

    def _rows_of(self, lengths: np.ndarray, rows: int) -> np.ndarray:
        if not self._pack:
            return np.arange(len(lengths))
        rows = max(rows, 1)
        groups = min(math.ceil(len(lengths) / _PAIRS_AT_ONCE), rows)
        # Dealt out by length, in proportion to their rows, the groups fill to the same width.
        by_length = np.argsort(lengths.sum(axis=1), kind="stable")
        group_of = np.arange(len(lengths)) % rows % groups
        row_of = np.empty(len(lengths), np.int64)
        for group in range(groups):
            members = by_length[group_of == group]
            own_rows = np.arange(group, rows, groups)
            row_of[members] = own_rows[assign_rows(lengths[members], len(own_rows))]
        return row_of


def _lengths(sources: Sequences, targets: Sequences) -> np.ndarray:
    """(pairs, 2), with the start or the end token."""
    return np.array([[*map(len, sources)], [*map(len, targets)]]).T + 1


def make_dataset(
    pairs: Any, tokenizer: Tokenizer, *, tokens_per_batch: int, **options: Any
) -> tf.data.Dataset:
    """One epoch of `Batches`, whose arguments it takes, ready for `fit` and `evaluate`."""
    return Batches(pairs, tokenizer, tokens_per_batch=tokens_per_batch, **options).epoch()
