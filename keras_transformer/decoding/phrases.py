"""Phrases that an output must hold, after Post and Vilar (2018).

A hypothesis may end only once it has written them all. So that one always can, the beam is shared:
beside the likeliest hypotheses it keeps those that no other beats in both likelihood and progress.
"""

import dataclasses
from typing import NamedTuple

import tensorflow as tf

from keras_transformer.decoding.branching import seldom
from keras_transformer.decoding.candidates import Candidates, Offer, pick, side_by_side, top
from keras_transformer.decoding.rules import IMPOSSIBLE, Progress

_OF_EACH_BEAM = 3  # Its own likeliest tokens that are weighed. The first may be a barred one.
_PHRASES_OF_EACH_BEAM = 4  # Those that it is offered to go on with, however many it lacks.
_A_BYTE = 100.0  # Outweighs a difference in log-probability.


class _State(NamedTuple):
    matched: tf.Tensor  # (sentences, beams, phrases, forms): the bytes of each that end the text.
    met: tf.Tensor  # (sentences, beams, phrases).


@dataclasses.dataclass(frozen=True, kw_only=True)
class Phrases:
    """The `constraints` of a beam search. A phrase starts with a token, and may end inside one.

    A hypothesis whose likeliest token is the end may go on only with a phrase that it lacks. One
    that reaches the length limit ends as it is, if no other has met more.

    Attributes:
        forms: Strings (sentences, phrases, forms). Any form meets its phrase. Blank ones pad.
        next_ids: (sentences, phrases, bytes): after so many bytes of the first form, the token that
            goes on with it. 0 where none does.
        after: (sentences, phrases): the phrase that must be met before this one counts, or -1.
        strict: (sentences, phrases): whether it is barred wherever it would not count.
        spellings: The text of each id.
        end_id: Ends a hypothesis.
    """

    forms: tf.Tensor
    next_ids: tf.Tensor
    after: tf.Tensor
    strict: tf.Tensor
    spellings: tf.Tensor
    end_id: int

    def start(self) -> _State:
        forms = self.forms[:, None]
        return _State(tf.zeros_like(forms, tf.int32), tf.equal(forms[..., 0], ""))

    def revise(
        self, best: Candidates, offer: Offer, states: _State, rows: tf.Tensor, progress: Progress
    ) -> Candidates:
        def revised() -> Candidates:
            own = {name: tf.gather(getattr(self, name), rows) for name in _PER_SENTENCE}
            return dataclasses.replace(self, **own)._revised(best, offer, states, progress)

        return seldom(tf.reduce_any(tf.gather(self.forms, rows) != ""), revised, lambda: best)

    def _revised(
        self, best: Candidates, offer: Offer, states: _State, progress: Progress
    ) -> Candidates:
        in_prefix = progress.position < tf.math.count_nonzero(progress.prefix, 1, dtype=tf.int32)
        at_limit = progress.position >= progress.max_lengths
        parents, tokens, totals = self._widened(best, offer, states, ~(in_prefix | at_limit))

        before = pick(states, parents)
        matched, written = self._read(before.matched, tokens)
        strict, forced = self.strict[:, None], in_prefix[:, None, None]
        counts = self._is_due(before.met) | (strict & forced)
        after = _State(matched, before.met | (written & counts))
        totals = tf.where(tf.reduce_any(written & strict & ~counts, axis=2), IMPOSSIBLE, totals)

        gain = tf.where(totals > IMPOSSIBLE, self._gain(after), -1.0)
        has_most = at_limit[:, None] & tf.equal(gain, tf.reduce_max(gain, 1, keepdims=True))
        ended = tf.equal(tokens, self.end_id)
        totals = tf.where(ended & ~(tf.reduce_all(after.met, 2) | has_most), IMPOSSIBLE, totals)
        priorities = _priorities(tf.where(ended, IMPOSSIBLE, totals), gain)
        return Candidates(parents, tokens, totals, priorities, after)

    def _widened(
        self, best: Candidates, offer: Offer, states: _State, is_free: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """`best`, each beam's own likeliest tokens, and the next token of phrases that it lacks."""
        wanted = self._next_ids(states.matched)
        under_way = tf.where(wanted > 0, tf.cast(states.matched[..., 0], tf.float32), 0.0)
        wanted = tf.where(wanted > 0, wanted, self.next_ids[:, None, :, 0])
        logits = tf.gather(
            offer.logits, tf.concat([offer.tokens[..., :1], wanted], 2), batch_dims=2
        )
        log_probs = logits[..., 1:] - logits[..., :1] + offer.log_probs[..., :1]
        log_probs = tf.where(
            self._is_due(states.met) & is_free[:, None, None], log_probs, IMPOSSIBLE
        )
        # Those that are furthest under way come first, and then the likeliest.
        _, offered = top(log_probs + _A_BYTE * under_way, _PHRASES_OF_EACH_BEAM)
        wanted, log_probs = (tf.gather(x, offered, batch_dims=2) for x in (wanted, log_probs))

        # A beam that would end has said all else, and given the choice it would ramble on.
        is_spent = tf.equal(offer.tokens[..., 0], self.end_id)
        is_spent &= tf.reduce_any((wanted > 0) & (log_probs > IMPOSSIBLE), 2)
        best = best._replace(totals=tf.where(pick(is_spent, best.parents), IMPOSSIBLE, best.totals))
        own = tf.where(is_spent[..., None], IMPOSSIBLE, offer.log_probs[..., :_OF_EACH_BEAM])

        tokens = tf.concat([offer.tokens[..., :_OF_EACH_BEAM], wanted], 2)
        log_probs = tf.concat([own, log_probs], 2)
        has_phrases = tf.reduce_any(self.forms != "", axis=(1, 2))[:, None, None]
        totals = offer.scores[..., None] + log_probs
        totals = tf.where(has_phrases & (totals > IMPOSSIBLE), totals, IMPOSSIBLE)
        parents = tf.zeros_like(tokens) + tf.range(tf.shape(tokens)[1])[:, None]
        parents, tokens, totals = (
            tf.concat([old, side_by_side(new)], 1)
            for old, new in zip(best[:3], (parents, tokens, totals), strict=True)
        )
        places = tf.range(tf.shape(tokens)[1])
        earlier = (places < places[:, None]) & (totals > IMPOSSIBLE)[:, None]
        repeats = _pairs_equal(parents) & _pairs_equal(tokens) & earlier
        return parents, tokens, tf.where(tf.reduce_any(repeats, 2), IMPOSSIBLE, totals)

    def _read(self, matched: tf.Tensor, tokens: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The matches after those tokens, and which phrases they complete."""
        spellings = tf.gather(self.spellings, tf.minimum(tokens, tf.size(self.spellings) - 1))
        # Strings are slow, and most tokens neither start a given form nor find it under way.
        places = tf.where((matched > 0) | _start_alike(spellings, self.forms))
        forms = tf.gather_nd(self.forms, tf.gather(places, [0, 2, 3], axis=1))
        texts, so_far = tf.gather_nd(spellings, places[:, :2]), tf.gather_nd(matched, places)

        def going_on(start: tf.Tensor) -> tf.Tensor:
            expected = tf.strings.substr(forms, start, tf.strings.length(texts))
            size = tf.strings.length(expected)
            fits = tf.equal(tf.strings.substr(texts, tf.zeros_like(size), size), expected)
            return tf.where(fits, start + size, 0)

        so_far = tf.maximum(going_on(so_far), going_on(tf.zeros_like(so_far)))
        is_whole = tf.equal(so_far, tf.strings.length(forms)) & (so_far > 0)
        shape = tf.shape(matched, tf.int64)
        written = tf.scatter_nd(places[:, :3], tf.cast(is_whole, tf.int32), shape[:3]) > 0
        return tf.where(written[..., None], 0, tf.scatter_nd(places, so_far, shape)), written

    def _is_due(self, met: tf.Tensor) -> tf.Tensor:
        earlier_met = tf.gather(met, tf.maximum(self.after, 0), axis=2, batch_dims=1)
        return ~met & (earlier_met | (self.after < 0)[:, None])

    def _next_ids(self, matched: tf.Tensor) -> tf.Tensor:
        by_phrase = tf.transpose(matched[..., 0], (0, 2, 1))
        return tf.transpose(tf.gather(self.next_ids, by_phrase, batch_dims=2), (0, 2, 1))

    def _gain(self, state: _State) -> tf.Tensor:
        """The phrases met, and the share of one that is under way and can be finished."""
        lengths = tf.maximum(tf.strings.length(self.forms[:, None, :, 0]), 1)
        shares = tf.cast(state.matched[..., 0], tf.float32) / tf.cast(lengths, tf.float32)
        under_way = self._is_due(state.met) & (self._next_ids(state.matched) > 0)
        met = tf.cast(state.met & (self.forms[:, None, :, 0] != ""), tf.float32)
        return tf.reduce_sum(met, 2) + tf.reduce_max(tf.where(under_way, shares, 0.0), 2)


_PER_SENTENCE = ("forms", "next_ids", "after", "strict")


def _start_alike(texts: tf.Tensor, forms: tf.Tensor) -> tf.Tensor:
    """(sentences, texts, phrases, forms): whether the first two bytes agree, as far as both go."""

    def start(strings: tf.Tensor, size: int) -> tf.Tensor:
        return tf.strings.to_hash_bucket_fast(tf.strings.substr(strings, 0, size), 2**62)

    texts, forms = texts[..., None, None], forms[:, None]
    of_texts, of_forms = start(texts, 2), start(forms, 2)
    is_short = tf.equal(of_texts, start(forms, 1)) | tf.equal(start(texts, 1), of_forms)
    return tf.equal(of_texts, of_forms) | is_short


def _priorities(totals: tf.Tensor, gain: tf.Tensor) -> tf.Tensor:
    """The likeliest, the furthest, the others that none beats in both, and then all the rest."""
    count = tf.shape(totals)[1]
    places = tf.range(count)
    others, own = totals[:, None], totals[..., None]
    likelier = (others > own) | (tf.equal(others, own) & (places < places[:, None]))
    rank = tf.math.count_nonzero(likelier, 2, dtype=tf.int32)
    gain = tf.where(totals > IMPOSSIBLE, gain, -1.0)
    unbeaten = ~tf.reduce_any(likelier & (gain[:, None] >= gain[..., None]), 2)
    furthest = unbeaten & tf.equal(gain, tf.reduce_max(gain, 1, keepdims=True))
    tier = tf.where(tf.equal(rank, 0), 3, tf.where(furthest, 2, tf.cast(unbeaten, tf.int32)))
    return tf.where(totals > IMPOSSIBLE, tf.cast(tier * count - rank, tf.float32), IMPOSSIBLE)


def _pairs_equal(values: tf.Tensor) -> tf.Tensor:
    return tf.equal(values[:, None], values[..., None])
