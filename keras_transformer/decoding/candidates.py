"""The continuations that one step of a search chooses among, and who may revise them."""

from typing import Any, NamedTuple, Protocol

import tensorflow as tf

from keras_transformer.decoding.rules import IMPOSSIBLE, Progress


class Candidates(NamedTuple):
    """Each is (sentences, candidates).

    Attributes:
        parents: The beam that it continues.
        tokens: What it adds.
        totals: The log-probability of the whole.
        priorities: The highest stay live. The likeliest that has not ended must come first.
        states: Any nest that the constraints keep for each.
    """

    parents: tf.Tensor
    tokens: tf.Tensor
    totals: tf.Tensor
    priorities: tf.Tensor
    states: Any


class Offer(NamedTuple):
    """What a step knows of each beam: (sentences, beams), and then tokens.

    Attributes:
        scores: The log-probability so far.
        logits: Of the whole vocabulary.
        log_probs, tokens: The few that were proposed, best first.
    """

    scores: tf.Tensor
    logits: tf.Tensor
    log_probs: tf.Tensor
    tokens: tf.Tensor

    def best(self, count: int, end_id: int, states: Any) -> Candidates:
        """The likeliest of all beams' proposals, each with its parent's state."""
        totals = side_by_side(self.scores[..., None] + self.log_probs)
        totals, chosen = top(totals, count)
        parents, tokens = (
            chosen // tf.shape(self.tokens)[2],
            pick(side_by_side(self.tokens), chosen),
        )
        priorities = tf.where(tf.equal(tokens, end_id), IMPOSSIBLE, totals)
        return Candidates(parents, tokens, totals, priorities, pick(states, parents))


class Constraints(Protocol):
    """Demands on the outputs. They keep a state for each hypothesis, which the search carries."""

    def start(self) -> Any:
        """The state of each sentence's one empty hypothesis: a nest of (sentences, 1, ...)."""

    def revise(
        self, best: Candidates, offer: Offer, states: Any, rows: tf.Tensor, progress: Progress
    ) -> Candidates:
        """May add candidates, rule some out and rank them. `rows` are the sentences still open."""


def side_by_side(per_beam: tf.Tensor) -> tf.Tensor:
    return tf.reshape(per_beam, (tf.shape(per_beam)[0], -1))


def top(values: tf.Tensor, count: int) -> tuple[tf.Tensor, tf.Tensor]:
    return tf.math.top_k(values, tf.minimum(count, tf.shape(values)[-1]))


def pick(nest: Any, columns: tf.Tensor) -> Any:
    return tf.nest.map_structure(lambda values: tf.gather(values, columns, batch_dims=1), nest)
