import itertools

import numpy as np
import pytest
import tensorflow as tf

from keras_transformer.decoding import TokenRules, beam_search

START, END, WORDS, SIZE = 1, 2, (3, 4, 5), 6
RULES = TokenRules(start_id=START, end_id=END)


class ToyModel:
    """Logits that depend on the sentence and on the whole history, which the cache must carry."""

    def __init__(self, seed, bias=0.0):
        table = np.random.default_rng(seed).normal(size=(997, SIZE)) * 1.5 + bias
        self.table = table.astype("float32")

    def step(self, ids, position, cache, sentences):
        history = tf.concat([cache["history"], ids[:, None]], axis=1)
        sentence = tf.repeat(sentences, tf.size(ids) // tf.size(sentences))
        state = sentence * 101 + tf.reduce_sum(history * 7 ** tf.range(position + 1), axis=1)
        return tf.gather(self.table, state % 997), {"history": history}

    def log_probs(self, sentence, tokens):
        state = sentence * 101 + sum(t * 7**i for i, t in enumerate([START, *tokens]))
        logits = self.table[state % 997].astype("float64")
        return logits - np.log(np.exp(logits).sum())

    def score(self, sentence, tokens, alpha):
        labels = [*tokens, END]
        total = sum(self.log_probs(sentence, labels[:i])[t] for i, t in enumerate(labels))
        return total / ((5 + len(labels)) / 6) ** alpha

    def search(self, sentences, limits, rules=RULES, **options):
        cache = {"history": tf.zeros((len(sentences), 0), tf.int32)}
        context = tf.constant(sentences, tf.int32)
        found = beam_search(self.step, cache, context, rules=rules, max_lengths=limits, **options)
        ids = [[[t for t in row if t] for row in rows] for rows in found.ids.numpy().tolist()]
        return ids, found.scores.numpy()


@pytest.mark.parametrize("alpha", [0.0, 0.6, 2.0])
@pytest.mark.parametrize("seed", range(3))
def test_a_beam_as_wide_as_the_space_equals_brute_force(seed, alpha):
    model, limits = ToyModel(seed), [3, 1, 4]
    ids, scores = model.search([0, 1, 2], limits, beam_size=81, n_best=3, length_penalty=alpha)
    for sentence, limit in enumerate(limits):
        space = [list(t) for n in range(1, limit + 1) for t in itertools.product(WORDS, repeat=n)]
        best = sorted(space, key=lambda tokens: -model.score(sentence, tokens, alpha))[:3]
        assert ids[sentence] == best
        assert scores[sentence] == pytest.approx(
            [model.score(sentence, t, alpha) for t in best], 1e-5
        )


@pytest.mark.parametrize("seed", range(4))
def test_asking_for_n_best_keeps_the_winner_and_scores_equal_rescoring(seed):
    model, sentences = ToyModel(seed), list(range(12))
    one, _ = model.search(sentences, [8] * 12, n_best=1)
    four, scores = model.search(sentences, [8] * 12, n_best=4)
    assert [row[:1] for row in four] == one
    expected = [[model.score(s, tokens, 0.6) for tokens in four[s]] for s in sentences]
    np.testing.assert_allclose(scores, expected, atol=1e-5)


def test_each_sentence_gets_what_it_gets_alone():
    model, limits = ToyModel(0, bias=[0, 0, -2, 0, 0, 0]), [2, 9, 5, 1]
    together, _ = model.search([0, 1, 2, 3], limits)
    assert together == [model.search([s], [limit])[0][0] for s, limit in enumerate(limits)]


def test_a_beam_of_one_is_greedy():
    model = ToyModel(1)
    found, _ = model.search(list(range(10)), [7] * 10, beam_size=1)
    for sentence, [tokens] in enumerate(found):
        greedy = []
        while len(greedy) < 7:
            log_probs = model.log_probs(sentence, greedy)
            token = max([*WORDS, END] if greedy else WORDS, key=log_probs.__getitem__)
            if token == END:
                break
            greedy.append(token)
        assert tokens == greedy


def test_the_limit_ends_each_row_at_its_own_length():
    ids, _ = ToyModel(0, bias=[0, 0, -50, 0, 0, 0]).search([0, 1], [2, 6], beam_size=1)
    assert [len(row[0]) for row in ids] == [2, 6]


def test_the_bound_stops_the_search_long_before_the_limit():
    model, positions = ToyModel(0, bias=[0, 0, 5, 0, 0, 0]), []
    step = model.step
    model.step = lambda ids, position, *rest: (
        positions.append(position) or step(ids, position, *rest)
    )
    model.search([0], [1000], length_penalty=0.0)
    assert 2 <= len(positions) < 6


def test_banned_tokens_never_appear_and_blanks_alone_are_no_output():
    rules = TokenRules(start_id=START, end_id=END, banned_ids=[3], blank_ids=[4])
    model = ToyModel(0, bias=[9, 9, 9, 9, 7, 0])
    ids, _ = model.search(list(range(6)), [5] * 6, rules, n_best=4)
    for tokens in itertools.chain(*ids):
        assert set(tokens) <= {4, 5}
        assert 5 in tokens


def test_outputs_start_with_their_prefix_and_do_not_lengthen_its_last_word():
    rules = TokenRules(start_id=START, end_id=END, suffix_ids=[3])
    model = ToyModel(0, bias=[0, 0, -3, 4, 0, 0])
    ids, scores = model.search([0, 1], [5, 5], rules, prefix=[[5, 4], [0, 0]])
    assert ids[0][0][:2] == [5, 4]
    assert ids[0][0][2:3] != [3]
    assert scores[0, 0] == pytest.approx(model.score(0, ids[0][0], 0.6), abs=1e-5)
    assert ids[1] == model.search([1], [5], rules)[0][0]


def test_one_traced_graph_serves_any_batch_and_agrees_with_eager_runs():
    model = ToyModel(2)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32)])
    def search(sentences):
        cache = {"history": tf.zeros((tf.size(sentences), 0), tf.int32)}
        return beam_search(model.step, cache, sentences, rules=RULES, max_lengths=sentences + 2)

    np.testing.assert_allclose(search([1, 4]).scores, model.search([1, 4], [3, 6])[1], atol=1e-6)
    assert search(tf.zeros([0], tf.int32)).scores.shape == (0, 1)


@pytest.mark.parametrize("size", [4000, 1031])
def test_a_large_vocabulary_is_searched_as_exactly_as_a_small_one(size):
    logits = np.random.default_rng(0).normal(size=(3, size)).astype("float32")
    logits[0, -1], logits[1, 40:44], logits[:, END] = 9, [9, 8, 7, 6], -9

    def step(ids, position, cache, context):
        return tf.where(position == 0, cache, tf.one_hot(END, size, 50.0)), cache

    found = beam_search(step, logits, rules=RULES, max_lengths=[5] * 3, n_best=4)
    assert found.ids[:, :, 0].numpy().tolist() == (np.argsort(-logits[:, 3:])[:, :4] + 3).tolist()


def test_more_best_than_the_beam_is_refused():
    with pytest.raises(ValueError, match="n_best=5, beam_size=4"):
        ToyModel(0).search([0], [3], n_best=5)
