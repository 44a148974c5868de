"""`first_ids`, `min_length` and the rules against repetition, beside plain Python."""

import itertools

import numpy as np
import pytest
import tensorflow as tf

from keras_transformer.decoding import Bans, TokenRules, beam_search, sample

START, END, SIZE = 1, 2, 7
RULES = TokenRules(start_id=START, end_id=END)
TABLE = np.random.default_rng(0).normal(size=(997, SIZE)).astype("float32") * 2
OPTIONS = [
    {"first_ids": [3, END, 5, 6]},
    {"min_length": [6, 0, 20, 3]},
    {"no_repeat_ngram_size": 1},
    {"no_repeat_ngram_size": 2, "min_length": 8, "first_ids": 4},
    {"no_repeat_ngram_size": 3, "min_length": 9},
    {"repetition_penalty": 3.0, "first_ids": [3, 4, 5, 6], "min_length": 4},
]


def step(ids, position, state, _):
    """The logits depend on every id that was fed, and on its position."""
    state = (state * 7 + ids + position) % 997
    return tf.gather(TABLE, state), state


def log_probs(sentence, opening, output, options):
    """The model's own, with -inf at what may not follow `output`; and at the limit."""
    fed, state = [*opening, *output], sentence
    for position, token in enumerate(fed):
        state = (state * 7 + token + position) % 997
    logits, penalty = TABLE[state].astype("float64"), options.get("repetition_penalty", 1)
    for token in set(fed):
        logits[token] *= penalty if logits[token] < 0 else 1 / penalty
    own = logits - np.log(np.exp(logits).sum())
    allowed = np.where(np.arange(SIZE) > START, own, -np.inf)
    if len(output) < max(1, np.broadcast_to(options.get("min_length", 0), 4)[sentence]):
        allowed[END] = -np.inf
    if n := options.get("no_repeat_ngram_size"):
        seen = {tuple(fed[i : i + n]) for i in range(len(fed) - n + 1)}
        allowed[[t for t in range(SIZE) if (*fed, t)[-n:] in seen]] = -np.inf
    return allowed, np.where(np.arange(SIZE) == END, own, -np.inf)


def opening_of(sentence, options):
    first = options.get("first_ids")
    return [START] if first is None else [START, np.broadcast_to(first, 4)[sentence]]


def score(sentence, output, limit, options):
    opening = opening_of(sentence, options)
    total = sum(
        log_probs(sentence, opening, output[:i], options)[i == limit][token]
        for i, token in enumerate([*output, END])
    )
    return total / ((6 + len(output)) / 6) ** 0.6


def greedy(sentence, opening, limit, options):
    output = []
    while len(output) < limit:
        if (token := log_probs(sentence, opening, output, options)[0].argmax()) == END:
            break
        output.append(token)
    return output


def outputs(found):
    return [[token for token in row if token] for row in found.ids[:, 0].numpy().tolist()]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_a_beam_of_one_and_a_greedy_sample_take_the_best_token_that_is_left(options):
    expected = [greedy(s, opening_of(s, options), 10, options) for s in range(4)]
    assert expected != [greedy(s, [START], 10, {}) for s in range(4)]
    arguments = {"rules": RULES, "max_lengths": 10, **options}
    for found in (
        beam_search(step, tf.range(4), beam_size=1, **arguments),
        sample(step, tf.range(4), sampler=Greedy(), **arguments),
    ):
        assert outputs(found) == expected
        scores = [score(s, output, 10, options) for s, output in enumerate(expected)]
        np.testing.assert_allclose(found.scores[:, 0], scores, atol=1e-4)


class Greedy:
    compute_probabilities = staticmethod(tf.nn.softmax)

    def get_next_token(self, probabilities):
        return tf.argmax(probabilities, axis=-1)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_a_beam_as_wide_as_the_space_equals_brute_force(options):
    space = [list(t) for n in (1, 2, 3) for t in itertools.product(range(3, SIZE), repeat=n)]
    found = beam_search(
        step, tf.range(4), rules=RULES, max_lengths=3, beam_size=64, stopping="exact", **options
    )
    best = [max(space, key=lambda output: score(s, output, 3, options)) for s in range(4)]
    assert outputs(found) == best
    scores = [score(s, output, 3, options) for s, output in enumerate(best)]
    np.testing.assert_allclose(found.scores[:, 0], scores, atol=1e-4)


def test_in_a_graph_a_prefix_and_bans_follow_the_first_id_and_may_repeat_it():
    options = {"no_repeat_ngram_size": 1, "min_length": 4}
    bans = Bans(tf.constant([[3], [4]]), tf.zeros(2, tf.int32))

    def search(state, first_ids):
        return beam_search(
            step,
            state,
            rules=RULES,
            max_lengths=4,
            prefix=[[5, 5], [6, 6]],
            first_ids=first_ids,
            bans=bans,
            **options,
        )

    traced = tf.function(search, [tf.TensorSpec([None], tf.int32)] * 2, autograph=False)
    first, second = outputs(traced(tf.range(2), tf.constant([5, 6])))
    assert (first[:2], sorted(first[2:])) == ([5, 5], [4, 6])
    assert (second[:2], sorted(second[2:])) == ([6, 6], [3, 5])


def test_a_prompt_counts_as_written():
    def reading(ids, positions, state, _):
        for column in range(ids.shape[1]):
            _, grown = step(ids[:, column], positions[:, column], state, None)
            state = tf.where(ids[:, column] > 0, grown, state)
        return tf.gather(TABLE, state), state

    prompts = [[1, 3, 4, 3], [5], [6, 6], [4, 5, 4]]
    options = {"no_repeat_ngram_size": 2, "repetition_penalty": 1.5, "min_length": 5}
    found = beam_search(
        reading, tf.range(4), rules=RULES, max_lengths=6, beam_size=1, prompt=prompts, **options
    )
    assert outputs(found) == [greedy(s, prompt, 6, options) for s, prompt in enumerate(prompts)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"first_ids": 0}, "`first_ids` must be an id from 1"),
        ({"first_ids": [[3], [4]]}, "`first_ids` must be an id from 1"),
        ({"first_ids": [3, 4, 5]}, "3 in `first_ids`"),
        ({"first_ids": 3, "prompt": [[1], [1]]}, "Put them in the prompt"),
        ({"min_length": -1}, "`min_length` must be a number of tokens"),
        ({"no_repeat_ngram_size": 1.5}, "`no_repeat_ngram_size` must be an integer"),
        ({"repetition_penalty": 0}, "`repetition_penalty` must be a finite number above 0"),
    ],
)
def test_bad_values_are_refused_by_name(options, message):
    with pytest.raises(ValueError, match=message):
        beam_search(step, tf.range(2), rules=RULES, max_lengths=3, **options)
