import dataclasses
import io
import sys

import numpy as np
import pytest
from matplotlib import image

import keras_transformer as kt
from keras_transformer.translator.attention_graph import token_labels
from keras_transformer.translator.heat_maps import draw_heads

TEXT = "The dog sees a small cat."


@pytest.fixture(scope="module")
def attention(translator):
    return translator.attention(TEXT)


def labels(ticks):
    return [tick.get_text() for tick in ticks]


def test_the_weights_are_the_models_on_the_best_translation(attention, translator, tokenizer):
    assert [attention.translation] == translator.translate([TEXT])
    assert attention.source_tokens == ["The", "dog", "sees", "a", "small", "cat", ".", "</s>"]
    written = "".join(attention.target_tokens).replace("·", "")
    assert written == attention.translation.replace(" ", "") + "</s>"

    source = [*tokenizer.encode(TEXT), tokenizer.end_id]
    target = [tokenizer.start_id, *tokenizer.encode(attention.translation)]
    inputs = {"source": np.array([source]), "target": np.array([target])}
    for kind, expected in translator.model.attention_scores(inputs).items():
        np.testing.assert_allclose(getattr(attention, kind), expected[0], atol=1e-6)
    assert attention.cross.shape == (1, 4, len(attention.target_tokens), 8)
    np.testing.assert_allclose(attention.cross.sum(-1), 1, atol=1e-5)
    assert not np.triu(attention.decoder, 1).any()


def test_a_given_translation_is_used(translator):
    attention = translator.attention(TEXT, translation="Die Katze.")
    assert attention.translation == "Die Katze."
    assert attention.target_tokens == ["Die", "Katze", ".", "</s>"]


def test_text_that_cannot_be_drawn_is_refused(translator):
    with pytest.raises(kt.InputError, match=r"text of 1 to 256 tokens\. Received 0"):
        translator.attention(" \n")
    with pytest.raises(kt.InputError, match=r"text of 1 to 256 tokens\. Received 300"):
        translator.attention("dog " * 300)
    with pytest.raises(TypeError, match=r"one string\. Received a list"):
        translator.attention([TEXT])


def test_labels_show_subwords_and_bytes_as_they_read():
    pieces = ["▁the", "▁dog", "s", "▁", "<0xE2>", "<0x82>", "<0xAC>", "?"]
    assert token_labels(pieces) == ["the", "dog", "·s", "␣", "€ 1/3", "€ 2/3", "€ 3/3", "?"]
    assert token_labels(pieces[4:6]) == ["<0xE2>", "<0x82>"]


@pytest.mark.parametrize("kind", ["cross", "encoder", "decoder"])
def test_each_head_gets_a_labelled_panel_of_its_weights(attention, kind):
    source, target = attention.source_tokens, attention.target_tokens
    rows, columns = {
        "cross": (target, source),
        "encoder": (source, source),
        "decoder": (target, ["<s>", *target[:-1]]),
    }[kind]
    weights = getattr(attention, kind)
    two_layers = dataclasses.replace(attention, **{kind: np.concatenate([weights, 0 * weights])})
    *panels, _colour_bar = two_layers.plot(kind=kind, layer=0).axes
    assert labels(panels[0].get_yticklabels()) == rows
    for panel, matrix in zip(panels, weights[0], strict=True):
        np.testing.assert_array_equal(panel.images[0].get_array(), matrix)
        assert labels(panel.get_xticklabels()) == columns
    assert two_layers.plot(kind=kind).get_suptitle().endswith("layer 1")


@pytest.mark.filterwarnings("error::UserWarning")
def test_labels_stay_text_and_characters_without_a_font_are_spelt():
    tokens = ["$x$", r"$\frac$", "\U0010fffd"]
    figure = draw_heads(np.full((5, 3, 3), 1 / 3), tokens, tokens, "Title")
    figure.savefig(io.BytesIO())  # As mathematics, the second would fail to parse.
    assert labels(figure.axes[4].get_yticklabels()) == ["$x$", r"$\frac$", "U+10FFFD"]


def test_a_wrong_layer_or_kind_and_a_missing_matplotlib_are_explained(attention, monkeypatch):
    with pytest.raises(kt.InputError, match=r"from 0 to 0\. Received 1"):
        attention.plot(layer=1)
    with pytest.raises(kt.InputError, match="Received 'self'"):
        attention.plot(kind="self")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(kt.InputError, match=r"pip install .*\[plot\]"):
        attention.plot()


def test_the_command_prints_the_translation_and_writes_the_picture(
    cli, saved_translator, attention, tmp_path
):
    out = tmp_path / "new" / "heads.png"
    result = cli("attention", str(saved_translator), TEXT, "--out", str(out))
    assert (result.status, result.out) == (0, f"{attention.translation}\n")
    expected = io.BytesIO()
    attention.plot().savefig(expected)
    np.testing.assert_allclose(image.imread(out), image.imread(io.BytesIO(expected.getvalue())))
    assert list(out.parent.iterdir()) == [out]


def test_the_command_refuses_an_unknown_format(cli, saved_translator, tmp_path):
    result = cli("attention", str(saved_translator), TEXT, "--out", str(tmp_path / "heads.txt"))
    assert result.status == 1
    assert ".png" in result.err
    assert not list(tmp_path.iterdir())
