"""Which tokens may come next."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

IMPOSSIBLE = float("-inf")


@dataclasses.dataclass(frozen=True, kw_only=True)
class TokenRules:
    """The special ids of a vocabulary. Padding (id 0) and the start token are never emitted.

    Attributes:
        start_id: The first input of the step function.
        end_id: Ends a hypothesis. It cannot come before the first token that is not blank.
        banned_ids: Are never emitted.
        blank_ids: Write no text, so that they alone do not make an output.
        suffix_ids: Would lengthen the word before them, so they may not follow a given prefix.
    """

    start_id: int
    end_id: int
    banned_ids: Sequence[int] = ()
    blank_ids: Sequence[int] = ()
    suffix_ids: Sequence[int] = ()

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
        size = log_probs.shape[-1]
        if size is None:
            raise ValueError("The step function must return logits of a known vocabulary size.")

        def member(ids: Sequence[int]) -> tf.Tensor:
            return tf.constant(np.isin(np.arange(size), ids))

        never = {0, self.start_id, *self.banned_ids} - {self.end_id}
        allowed = log_probs + tf.where(member(list(never)), IMPOSSIBLE, 0.0)
        prefix_lengths = tf.math.count_nonzero(prefix, axis=1, dtype=tf.int32)

        def with_rules_of_start_and_end() -> tf.Tensor:
            blank, end = member(self.blank_ids), member([self.end_id])
            only_blank = (tf.equal(position, 1) & tf.gather(blank, last_ids))[..., None]
            prefix_ended = (tf.equal(position, prefix_lengths) & (position > 0))[:, None, None]
            barred = (tf.equal(position, 0) & end) | (only_blank & (blank | end))
            barred |= prefix_ended & member(self.suffix_ids)

            forced = tf.reduce_sum(prefix[:, position : position + 1], axis=1)
            forced = tf.where(position >= max_lengths, self.end_id, forced)[:, None, None]
            only_forced = tf.where(tf.equal(tf.range(size), forced), log_probs, IMPOSSIBLE)
            return tf.where(forced > 0, only_forced, tf.where(barred, IMPOSSIBLE, allowed))

        # Most steps are past the start and short of the limit, and skip those passes.
        is_special = (position <= tf.maximum(prefix_lengths, 1)) | (position >= max_lengths)
        return tf.cond(tf.reduce_any(is_special), with_rules_of_start_and_end, lambda: allowed)
