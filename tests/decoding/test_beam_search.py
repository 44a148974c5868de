import collections
import itertools

import numpy as np
import pytest
import tensorflow as tf

from keras_transformer.decoding import TokenRules, beam_search
from keras_transformer.decoding.likeliest import likeliest_tokens
from keras_transformer.decoding.rules import Progress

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


def test_a_limit_of_nothing_gives_empty_outputs():
    model = ToyModel(0)
    ids, scores = model.search([0, 1], 0)
    assert ids == [[[]], [[]]]
    assert scores[:, 0] == pytest.approx([model.score(s, [], 0.6) for s in (0, 1)], 1e-5)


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


@pytest.mark.parametrize("size", [32129, 4000, 1031, 70])
@pytest.mark.parametrize("banned", ["none", "a run", "scattered", "nearly all"])
def test_midway_the_best_allowed_tokens_keep_the_models_own_log_probabilities(size, banned):
    rng = np.random.default_rng(size)
    banned_ids = {
        "none": [],
        "a run": range(size // 2, size),
        "scattered": rng.choice(range(3, size), size // 20),
        "nearly all": range(6, size),
    }[banned]
    never = [0, START, *banned_ids]
    logits = (rng.normal(size=(3, 2, size)) * 3).astype("float32")
    logits[0, 0, never] += 200  # Their blocks have the best maxima, and hide no other's tokens.
    logits[1, 0, -1] = 20
    logits[2] -= 300
    rules = TokenRules(start_id=START, end_id=END, banned_ids=banned_ids)
    midway = Progress(
        tf.constant(2), tf.fill((3, 2), 3), tf.fill([3], 9), tf.zeros((3, 0), "int32")
    )
    values, tokens = (t.numpy() for t in likeliest_tokens(tf.constant(logits), rules, midway, 8))

    expected = logits - np.logaddexp.reduce(logits.astype("float64"), axis=2, keepdims=True)
    expected[..., never] = -np.inf
    np.testing.assert_allclose(values, -np.sort(-expected)[..., :8], atol=1e-4)
    possible = np.isfinite(values)
    np.testing.assert_array_equal(tokens[possible], np.argsort(-expected)[..., :8][possible])


def test_the_rules_of_a_subclass_hold_at_every_position():
    class NoRepeats(TokenRules):
        def apply(self, log_probs, *, position, last_ids, max_lengths, prefix):
            log_probs += tf.one_hot(last_ids, SIZE, -np.inf, 0.0)
            return super().apply(
                log_probs,
                position=position,
                last_ids=last_ids,
                max_lengths=max_lengths,
                prefix=prefix,
            )

    model = ToyModel(0, bias=[0, 0, -30, 9, 0, 0])
    [[tokens]], _ = model.search([0], 6, NoRepeats(start_id=START, end_id=END), length_penalty=5)
    assert len(tokens) > 3
    assert all(a != b for a, b in itertools.pairwise(tokens))


def plain_search(model, sentence, limit, beam_size, n_best, alpha):
    """A beam search with early stopping on lists: its best outputs, and how many steps it took."""
    live, finished = [(0.0, [])], []
    for position in range(limit + 1):
        allowed = [END] if position == limit else [*WORDS, END][: 3 + bool(position)]
        grown = [
            (total + model.log_probs(sentence, tokens)[token], [*tokens, token])
            for total, tokens in live
            for token in allowed
        ]
        grown = sorted(grown, reverse=True)[: 2 * beam_size]
        finished += [
            (model.score(sentence, t[:-1], alpha), t[:-1]) for _, t in grown if t[-1] == END
        ]
        finished = sorted(finished, reverse=True)[:n_best]
        live = [hypothesis for hypothesis in grown if hypothesis[1][-1] != END][:beam_size]
        ending_now = live[0][0] / ((5 + position + 2) / 6) ** alpha if live else -np.inf
        if len(finished) == n_best and ending_now <= finished[-1][0]:
            break
    return [tokens for _, tokens in finished], position + 1


@pytest.mark.parametrize("n_best", [1, 2])
def test_early_stopping_ends_a_sentence_once_its_best_live_hypothesis_would_lose(n_best):
    model, steps = ToyModel(3), collections.Counter()
    step = model.step
    model.step = lambda *state: steps.update(state[-1].numpy().tolist()) or step(*state)
    options = {"beam_size": 3, "n_best": n_best, "length_penalty": 1.5}
    found, _ = model.search(list(range(20)), 9, stopping="early", **options)
    expected = [plain_search(model, sentence, 9, 3, n_best, 1.5) for sentence in range(20)]
    assert list(zip(found, steps.values(), strict=True)) == expected
    early = steps.total()
    model.search(list(range(20)), 9, stopping="exact", **options)
    assert steps.total() - early > early


@pytest.mark.parametrize("start_id", [0, END])
def test_the_start_may_be_padding_or_the_end(start_id):
    def step(ids, position, cache, context):
        assert context is None
        # The start is followed by 3, that by 4, and that by the end.
        return tf.one_hot(tf.gather([3, 5, 3, 4, END, 5], ids), SIZE, 9.0), cache

    rules = TokenRules(start_id=start_id, end_id=END)
    found = beam_search(step, (), None, rules=rules, max_lengths=[3])
    assert found.ids.numpy().tolist() == [[[3, 4, 0]]]


@pytest.mark.parametrize(
    "form",
    [
        lambda: [[5, 4], [], [3]],
        lambda: [np.array([5, 4]), (), tf.constant([3])],
        lambda: tf.ragged.constant([[5, 4], [], [3]], tf.int64),
        lambda: np.array([[0, 5, 4], [0, 0, 0], [0, 0, 3]]),
        lambda: tf.constant([[0, 5, 0, 4], [0, 0, 0, 0], [0, 3, 0, 0]]),
    ],
)
def test_a_prefix_is_read_alike_in_every_form_and_one_limit_serves_all(form):
    model = ToyModel(0)
    ids, scores = model.search([0, 1, 2], 4, prefix=form())
    expected_ids, expected = model.search([0, 1, 2], [4] * 3, prefix=[[5, 4], [0, 0], [3, 0]])
    assert (ids, scores.tolist()) == (expected_ids, expected.tolist())
    assert (ids[0][0][:2], ids[2][0][:1]) == ([5, 4], [3])


def test_in_a_graph_a_prefix_outside_the_vocabulary_empties_only_its_own_row():
    model = ToyModel(0)

    @tf.function(input_signature=[tf.TensorSpec([None, None], tf.int32)], autograph=False)
    def search(prefix):
        rows = tf.shape(prefix)[0]
        cache = {"history": tf.zeros((rows, 0), tf.int32)}
        return beam_search(
            model.step, cache, tf.range(rows), rules=RULES, max_lengths=4, prefix=prefix
        )

    scores = search([[0, 4], [99, 0], [-1, 3]]).scores[:, 0].numpy().tolist()
    assert scores == pytest.approx([model.search([0], 4, prefix=[[4]])[1].item(), -np.inf, -np.inf])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("max_lengths", v) for v in (None, "5", -1, True, np.inf, 2**40, [[3], [3]], [3] * 3)],
        *[("prefix", v) for v in ([3, 4], "ab", [["a"], ["b"]], [[3]], [[[3]], [[3]]])],
        *[("prefix", [[3], [i]]) for i in (-1, 3.5, SIZE, 2**32 + 3)],
        *[("beam_size", v) for v in (0, 2.5, "4", None, True)],
        *[("n_best", v) for v in (0, 1.0, None, np.int64(5))],
        *[("length_penalty", v) for v in (-1, np.nan, np.inf, None, "0.6")],
        ("stopping", "never"),
        ("rules", {"start_id": 1, "end_id": 2}),
        ("cache", {"history": np.zeros((3, 0), "int32")}),
        ("context", 7),
    ],
    ids=str,
)
def test_an_argument_without_a_clear_meaning_is_refused_by_name(name, value):
    cache = {"history": tf.zeros((2, 0), tf.int32)}
    good = {"cache": cache, "context": tf.range(2), "rules": RULES, "max_lengths": [3, 3]}
    with pytest.raises(ValueError, match=f"`{name}`"):
        beam_search(ToyModel(0).step, **{**good, name: value})


def test_one_limit_is_refused_where_nothing_counts_the_sentences():
    with pytest.raises(ValueError, match="`max_lengths` must be a list"):
        beam_search(ToyModel(0).step, (), rules=RULES, max_lengths=5)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("end_id", v) for v in (0, -1, SIZE, 2.0, None, [2, 3])],
        *[("start_id", v) for v in (-1, SIZE, "<s>")],
        *[("banned_ids", v) for v in (["<unk>"], [1.5], None)],
    ],
    ids=str,
)
def test_an_id_that_cannot_work_is_refused_by_name(name, value):
    with pytest.raises(ValueError, match=f"`{name}`"):
        ToyModel(0).search([0], 3, TokenRules(**{"start_id": START, "end_id": END, name: value}))
