import numpy as np
import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.engine.heads import Grid
from keras_transformer.engine.int8 import Int8Matrices
from keras_transformer.engine.matrices import Matrices
from keras_transformer.engine.shortlist import ListedOutput, Shortlist
from keras_transformer.engine.weights import LiveWeights, PreparedWeights
from tests.layers.helpers import randomised
from tests.parrot import parrot


@pytest.mark.parametrize(
    ("options", "kind", "tolerance"),
    [
        ({}, None, 1e-5),
        ({"tie_output": False, "output_bias": True}, Matrices, 1e-5),
        ({}, Int8Matrices, 0.05),
    ],
)
def test_the_list_and_each_sentences_own_tokens_get_the_models_logits(
    tokenizer, options, kind, tolerance
):
    sizes = {"num_layers": 1, "d_model": 16, "num_heads": 2, "d_ff": 16}
    model = randomised(kt.Transformer(tokenizer.vocab_size, **sizes, **options))
    described = model.architecture, model.named_weights()
    weights = PreparedWeights(*described, kind()) if kind else LiveWeights(*described)
    shortlist = ListedOutput(Shortlist([3, 40, 41], range(tokenizer.vocab_size)), weights)
    x = tf.random.normal((3, 16))

    @tf.function(autograph=False)
    def shortlisted():
        weights.unpack()
        own = shortlist.own(tf.constant([[50, 51, 3], [60, 3, 0]]), tf.constant([[0], [70]]))
        grid = Grid(tf.constant([[True, False], [True, True]]), weights.arithmetic.tile)
        return grid.real(shortlist.logits(grid.tiled(x), grid, *own))

    logits = shortlisted().numpy()
    scored = np.isfinite(logits)
    first, second = [0, 3, 40, 41, 50, 51], [0, 3, 40, 41, 60, 70]
    assert [np.flatnonzero(row).tolist() for row in scored] == [first, second, second]
    np.testing.assert_allclose(logits[scored], model.logits(x[None])[0][scored], atol=tolerance)


@pytest.mark.slow
def test_what_is_not_listed_is_written_only_on_demand(translator, pairs):
    sources = [source for source, _ in pairs[-200:] if " dog " in source][:5]
    assert all("Hund" in text for text in translator.translate(sources))
    narrow = translator.with_shortlist(target for _, target in pairs if "Hund" not in target)
    assert not any("Hund" in text for text in narrow.translate(sources))
    results = narrow.translate_with_scores(sources, glossary={"dog": "Hund"})
    assert all("Hund" in result.text and result.status == "ok" for result in results)
    assert "Hund" not in narrow.attention(sources[0]).translation


@pytest.mark.slow
def test_an_export_with_a_full_shortlist_translates_as_before(
    cli, saved_translator, translator, pairs, tmp_path
):
    (tmp_path / "sample.de").write_text("\n".join(target for _, target in pairs[:-200]), "utf-8")
    options = ["--out", tmp_path / "base", "--shortlist", tmp_path / "sample.de"]
    assert cli("export", saved_translator, *options).status == 0
    exported, sources = kt.Translator.load(tmp_path / "base"), [s for s, _ in pairs[-20:]]
    assert 0 < len(exported.settings.shortlist) < translator.tokenizer.vocab_size / 2
    assert exported.translate(sources) == translator.translate(sources)


def test_letters_and_punctuation_are_listed_though_the_sample_lacks_them(translator):
    pieces = translator.tokenizer.target.pieces
    listed = {pieces[i] for i in translator.with_shortlist(["Hund"]).settings.shortlist}
    assert {".", "z", "▁Hund"} <= listed
    assert "▁Katze" in set(pieces) - listed


def test_a_shortlist_that_cannot_work_is_refused(translator):
    with pytest.raises(kt.InputError, match="no text"):
        translator.with_shortlist(["", " "])
    with pytest.raises(kt.InputError, match="has id 9999"):
        translator.with_settings(shortlist=[9999]).translate(["A dog."])
    with pytest.raises(kt.InputError, match="A shortlist needs a Transformer whose methods"):
        parrot(translator.tokenizer, shortlist=[9]).translate(["A dog."])
