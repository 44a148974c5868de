import collections
import concurrent.futures

import keras
import keras_nlp
import numpy as np
import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.decoding import TokenRules, beam_search, sample
from keras_transformer.translator.sampling import Sampling, _sampler

START, END = 1, 2
RULES = TokenRules(start_id=START, end_id=END, banned_ids=[3])
# Half of the probability is on padding, the start, the end and a banned id.
PROBABILITIES = np.array([0.1, 0.1, 0.1, 0.2, 0.25, 0.15, 0.075, 0.025], "float32")


def constant_step(ids, position, cache, context):
    return tf.tile(np.log(PROBABILITIES)[None], [tf.shape(ids)[0], 1]), cache


def sampler(**settings):
    return _sampler(Sampling(**settings), len(PROBABILITIES))


@pytest.mark.parametrize(
    ("settings", "weights"),
    [
        ({}, [10, 6, 3, 1]),
        ({"top_k": 2}, [10, 6, 0, 0]),
        ({"top_k": 1000}, [10, 6, 3, 1]),
        ({"top_p": 0.9}, [10, 6, 3, 0]),
        ({"top_p": 0.9, "top_k": 2}, [10, 6, 0, 0]),
        ({"top_p": 1.0}, [10, 6, 3, 1]),
        ({"temperature": 0.5}, [100, 36, 9, 1]),
        ({"temperature": 1e-300}, [1, 0, 0, 0]),
    ],
)
def test_draws_follow_the_settings_among_the_allowed_tokens(settings, weights):
    found = sample(
        constant_step, (), sampler=sampler(**settings), rules=RULES, max_lengths=[1] * 8000
    )
    shares = np.bincount(found.ids[:, 0, 0], minlength=8) / 8000
    expected = np.array([0, 0, 0, 0, *weights]) / sum(weights)
    np.testing.assert_allclose(shares, expected, atol=0.02)
    assert ((shares > 0) == (expected > 0)).all()


def test_each_row_keeps_its_prefix_and_limit_and_gets_the_models_own_score():
    limits, prefix = [2, 6, 1] * 40, [[7, 0], [6, 7], [0, 0]] * 40
    found = sample(
        constant_step,
        (),
        sampler=sampler(temperature=3.0),
        rules=RULES,
        max_lengths=limits,
        prefix=prefix,
        length_penalty=0.8,
    )
    lengths = collections.defaultdict(set)
    for ids, score, limit, start in zip(
        found.ids[:, 0].numpy(), found.scores[:, 0].numpy(), limits, prefix, strict=True
    ):
        ids, start = np.trim_zeros(ids, "b").tolist(), [i for i in start if i]
        assert ids[: len(start)] == start
        assert min(ids) >= 4
        total = np.log(PROBABILITIES[[*ids, END]]).sum()
        assert score == pytest.approx(total / ((6 + len(ids)) / 6) ** 0.8, rel=1e-5)
        lengths[limit].add(len(ids))
    assert lengths == {1: {1}, 2: {1, 2}, 6: {2, 3, 4, 5, 6}}


def test_cache_and_context_follow_their_rows_as_others_end():
    transitions = np.random.default_rng(0).normal(size=(5, 8)).astype("float32")

    def step(ids, position, cache, context):
        cache = tf.concat([cache, ids[:, None]], axis=1)
        return tf.gather(transitions, (tf.reduce_sum(cache, 1) + context) % 5), cache

    state = (step, tf.zeros((5, 0), tf.int32), tf.range(5))
    arguments = {"rules": RULES, "max_lengths": [7, 1, 4, 2, 6]}
    greedy = keras_nlp.samplers.GreedySampler()
    found = tf.function(lambda: sample(*state, sampler=greedy, **arguments), autograph=False)()
    expected = beam_search(*state, beam_size=1, **arguments)
    np.testing.assert_array_equal(found.ids, expected.ids)
    np.testing.assert_allclose(found.scores, expected.scores, rtol=1e-6)


@pytest.mark.parametrize("logit_of_the_end", [-np.inf, np.nan])
def test_a_model_that_cannot_end_gives_an_empty_place(logit_of_the_end):
    def step(ids, position, cache, context):
        return tf.constant([[0, 0, logit_of_the_end, 0, 0, 0, 0, 0]], tf.float32), cache

    found = sample(step, (), sampler=sampler(top_k=2), rules=RULES, max_lengths=[3])
    assert found.ids.numpy().tolist() == [[[0, 0, 0]]]
    assert found.scores.numpy().tolist() == [[-np.inf]]


@pytest.fixture
def texts(pairs):
    return [source for source, _ in pairs[-12:]]


@pytest.fixture
def draw(translator):
    return lambda texts, **more: translator.sample(texts, top_k=20, temperature=2.0, **more)


def test_the_same_seed_gives_the_same_results(draw, texts):
    first = draw(texts, seed=1)
    others = [tuple(draw(texts, seed=seed)) for seed in (0, -1, 2**70, None, None)]
    assert len({tuple(first), *others}) == 6
    assert draw(texts, seed=np.int64(1)) == first
    with concurrent.futures.ThreadPoolExecutor(2) as threads:
        assert list(threads.map(lambda _: draw(texts, seed=1), range(4))) == [first] * 4


def test_without_a_seed_keras_global_seed_holds(draw, texts):
    def after_seeding():
        keras.utils.set_random_seed(7)
        return draw(texts)

    draw(texts)  # Tracing makes layers, which take seeds of their own.
    assert after_seeding() == after_seeding()


def test_a_new_seed_or_batch_size_does_not_retrace(draw, texts, translator, monkeypatch):
    draw(texts, seed=0)
    monkeypatch.setattr(kt.Transformer, "decode_step", lambda *_: pytest.fail("traced again"))
    assert len(draw(texts[:3], seed=12345)) == 3


def test_equal_texts_are_drawn_apart_and_blank_ones_stay_blank(draw, texts):
    *repeats, blank, lines, long = draw([texts[0]] * 8 + ["", "A dog.\n\nA cat.", "a" * 10_001])
    assert len({result.text for result in repeats}) > 1
    assert (blank.text, blank.status, long.status) == ("", "ok", "too_long")
    assert [bool(line) for line in lines.text.split("\n")] == [True, False, True]
    assert draw([]) == []


@pytest.mark.slow
def test_the_likeliest_token_alone_is_greedy_decoding(translator, texts):
    texts = [*texts, "A dog sees a cat. A man hears a bird."]
    drawn = translator.sample(texts, top_p=1e-6, split=False)
    greedy = translator.with_settings(beam_size=1).translate_with_scores(texts, split=False)
    assert [(r.text, r.status) for r in drawn] == [(r.text, r.status) for r in greedy]
    assert [r.score for r in drawn] == pytest.approx([r.score for r in greedy], abs=1e-4)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("top_k", 0),
        ("top_k", 1.5),
        ("top_p", 0),
        ("top_p", 1.1),
        ("temperature", 0),
        ("temperature", float("nan")),
        ("seed", "lucky"),
    ],
)
def test_a_wrong_setting_is_named(translator, name, value):
    with pytest.raises(kt.InputError, match=f"'{name}'.*Received {value!r}"):
        translator.sample(["A dog."], **{name: value})


def test_an_export_refuses_sampling_and_attention_with_the_reason(exported):
    loaded = kt.Translator.load(exported)
    for refused in (lambda: loaded.sample(["A dog."]), lambda: loaded.attention("A dog.")):
        with pytest.raises(kt.InputError, match=r"is an export.*Use the run folder"):
            refused()
