import sys

import keras
import numpy as np
import pytest
import sentencepiece

import keras_transformer as kt
from keras_transformer.export import export_ctranslate2
from tests.parrot import parrot

ctranslate2 = pytest.importorskip("ctranslate2")


def translate_greedily(folder, texts):
    """As docs/ctranslate2.md does it, with nothing but the exported folder."""
    subwords = sentencepiece.SentencePieceProcessor(str(folder / "tokenizer/joint.model"))
    results = ctranslate2.Translator(str(folder)).translate_batch(
        subwords.encode(texts, out_type=str), beam_size=1, disable_unk=True
    )
    return [subwords.decode(result.hypotheses[0]) for result in results]


def untrained(tokenizer, extra_ids=0, **options):
    options = {"num_layers": 1, "d_model": 16, "num_heads": 2, "d_ff": 24} | options
    return kt.Translator(kt.Transformer(tokenizer.vocab_size + extra_ids, **options), tokenizer)


@pytest.mark.slow
def test_greedy_output_equals_ours(translator, pairs, tmp_path):
    texts = [source for source, _ in pairs[-50:]]
    ours = translator.with_settings(beam_size=1).translate(texts, split=False)
    assert len(set(ours)) > 40
    assert translate_greedily(export_ctranslate2(translator, tmp_path / "out"), texts) == ours


def test_int8_is_smaller_translates_alike_and_leaves_our_weights(translator, pairs, tmp_path):
    texts, before = [source for source, _ in pairs[-50:]], translator.model.get_weights()
    full = export_ctranslate2(translator, tmp_path / "full")
    small = export_ctranslate2(translator, tmp_path / "small", quantize="int8")
    saved = (full / "model.bin").stat().st_size - (small / "model.bin").stat().st_size
    assert saved > 2.5 * translator.model.count_params()
    same = np.equal(translate_greedily(full, texts), translate_greedily(small, texts))
    assert same.mean() >= 0.8
    np.testing.assert_equal(translator.model.get_weights(), before)


@pytest.mark.parametrize(
    "options",
    [
        {"num_decoder_layers": 2, "extra_ids": 5, "key_dim": 6, "activation": "tanh"},
        {"norm_first": True, "norm_epsilon": 0.1, "gated": True, "activation": "silu"},
        {"share_embeddings": False, "tie_output": False, "output_bias": True, "activation": "gelu"},
        {"learned_positions": True, "max_length": 40, "scale_embeddings": False},
        {"position_layout": "halves", "activation": "sigmoid"},
        {"position_scheme": "relative", "relative_buckets": 8, "relative_max_distance": 6}
        | {"norm": "rms", "norm_first": True, "use_bias": False, "attention_scale": 1.0},
        {"position_scheme": "rotary", "rotary_base": 50.0, "activation": "gelu_tanh"},
        {"num_kv_heads": 1, "position_scheme": "rotary", "rotary_layout": "halves"},
    ],
    ids=" ".join,
)
def test_each_architecture_gives_our_log_probabilities(tokenizer, pairs, tmp_path, options):
    translator = untrained(tokenizer, **options)
    model, chance = translator.model, np.random.default_rng(0)
    for weight in model.trainable_weights:
        weight.assign_add(chance.normal(0, 0.2, weight.shape))
    source, target = tokenizer.encode(pairs[0])
    inputs = {"source": [[*source, tokenizer.end_id]], "target": [[tokenizer.start_id, *target]]}
    logits = model({side: np.array(ids) for side, ids in inputs.items()})[0]
    labels = [*target, tokenizer.end_id]
    ours = keras.ops.log_softmax(logits).numpy()[range(len(labels)), labels]

    engine = ctranslate2.Translator(str(export_ctranslate2(translator, tmp_path)))
    pieces = np.array(tokenizer.source.pieces)
    (theirs,) = engine.score_batch([pieces[source].tolist()], [pieces[target].tolist()])
    np.testing.assert_allclose(theirs.log_probs, ours, atol=1e-4)
    # The search takes another path, step by step through a cache. It scores no prefix.
    (found,) = engine.translate_batch(
        [pieces[source].tolist()],
        [pieces[target].tolist()],
        beam_size=1,
        min_decoding_length=0,
        max_decoding_length=len(labels),
        return_scores=True,
        length_penalty=0,
    )
    best_last = keras.ops.log_softmax(logits[-1]).numpy().max()
    assert found.scores[0] == pytest.approx(best_last, abs=1e-4)


def test_what_it_cannot_express_is_refused_by_name(tokenizer, tmp_path):
    translator = untrained(tokenizer, causal_encoder=True, value_dim=3, activation="elu")
    with pytest.raises(kt.InputError, match=r"causal_encoder.*value_dim=3.*activation='elu'"):
        export_ctranslate2(translator, tmp_path / "out")
    assert not any(tmp_path.iterdir())


def test_a_model_with_methods_of_its_own_is_refused(tokenizer, tmp_path):
    with pytest.raises(kt.InputError, match="methods of its own that this Parrot has"):
        export_ctranslate2(parrot(tokenizer), tmp_path / "out")


def test_an_unknown_quantisation_is_refused(translator, tmp_path):
    with pytest.raises(kt.InputError, match="'int4'"):
        export_ctranslate2(translator, tmp_path, quantize="int4")


def test_nothing_is_overwritten(translator, tmp_path):
    (tmp_path / "model.bin").write_text("mine")
    for out in (tmp_path, tmp_path / "model.bin"):
        with pytest.raises(kt.InputError, match="already exists"):
            export_ctranslate2(translator, out)
    assert (tmp_path / "model.bin").read_text() == "mine"


def test_a_failed_export_leaves_nothing(translator, tmp_path, monkeypatch):
    def fail(spec, folder):
        raise OSError("No space left on device")

    monkeypatch.setattr(ctranslate2.specs.TransformerSpec, "save", fail)
    with pytest.raises(OSError, match="No space"):
        export_ctranslate2(translator, tmp_path / "out")
    assert not any(tmp_path.iterdir())


def test_without_ctranslate2_it_says_what_to_install(translator, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    with pytest.raises(kt.InputError, match=r"pip install .*\[ctranslate2\]"):
        export_ctranslate2(translator, tmp_path)
