"""Which tokens may come next."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
import tensorflow as tf

from keras_transformer.decoding.arguments import as_id_tuple, as_integer

IMPOSSIBLE = float("-inf")


class Progress(NamedTuple):
    """How far a search has come: the arguments of `TokenRules.apply`."""

    position: tf.Tensor
    last_ids: tf.Tensor
    max_lengths: tf.Tensor
    prefix: tf.Tensor

    def is_forced(self) -> tf.Tensor:
        """For each sentence, whether its prefix or its limit decides the next token."""
        return (self.position < _lengths(self.prefix)) | (self.position >= self.max_lengths)


class Confined(NamedTuple):
    """A token that may stand only after certain ids, and before certain others.

    Attributes:
        preceding, following: (kinds, vocabulary), flags of those ids.
        kinds: Which row of them holds for each sentence.
    """

    token: int
    preceding: np.ndarray
    following: np.ndarray
    kinds: tf.Tensor

    def may_follow(self, last_ids: tf.Tensor, size: int) -> tf.Tensor:
        flags = _widened(self.preceding, size)
        return tf.gather(flags.ravel(), self.kinds[:, None] * size + last_ids)

    def barred(self, last_ids: tf.Tensor, size: int) -> tf.Tensor:
        """(sentences, beams, vocabulary)."""
        misplaced = ~self.may_follow(last_ids, size)[..., None] & _members([self.token], size)
        is_open = tf.equal(last_ids, self.token)[..., None]
        following = _widened(self.following, size)
        return misplaced | (is_open & ~tf.gather(following, self.kinds[:, None]))


def _widened(flags: np.ndarray, size: int) -> np.ndarray:
    """Logits may go on past the vocabulary, as an export's do."""
    return np.pad(flags, [(0, 0), (0, size - flags.shape[1])])


@dataclasses.dataclass(frozen=True, kw_only=True)
class TokenRules:
    """The special ids of a vocabulary. Padding (id 0) and the start token are never emitted.

    Attributes:
        start_id: The first input of the step function. It may be 0, or the same as `end_id`.
        end_id: Ends a hypothesis. It cannot come before the first token that is not blank.
        banned_ids: Are never emitted.
        blank_ids: Write no text, so that they alone do not make an output.
        suffix_ids: Would lengthen the word before them, so they may not follow a given prefix.
        confined: A token that is allowed only between certain others.
    """

    start_id: int
    end_id: int
    banned_ids: Sequence[int] = ()
    blank_ids: Sequence[int] = ()
    suffix_ids: Sequence[int] = ()
    confined: Confined | None = None

    def __post_init__(self) -> None:
        for name in ("start_id", "end_id"):
            object.__setattr__(self, name, as_integer(name, getattr(self, name), least=0))
        if self.end_id == 0:
            raise ValueError("`end_id` cannot be 0, which is padding. Give the end another id.")
        for name in ("banned_ids", "blank_ids", "suffix_ids"):
            object.__setattr__(self, name, as_id_tuple(name, getattr(self, name)))

    def of(self, sentences: tf.Tensor) -> Self:
        """For just those sentences."""
        if not self.confined:
            return self
        kinds = tf.gather(self.confined.kinds, sentences)
        return dataclasses.replace(self, confined=self.confined._replace(kinds=kinds))

    def apply(
        self,
        log_probs: tf.Tensor,
        *,
        position: tf.Tensor,
        last_ids: tf.Tensor,
        max_lengths: tf.Tensor,
        prefix: tf.Tensor,
    ) -> tf.Tensor:
        """`log_probs` (sentences, beams, vocabulary), with what may not come next at -inf.

        The rest are not renormalised, so that a hypothesis' score is the model's own.

        Args:
            position: How many tokens each hypothesis holds.
            last_ids: (sentences, beams), each hypothesis' newest token.
            max_lengths: (sentences,). At that many tokens, only the end may follow.
            prefix: (sentences, any length), ids that each output starts with, padded with 0.
        """
        size = vocabulary_size(log_probs)
        allowed = log_probs + tf.where(never_emitted(self, size), IMPOSSIBLE, 0.0)
        if self.confined:
            allowed = tf.where(self.confined.barred(last_ids, size), IMPOSSIBLE, allowed)

        def with_rules_of_start_and_end() -> tf.Tensor:
            blank, end = _members(self.blank_ids, size), _members([self.end_id], size)
            only_blank = (tf.equal(position, 1) & tf.gather(blank, last_ids))[..., None]
            prefix_ended = (tf.equal(position, _lengths(prefix)) & (position > 0))[:, None, None]
            barred = (tf.equal(position, 0) & end) | (only_blank & (blank | end))
            barred |= prefix_ended & _members(self.suffix_ids, size)

            forced = tf.reduce_sum(prefix[:, position : position + 1], axis=1)
            forced = tf.where(position >= max_lengths, self.end_id, forced)[:, None, None]
            only_forced = tf.where(tf.equal(tf.range(size), forced), log_probs, IMPOSSIBLE)
            return tf.where(forced != 0, only_forced, tf.where(barred, IMPOSSIBLE, allowed))

        midway = is_midway(self, Progress(position, last_ids, max_lengths, prefix))
        return tf.cond(midway, lambda: allowed, with_rules_of_start_and_end)


