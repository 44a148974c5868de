import json
import shutil

import numpy as np
import pytest

import keras_transformer as kt
from keras_transformer.evaluation import Evaluator


@pytest.fixture(scope="module")
def sources(pairs):
    return [source for source, _ in pairs[-20:]]


@pytest.fixture(scope="module")
def biased(tokenizer):
    """Gives a translator whose logits are just the biases of the pieces that a test names."""
    model = kt.Transformer(
        tokenizer.vocab_size, num_layers=1, d_model=8, num_heads=1, d_ff=8, output_bias=True
    )
    model.target_embedding.embeddings.assign(np.zeros((tokenizer.vocab_size, 8)))
    translator = kt.Translator(model, tokenizer, extra_length=3)

    def with_biases(biases):
        model.logits.bias.assign([biases.get(piece, 0.0) for piece in tokenizer.target.pieces])
        return translator

    return with_biases


def test_a_trained_model_translates_unseen_sentences(translator, pairs):
    assert Evaluator(pairs[-200:])(translator).bleu > 90


def test_the_batch_does_not_change_a_translation(translator, sources):
    alone = [translator.translate([source])[0] for source in sources]
    assert translator.translate(sources) == alone
    assert translator.translate(sources[::-1]) == alone[::-1]
    assert translator.translate(["the dog and " * 60, *sources])[1:] == alone


def test_blank_lines_stay_blank_and_in_place(translator, sources):
    lines = [line for source in sources[:10] for line in (source, " " * (len(source) % 3))]
    answers = [a for start in (0, 8, 16) for a in translator.translate(lines[start : start + 8])]
    assert answers[0::2] == translator.translate(sources[:10])
    assert answers[1::2] == [""] * 10
    assert translator.translate([]) == []


def test_the_searchs_scores_equal_rescoring(translator, sources):
    found = translator.translate_with_scores(sources, split=False)
    rescored = translator.score(sources, [result.text for result in found])
    assert [r.score for r in rescored] == pytest.approx([r.score for r in found], abs=1e-4)
    assert [row[0].text for row in translator.nbest(sources)] == [r.text for r in found]


def test_a_model_that_favours_the_end_token_still_gives_text(biased):
    [translation] = biased({"</s>": 30, "▁": 20, "<0x20>": 20, "▁Hund": 10}).translate(["A dog."])
    assert translation == "Hund"


def test_special_pieces_and_line_breaks_are_never_emitted(biased):
    unwritable = dict.fromkeys(["<pad>", "<s>", "<unk>", "<0x0A>", "<0x0D>", "<0x00>"], 21)
    translator = biased({**unwritable, "▁Hund": 20, "</s>": 19})
    [result] = translator.translate_with_scores(["A dog."])
    [rescored] = translator.score(["A dog."], [result.text])
    assert set(result.text.split()) == {"Hund"}
    assert result.score == pytest.approx(rescored.score, abs=1e-4)  # So no token went unwritten.


def test_output_that_reaches_the_length_limit_says_so(biased, tokenizer):
    [result] = biased({"▁Hund": 20, "</s>": -20}).translate_with_scores(["A dog."])
    assert result.text.split() == ["Hund"] * (len(tokenizer.encode("A dog.")) + 3)
    assert result.status == "unfinished"


def test_broken_characters_still_give_valid_text(biased):
    [translation] = biased({"<0xF0>": 20}).translate(["A dog."])
    assert set(translation) == {"\ufffd"}


@pytest.mark.slow
def test_a_saved_translator_loads_with_its_settings(translator, sources, tmp_path):
    translator.with_settings(beam_size=2).save(tmp_path)
    loaded = kt.Translator.load(tmp_path, length_penalty=1.0)
    assert (loaded.settings.beam_size, loaded.settings.length_penalty) == (2, 1.0)
    assert loaded.translate(sources) == translator.translate(sources)


def test_a_tokenizer_with_more_ids_than_the_model_is_refused(tokenizer):
    model = kt.Transformer(50, num_layers=1, d_model=8, num_heads=1, d_ff=8)
    with pytest.raises(kt.InputError, match="model has 50 source"):
        kt.Translator(model, tokenizer)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.keras", None, "model.keras is missing"),
        ("model.keras", b"PK\x03\x04 cut", "model.keras is damaged"),
        ("tokenizer/joint.model", b"junk", "Cannot read the tokenizer"),
        ("tokenizer/tokenizer.json", None, "tokenizer.json is missing"),
        ("translator.json", None, "holds no model"),
        ("translator.json", b"{", "not valid JSON"),
        ("translator.json", json.dumps({"format_version": 99}).encode(), "format version 99"),
    ],
)
def test_a_damaged_folder_is_refused_by_name(saved_translator, tmp_path, name, content, message):
    folder = shutil.copytree(saved_translator, tmp_path / "copy")
    (folder / name).unlink()
    if content:
        (folder / name).write_bytes(content)
    with pytest.raises(kt.InputError, match=message):
        kt.Translator.load(folder)


@pytest.mark.parametrize(
    ("reference", "options", "expected"),
    [
        ("Ein Hund.", {}, "13a"),
        ("一只狗在跑。", {}, "zh"),
        ("Ein Hund.", {"target_lang": "zh-TW"}, "zh"),
        ("一只狗在跑。", {"tokenize": "intl"}, "intl"),
    ],
)
def test_bleus_tokenizer_follows_the_language(translator, reference, options, expected):
    assert f"tok:{expected}|" in Evaluator([("A dog.", reference)], **options)(translator).signature


@pytest.mark.parametrize("space", ["\xa0", "\u202f", "\u2009", "\u3000"])
def test_any_space_in_a_source_is_a_plain_one(translator, pairs, space):
    plain, reference = pairs[-1]
    odd = plain.replace(" ", space)
    assert translator.translate([odd]) == translator.translate([plain])
    assert translator.score([odd], [reference]) == translator.score([plain], [reference])
    assert translator.attention(odd).source_tokens == translator.attention(plain).source_tokens
