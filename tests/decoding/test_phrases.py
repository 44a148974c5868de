"""The search under `Phrases`, against brute force on a toy model."""

import functools
import itertools

import numpy as np
import pytest
import tensorflow as tf

from keras_transformer.decoding import Phrases, TokenRules, beam_search

SPELLINGS = ["", "", "", "a", "b", "c", "cb"]
START, END, WORDS, LIMIT = 1, 2, range(3, 7), 4
SIZE = len(SPELLINGS)

# For each sentence its phrases, each with the one that it waits for and whether it is strict.
DEMANDS = [
    [],
    [("ab", -1, False)],
    [("ac", -1, False)],  # It may end inside the token "cb".
    [("a", -1, False), ("a", 0, False)],
    [("b", -1, True), ("a", 0, True)],
    [("ab", -1, False), ("c", -1, True)],
]


def is_allowed(ids, demands):
    """By the text, and by where its tokens start."""
    text = "".join(SPELLINGS[i] for i in ids)
    starts = list(itertools.accumulate((len(SPELLINGS[i]) for i in ids), initial=0))
    met_at = []
    for phrase, after, strict in demands:
        places = [start for start in starts if text.startswith(phrase, start)]
        due = [place for place in places if after < 0 or place > met_at[after]]
        if not due or (strict and len(places) > 1):
            return False
        met_at.append(due[0])
    return True


def phrases():
    padded = [[*own, *[("", -1, False)] * (2 - len(own))] for own in DEMANDS]
    texts, after, strict = ([[p[i] for p in own] for own in padded] for i in range(3))
    next_ids = [[[*map(SPELLINGS.index, text), 0, 0, 0][:3] for text in own] for own in texts]
    return Phrases(
        forms=tf.constant(texts)[..., None],
        next_ids=tf.constant(next_ids),
        after=tf.constant(after),
        strict=tf.constant(strict),
        spellings=tf.constant(SPELLINGS),
        end_id=END,
    )


@functools.cache
def search(beam_size, is_constrained=True, first_ids=None):
    @tf.function(autograph=False)
    def run(table):
        def step(ids, position, cache, _):
            return tf.gather(table[position], ids), cache

        return beam_search(
            step,
            tf.zeros(len(DEMANDS)),
            rules=TokenRules(start_id=START, end_id=END),
            max_lengths=LIMIT,
            beam_size=beam_size,
            length_penalty=0,
            constraints=phrases() if is_constrained else None,
            first_ids=first_ids,
        )

    return run


def toy_model(seed):
    """Log-probabilities by position and last token."""
    logits = 2 * np.random.default_rng(seed).normal(size=(LIMIT + 1, SIZE, SIZE))
    return tf.nn.log_softmax(tf.constant(logits, tf.float32))


def score_of(ids, table):
    return sum(table[i, a, b] for i, (a, b) in enumerate(itertools.pairwise([START, *ids, END])))


@pytest.mark.parametrize("seed", range(5))
def test_a_beam_that_holds_everything_finds_the_best_allowed_output(seed):
    table = toy_model(seed).numpy()
    # Where the end is the likeliest token, the search tries only the phrases that are missing.
    table[..., END] = np.minimum(table[..., END], table[..., WORDS].max(axis=2) - 0.1)
    table = tf.nn.log_softmax(table)
    found, table = search(len(WORDS) ** LIMIT)(table), table.numpy()
    outputs = [ids for n in range(1, LIMIT + 1) for ids in itertools.product(WORDS, repeat=n)]
    for ids, score, demands in zip(found.ids[:, 0], found.scores[:, 0], DEMANDS, strict=True):
        allowed = (output for output in outputs if is_allowed(output, demands))
        best = max(allowed, key=lambda output: score_of(output, table))
        assert tuple(np.trim_zeros(ids.numpy())) == best
        assert float(score) == pytest.approx(score_of(best, table), abs=1e-4)


def test_a_hypothesis_that_would_end_goes_on_only_with_what_it_lacks():
    logits = np.full((LIMIT + 1, SIZE, SIZE), -20, "float32")
    logits[0, :, 5] = logits[1:, :, END] = 0  # The model would write "c", and end.
    logits[1, 5, 5], logits[2, 5, 3] = -1, -1  # "a" comes far more easily after "cc" than "c".
    logits[1, 5, 3], logits[:, 3, 4] = -9, 1
    found = search(2)(tf.constant(logits))
    assert found.ids[1, 0].numpy().tolist() == [5, 3, 4, 0]


def test_a_first_id_meets_no_demand_and_adds_nothing_to_the_score():
    table = toy_model(0)
    # At position 1 the model goes on from the first id, "a", as it did from the start token.
    later = np.concatenate([table[:1] * 2, table])
    later[1, 3] = table[0, START]
    found, expected = search(2, True, 3)(tf.constant(later)), search(2)(table)
    np.testing.assert_array_equal(found.ids, expected.ids)
    np.testing.assert_allclose(found.scores, expected.scores, atol=1e-5)


@pytest.mark.parametrize("seed", range(25))
def test_a_narrow_beam_meets_the_demands_and_leaves_a_free_sentence_alone(seed):
    table = toy_model(seed)
    found, free = search(2)(table), search(2, False)(table)
    for ids, score, demands in zip(found.ids[:, 0], found.scores[:, 0], DEMANDS, strict=True):
        ids = np.trim_zeros(ids.numpy())
        assert is_allowed(ids, demands)
        assert float(score) == pytest.approx(score_of(ids, table.numpy()), abs=1e-4)
    np.testing.assert_array_equal(found.ids[0], free.ids[0])
