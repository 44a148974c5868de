"""The network that inference runs computes what the layers do, under every option."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.decoding import TokenRules, beam_search
from keras_transformer.engine import private_ops
from keras_transformer.engine.choosing import OwnMethods, network_of
from keras_transformer.engine.network import Network
from tests.layers.helpers import randomised

SOURCE = tf.constant([[5, 6, 7, 8, 9, 3], [4, 3, 0, 0, 0, 0], [9, 9, 5, 3, 0, 0]])
TARGET = tf.constant([[2, 7, 8, 0], [2, 4, 5, 6], [2, 0, 0, 0]])
OPTIONS = {
    "the paper's": {},
    "T5's": {
        **{"norm": "rms", "norm_first": True, "use_bias": False, "position_scheme": "relative"},
        **{"gated": True, "activation": "gelu_tanh", "attention_scale": 1.0, "tie_output": False},
        **{"scale_embeddings": False, "key_dim": 6, "value_dim": 3, "output_bias": True},
    },
    "Llama's": {"position_scheme": "rotary", "num_kv_heads": 2, "norm_first": True, "d_ff": 256},
    "learned": {
        **{"learned_positions": True, "max_length": 32, "causal_encoder": True},
        "embedding_norm": True,
        **{"share_embeddings": False, "target_vocab_size": 70, "num_decoder_layers": 1},
    },
}
needs_integers = pytest.mark.skipif(not private_ops.are_present(), reason="needs oneDNN on x86")


def model_with(options):
    sizes = {"num_layers": 2, "d_model": 16, "num_heads": 4, "d_ff": 24}
    return randomised(kt.Transformer(20, **sizes | options))


def network(model, *, is_fixed=True, **settings):
    return network_of(model, is_fixed=is_fixed, **settings)


def searched(net, source, vocab_size, beam_size=3, limits=(19, 2, 11)):
    """Lengths that differ, and that outlast two of the cache's copies."""
    rules = TokenRules(start_id=2, end_id=3)
    limits = tf.constant(limits)[: len(source)]

    def search():
        step, cache, context = net.start_decoding(source, beam_size, None)

        def never_ending(*arguments):
            logits, cache = step(*arguments)
            return logits[:, :vocab_size] - 50 * tf.one_hot(3, vocab_size), cache

        return beam_search(
            never_ending,
            cache,
            context,
            rules=rules,
            max_lengths=limits,
            beam_size=beam_size,
            n_best=beam_size,
        )

    return tf.function(search, autograph=False)()


def logits_of(net, size):
    logits = tf.function(net.logits, autograph=False)(SOURCE, TARGET)
    return logits[..., :size][TARGET != 0].numpy()


@pytest.mark.parametrize("name", OPTIONS)
def test_logits_attention_and_search_equal_the_layers(name):
    model = model_with(OPTIONS[name])
    own, size = OwnMethods(model), model.architecture.output_size
    expected = searched(own, SOURCE, size)
    for is_fixed in (False, True):
        net = network(model, is_fixed=is_fixed)
        assert isinstance(net, Network)
        np.testing.assert_allclose(
            logits_of(net, size), own.logits(SOURCE, TARGET)[TARGET != 0], atol=1e-4
        )
        found = searched(net, SOURCE, size)
        np.testing.assert_array_equal(found.ids, expected.ids)
        np.testing.assert_allclose(found.scores, expected.scores, atol=1e-3)
    ours, theirs = (n.cross_attention(SOURCE, TARGET)[-1][1] for n in (net, own))
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_adapters_are_followed_live_and_merged_when_prepared():
    model = model_with({})
    model.enable_lora(2)
    live = network(model, is_fixed=False)
    expected = OwnMethods(randomised(model)).logits(SOURCE, TARGET)[TARGET != 0]
    for net in (live, network(model)):
        np.testing.assert_allclose(logits_of(net, 20), expected, atol=1e-4)


def test_what_the_engine_cannot_run_goes_through_the_models_own_methods():
    class Own(kt.Transformer):
        def decode_step(self, *arguments):
            return super().decode_step(*arguments)

    own = Own(20, num_layers=1, d_model=8, num_heads=1, d_ff=8)
    learnt = model_with({"activation": keras.layers.PReLU()})
    for model in (own, learnt, model_with({"dtype": "mixed_bfloat16"})):
        assert isinstance(network(model), OwnMethods)
    assert isinstance(network(model_with({"activation": keras.layers.LeakyReLU()})), Network)
    with pytest.raises(kt.InputError, match="int8 needs a Transformer whose methods no subclass"):
        network(own, quantize="int8")


@pytest.mark.parametrize("beam_size", [17, 130])
@pytest.mark.slow
def test_a_wide_beam_runs_on_the_engine_too(beam_size):
    model = model_with({"position_scheme": "relative", "num_layers": 1})
    found, expected = (
        searched(n, SOURCE, 20, beam_size) for n in (network(model), OwnMethods(model))
    )
    np.testing.assert_array_equal(found.ids[:, 0], expected.ids[:, 0])
    np.testing.assert_allclose(found.scores, expected.scores, atol=1e-3)


@needs_integers
def test_in_int8_a_rows_numbers_do_not_depend_on_its_batch():
    net = network(model_with(OPTIONS["T5's"]), quantize="int8")
    wider = tf.concat([tf.pad(SOURCE[:1], [[0, 0], [0, 84]]), tf.fill((2, 90), 7)], 0)
    alone, together = (searched(net, source, 20) for source in (SOURCE[:1], wider))
    np.testing.assert_array_equal(alone.ids[0], together.ids[0])
    np.testing.assert_allclose(alone.scores[0], together.scores[0], rtol=1e-6)


@pytest.mark.slow
def test_an_int8_translator_follows_its_model(saved_translator, pairs):
    translator = kt.Translator.load(saved_translator, quantize="int8")
    sources, references = zip(*pairs[-50:], strict=True)
    assert sum(map(str.__eq__, translator.translate(sources), references)) >= 35
    traced = translator._backend.graph()
    assert translator._backend.graph() is traced
    randomised(translator.model)
    assert translator._backend.graph() is not traced
