"""The likeliest tokens of each row, in few passes over the logits, a step's largest array.

The best k tokens lie in the k blocks of the vocabulary that have the best maxima. So one pass finds
the maxima, and only those blocks are sorted, cleared of banned tokens and normalised.
"""

import numpy as np
import tensorflow as tf

from keras_transformer.decoding.branching import seldom
from keras_transformer.decoding.rules import (
    IMPOSSIBLE,
    Progress,
    TokenRules,
    allowed_log_probs,
    is_midway,
    never_emitted,
    without,
)

_BLOCK_SIZES = range(32, 129)


def likeliest_tokens(
    logits: tf.Tensor,
    rules: TokenRules,
    progress: Progress,
    count: int,
    barred: tf.Tensor | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """The log-probabilities and ids of the `count` best tokens that `rules` allow.

    `logits` are (sentences, beams, vocabulary), and both results (sentences, beams, `count`).
    """
    size, (sentences, beams, _) = logits.shape[-1], tf.unstack(tf.shape(logits), 3)
    confined = rules.confined
    count = min(max(count, 2) if confined else count, size)  # One more, should that be misplaced.

    def under_the_bans() -> tuple[tf.Tensor, tf.Tensor]:
        rows = tf.reshape(logits, (-1, size))
        best, tokens, peak = _top(rows, count, never_emitted(rules, size))
        # A softmax is one fused pass, and its largest value tells what it has divided by.
        logit, share = (tf.gather(x, peak, batch_dims=1) for x in (rows, tf.nn.softmax(rows)))
        return best - logit + tf.math.log(share), tokens

    def under_all_rules() -> tuple[tf.Tensor, tf.Tensor]:
        log_probs = allowed_log_probs(logits, rules, progress, barred)
        return _top(tf.reshape(log_probs, (-1, size)), count, np.zeros(size, bool))[:2]

    if barred is None and type(rules).apply is TokenRules.apply:
        is_plain = is_midway(rules, progress)
        if confined:
            is_plain &= ~tf.reduce_any(tf.equal(progress.last_ids, confined.token))
        best, tokens = seldom(~is_plain, under_all_rules, under_the_bans)
    else:  # These hold at any position, as the rules of a subclass may.
        best, tokens = under_all_rules()
    best, tokens = (tf.reshape(x, (sentences, beams, count)) for x in (best, tokens))
    if not confined:
        return best, tokens
    is_free = confined.may_follow(progress.last_ids, size) | progress.is_forced()[:, None]
    return without(tf.equal(tokens, confined.token) & ~is_free[..., None], best, tokens)


def _top(rows: tf.Tensor, count: int, banned: np.ndarray) -> tuple[tf.Tensor, ...]:
    """Each row's best values that are not banned, their columns, and the column of its maximum."""
    size = len(banned)
    block = min(_BLOCK_SIZES, key=lambda block: (size % block > 0, abs(block - 64)))
    if spare := -size % block:  # No size divides the vocabulary, which costs a copy.
        rows = tf.pad(rows, [[0, 0], [0, spare]], constant_values=IMPOSSIBLE)
    banned = np.pad(banned, (0, spare), "edge").reshape(-1, block)
    blocks = tf.reshape(rows, (-1, *banned.shape))
    maxima = tf.reduce_max(blocks, axis=2)

    # A maximum may be a banned token's. Blocks that are partly banned are therefore always read.
    touched = banned.any(axis=1)
    mixed = touched & ~banned.all(axis=1)
    priorities = tf.where(touched, np.where(mixed, np.inf, -np.inf).astype("float32"), maxima)
    read = min(count + int(mixed.sum()), len(banned))
    _, chosen = tf.math.top_k(priorities, read)
    values = tf.gather(blocks, chosen, batch_dims=1)
    values = tf.where(tf.gather(banned, chosen), IMPOSSIBLE, values)

    best, places = tf.math.top_k(tf.reshape(values, (-1, read * block)), count)
    columns = tf.gather(chosen, places // block, batch_dims=1) * block + places % block
    top_block = tf.math.top_k(maxima).indices
    peak = (
        top_block * block + tf.math.top_k(tf.gather(blocks, top_block[:, 0], batch_dims=1)).indices
    )
    return best, tf.minimum(columns, size - 1), tf.minimum(peak, size - 1)
