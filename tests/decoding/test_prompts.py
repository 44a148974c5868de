"""A decoder alone reads a batch of prompts in one pass, and continues each as it would alone."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.decoding import TokenRules, beam_search, sample

START, END = 1, 2
RULES = TokenRules(start_id=START, end_id=END)
PROMPTS = [[START, 5, 6, 7, 8, 9], [4], [], [START, 9, END, 3]]
LIMITS = [3, 1, 4, 2]


class LanguageModel:
    def __init__(self, scheme=None):
        keras.utils.set_random_seed(0)
        positions = {"learned_positions": True, "max_length": 9}
        self.embedding = kt.layers.PositionalEmbedding(
            10, 8, **({"add_positions": False} if scheme else positions)
        )
        self.decoder = kt.layers.Decoder(
            num_layers=1, num_heads=2, d_ff=8, cross_attention=False, position_scheme=scheme
        )
        self.head = keras.layers.Dense(10)
        self.log_probs([START])
        self.shapes = []

    def log_probs(self, ids):
        """By a plain call, with no cache and no padding."""
        logits = self.head(self.decoder(self.embedding(np.array([ids]))))
        return tf.nn.log_softmax(logits)[0].numpy()

    def score(self, prompt, tokens):
        labels = [*tokens, END]
        log_probs = self.log_probs([*(prompt or [START]), *tokens])[-len(labels) :]
        return log_probs[range(len(labels)), labels].sum() / ((5 + len(labels)) / 6) ** 0.6

    def step(self, ids, positions, cache, context):
        self.shapes.append(tuple(ids.shape))
        x, cache = self.decoder.step(self.embedding(ids, positions), cache, mask=ids != 0)
        return self.head(x[:, -1]), cache

    def search(self, prompt, limits, search=beam_search, **options):
        cache = self.decoder.empty_cache(tf.size(limits), masked=True)
        return search(self.step, cache, rules=RULES, max_lengths=limits, prompt=prompt, **options)


@pytest.fixture(scope="module")
def model():
    return LanguageModel()


def outputs(found):
    return [np.trim_zeros(ids, "b").tolist() for ids in found.ids[:, 0].numpy()]


def assert_scores_are_the_models(model, found):
    expected = [model.score(*pair) for pair in zip(PROMPTS, outputs(found), strict=True)]
    np.testing.assert_allclose(found.scores[:, 0], expected, atol=1e-5)


@pytest.mark.parametrize("scheme", [None, "rotary", "relative"])
def test_each_prompt_is_continued_as_it_is_alone(scheme):
    model = LanguageModel(scheme)
    found = model.search(PROMPTS, LIMITS)
    assert model.shapes[0] == (4, 6)
    assert {length for _, length in model.shapes[1:]} == {1}
    assert len(model.shapes) <= max(LIMITS) + 1
    alone = [outputs(model.search([p], [n]))[0] for p, n in zip(PROMPTS, LIMITS, strict=True)]
    assert outputs(found) == alone
    assert_scores_are_the_models(model, found)


def test_one_graph_takes_padding_on_either_side(model):
    specs = [tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([None], tf.int32)]
    search = tf.function(lambda *inputs: model.search(*inputs), specs, autograph=False)
    expected = outputs(model.search(tf.ragged.constant(PROMPTS), LIMITS))
    for side in ("pre", "post"):
        found = search(keras.utils.pad_sequences(PROMPTS, 20, padding=side), LIMITS)
        assert outputs(found) == expected
        assert_scores_are_the_models(model, found)
    assert search(tf.zeros((0, 0), tf.int32), []).scores.shape == (0, 1)


class Likeliest:
    def compute_probabilities(self, logits):
        return logits

    def get_next_token(self, probabilities):
        return tf.argmax(probabilities, axis=-1)


def test_sampling_continues_prompts_as_plain_calls_do(model):
    found = model.search(PROMPTS, LIMITS, sample, sampler=Likeliest())
    for prompt, limit, tokens in zip(PROMPTS, LIMITS, outputs(found), strict=True):
        greedy = []
        while len(greedy) < limit:
            log_probs = model.log_probs([*(prompt or [START]), *greedy])[-1]
            token = max(range(END + (not greedy), 10), key=log_probs.__getitem__)
            if token == END:
                break
            greedy.append(token)
        assert tokens == greedy
    assert_scores_are_the_models(model, found)


def test_a_prefix_follows_the_prompt(model):
    found = model.search(PROMPTS, LIMITS, prefix=[[7, 7], [], [], [8]])
    assert (outputs(found)[0][:2], outputs(found)[3][:1]) == ([7, 7], [8])
    assert_scores_are_the_models(model, found)


def test_the_logits_of_every_position_are_taken_too():
    def step(ids, positions, cache, context):
        return tf.one_hot(ids + 1, 10, 9.0), cache

    found = beam_search(step, (), rules=RULES, max_lengths=2, prompt=[[3, 4], [7]], beam_size=1)
    assert outputs(found) == [[5, 6], [8, 9]]


def test_mistakes_are_named(model):
    with pytest.raises(ValueError, match="`prompt` must be a row of ids"):
        model.search([5, 6], [3])
    with pytest.raises(ValueError, match="2 in `prompt`"):
        model.search([[5], [6]], [3])
    cache = model.decoder.empty_cache(1)
    with pytest.raises(ValueError, match="masked=True"):
        beam_search(model.step, cache, rules=RULES, max_lengths=3, prompt=[[5]])
    rules = TokenRules(start_id=0, end_id=END)
    with pytest.raises(ValueError, match="`start_id`"):
        beam_search(model.step, cache, rules=rules, max_lengths=3, prompt=[[]])
