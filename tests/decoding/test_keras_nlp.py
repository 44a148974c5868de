"""Our blocks, tokenizer and search beside keras-nlp's."""

import io

import keras
import keras_nlp
import numpy as np
import pytest
import sentencepiece
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.text.vocabulary import Vocabulary
from tests.layers.helpers import (
    assert_close,
    floats,
    gradients,
    lengths_mask,
    masked,
    randomised,
)

# keras-nlp's layers warn of masks that they hand to their own parts.
pytestmark = pytest.mark.filterwarnings(r"ignore:.*of type (EinsumDense|PositionEmbedding)\)")

TEXTS = ["The dog sees a small cat.", "Wir lachen, weil die Kühe den König grüßen.", "m² 😀 猫"]


@pytest.mark.parametrize("norm_first", [False, True])
@pytest.mark.parametrize("kind", ["encoder", "decoder", "decoder alone"])
def test_with_its_weights_our_block_equals_keras_nlps_in_outputs_and_gradients(kind, norm_first):
    options = {"num_heads": 2, "d_ff": 12, "dropout": 0.0, "norm_first": norm_first}
    if kind == "encoder":
        theirs = keras_nlp.layers.TransformerEncoder(12, 2, normalize_first=norm_first)
        ours = kt.layers.EncoderLayer(**options)
    else:
        theirs = keras_nlp.layers.TransformerDecoder(12, 2, normalize_first=norm_first)
        ours = kt.layers.DecoderLayer(**options, cross_attention=kind == "decoder")
    inputs = [floats(2, 5, 8), floats(2, 7, 8)][: 1 + (kind == "decoder")]
    masks = [lengths_mask([5, 3], 5), lengths_mask([4, 7], 7)]
    for layer in (theirs, ours):
        layer(*inputs)

    their_weights = list(randomised(theirs).weights)
    if kind == "encoder":  # It holds the FFN's norm before the FFN.
        their_weights[-6:] = their_weights[-4:] + their_weights[-6:-4]
    ours.set_weights([weight.numpy() for weight in their_weights])

    def results(layer, weights):
        def call(*tensors):
            return layer(*map(masked, tensors, masks)) * masks[0][..., None].astype("float32")

        return [call(*inputs), *gradients(call, inputs, weights)]

    compared = zip(results(ours, ours.weights), results(theirs, their_weights), strict=True)
    for actual, expected in compared:
        assert_close(actual, expected)


def test_blocks_of_both_libraries_mix_with_masks_intact(tmp_path):
    source, target = keras.Input((None,), dtype="int32"), keras.Input((None,), dtype="int32")
    memory = keras_nlp.layers.TokenAndPositionEmbedding(10, 8, 8, mask_zero=True)(source)
    memory = kt.layers.EncoderLayer(num_heads=2, d_ff=12)(memory)
    memory = keras_nlp.layers.TransformerEncoder(12, 2)(memory)
    x = kt.layers.PositionalEmbedding(10, 8)(target)
    x = keras_nlp.layers.TransformerDecoder(12, 2)(x, memory)
    x = kt.layers.DecoderLayer(num_heads=2, d_ff=12)(x, memory)
    model = keras.Model([source, target], keras.layers.GlobalAveragePooling1D()(x))

    expected = model([np.array([[5, 6, 7]]), np.array([[3, 4]])])
    padded = [np.array([[5, 6, 7, 0, 0, 0]]), np.array([[3, 4, 0, 0]])]
    assert_close(model(padded), expected)
    model.save(tmp_path / "mixed.keras")
    assert_close(keras.saving.load_model(tmp_path / "mixed.keras")(padded), expected)


def lists(ids):
    return [np.asarray(row).tolist() for row in ids]


def test_our_tokenizer_goes_to_keras_nlp_and_back_unchanged(tokenizer):
    theirs = tokenizer.to_keras_nlp()
    assert isinstance(theirs, keras_nlp.tokenizers.SentencePieceTokenizer)
    assert lists(theirs(TEXTS)) == tokenizer.encode(TEXTS)
    assert list(theirs.detokenize(tokenizer.encode(TEXTS))) == TEXTS
    assert kt.Tokenizer.from_keras_nlp(theirs).fingerprint() == tokenizer.fingerprint()


def foreign_model(pairs, **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(text for pair in pairs[:300] for text in pair),
        model_writer=model,
        vocab_size=100,
        hard_vocab_limit=False,
        character_coverage=1.0,
        minloglevel=2,
        **options,
    )
    return model.getvalue()