def allowed_log_probs(
    logits: tf.Tensor, rules: TokenRules, progress: Progress, barred: tf.Tensor | None
) -> tf.Tensor:
    """Of the whole vocabulary, at -inf for what `rules` forbid and for each beam's `barred` ids."""
    log_probs = rules.apply(tf.nn.log_softmax(logits), **progress._asdict())
    if barred is None:
        return log_probs
    return with_values(log_probs, barred, tf.fill(tf.shape(barred), IMPOSSIBLE))


def with_values(scores: tf.Tensor, ids: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """`scores` (sentences, beams, vocabulary), with `values` at each beam's own `ids`."""
    places = tf.where(tf.ones_like(ids, tf.bool))[:, :2]
    places = tf.concat([places, tf.cast(tf.reshape(ids, (-1, 1)), tf.int64)], 1)
    return tf.tensor_scatter_nd_update(scores, places, tf.reshape(values, [-1]))


def never_emitted(rules: TokenRules, size: int) -> np.ndarray:
    """For each id of a vocabulary, whether it is banned at every position."""
    return _members({0, rules.start_id, *rules.banned_ids} - {rules.end_id}, size)


def is_midway(rules: TokenRules, progress: Progress) -> tf.Tensor:
    """Whether every row is past its start and short of its limit, so that only the bans apply."""
    position, last_ids, max_lengths, prefix = progress
    blank = tf.equal(last_ids[..., None], tf.constant(rules.blank_ids, tf.int32))
    only_blank = tf.equal(position, 1) & tf.reduce_any(blank)
    return tf.reduce_all((position > _lengths(prefix)) & (position < max_lengths)) & ~only_blank


def without(
    is_barred: tf.Tensor, log_probs: tf.Tensor, tokens: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Proposals (sentences, beams, tokens), best first again once some are ruled out."""
    log_probs, order = tf.math.top_k(
        tf.where(is_barred, IMPOSSIBLE, log_probs), tf.shape(tokens)[2]
    )
    return log_probs, tf.gather(tokens, order, batch_dims=2)


def vocabulary_size(logits: tf.Tensor) -> int:
    if logits.shape.rank is None or logits.shape[-1] is None:
        raise ValueError("The step function must return logits of a known vocabulary size.")
    return int(logits.shape[-1])


def _members(ids: Iterable[int], size: int) -> np.ndarray:
    return np.isin(np.arange(size), list(ids))


def _lengths(prefix: tf.Tensor) -> tf.Tensor:
    return tf.math.count_nonzero(prefix, axis=1, dtype=tf.int32)