@pytest.mark.parametrize("options", [{"model_type": "bpe"}, {"bos_id": -1, "eos_id": -1}])
def test_a_tokenizer_without_padding_is_renumbered_alike_on_both_sides(pairs, options):
    original = keras_nlp.tokenizers.SentencePieceTokenizer(foreign_model(pairs, **options))
    ours = kt.Tokenizer.from_keras_nlp(original)
    ids = ours.encode(TEXTS[:2])
    assert ids == [[i + 1 for i in row] for row in lists(original(TEXTS[:2]))]

    back = ours.to_keras_nlp(add_bos=True, add_eos=True)
    assert back.get_vocabulary() == list(ours.source.pieces)
    assert lists(back(TEXTS[:2])) == [[ours.start_id, *row, ours.end_id] for row in ids]
    assert list(back.detokenize([[*row, 0] for row in ids])) == TEXTS[:2]


def test_a_numbering_of_its_own_converts_unless_it_leaves_a_piece_out(pairs, tokenizer):
    model = foreign_model(pairs)
    words = Vocabulary.from_sentencepiece(model).pieces[4:]

    def numbered(words):
        pieces = ["<pad>", "</s>", "<unk>", *words]
        target = Vocabulary(model, pieces, start_id=0, end_id=1, unknown_id=2)
        return kt.Tokenizer(tokenizer.source, target)

    ours = numbered(["▁The▁dog", *reversed(words)])
    theirs = ours.to_keras_nlp(side="target")
    assert lists(theirs(TEXTS)) == ours.encode(TEXTS, side="target")
    assert theirs.detokenize([3]) == "The dog"
    with pytest.raises(kt.InputError, match="1 of its pieces"):
        numbered(words[1:]).to_keras_nlp(side="target")


def test_only_a_sentencepiece_tokenizer_converts():
    with pytest.raises(TypeError, match=r"SentencePieceTokenizer.*Received a ByteTokenizer"):
        kt.Tokenizer.from_keras_nlp(keras_nlp.tokenizers.ByteTokenizer())


def draw(sampler):
    """Eight ids, of which the likeliest that may be emitted is 7. The end is all but impossible."""

    def step(ids, position, cache, context):
        return tf.tile([[0.0, 0, -30, 0, 0, 0, 0, 1]], [tf.size(ids), 1]), cache

    rules = kt.decoding.TokenRules(start_id=1, end_id=2)
    found = kt.decoding.sample(
        step, (), sampler=sampler, rules=rules, max_lengths=20, prefix=[[0, 4], [5, 6]]
    )
    return found.ids[:, 0]


def test_the_greedy_sampler_is_taken_by_name_in_a_graph_too():
    for ids in (draw("greedy"), tf.function(draw, autograph=False)("greedy")):
        assert lists(ids) == [[4] + [7] * 19, [5, 6] + [7] * 18]


def test_a_name_draws_as_that_sampler_does():
    name = "random"
    keras.utils.set_random_seed(1)
    expected = lists(draw(keras_nlp.samplers.get(name)))
    keras.utils.set_random_seed(1)
    assert lists(draw(name)) == expected
    with pytest.raises(ValueError, match="`sampler` must be an object made outside"):
        tf.function(draw, autograph=False)(name)


def test_what_cannot_pick_one_token_is_refused_by_name():
    samplers = keras_nlp.samplers
    others = [samplers.BeamSampler(), samplers.ContrastiveSampler(), samplers.GreedySampler]
    for sampler in ["beam", "gready", None, np.argmax, *others]:
        with pytest.raises(ValueError, match="`sampler` must be one of"):
            draw(sampler)


@pytest.mark.parametrize(
    ("name", "size", "kept"), [("top_k", 100, 50), ("top_k", 9, 7), ("top_p", 23, 19)]
)
def test_a_named_sampler_has_the_usual_values(name, size, kept):
    """All tokens are about as likely, but padding and the start, which are never drawn."""
    logits = tf.linspace(0.0, 0.01, size)

    def step(ids, position, cache, _):
        return tf.tile(logits[None], [tf.size(ids), 1]), cache

    rules = kt.decoding.TokenRules(start_id=1, end_id=2)
    found = kt.decoding.sample(step, (), sampler=name, rules=rules, max_lengths=[2] * 2000)
    assert len(np.unique(found.ids[:, 0, 1])) == kept
