"""BART, mBART, M2M-100 and NLLB, as far as they can be checked without transformers."""

import json
import sys

import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.export import export_saved_model
from keras_transformer.pretrained.bart import Bart
from keras_transformer.pretrained.tokenizer_config import TokenizerConfig
from keras_transformer.pretrained.tokens import Tokens
from keras_transformer.training import load_config, train
from keras_transformer.translator import Search, TranslationGraph
from tests.export.graphs import meta_graph, unknown_to_the_server
from tests.pretrained.fairseq_folders import NLLB_CODES, TEXTS, write_model
from tests.pretrained.folders import change_json, write_json

GERMAN = {"source_lang": "en", "target_lang": "de"}


def frame_of(translator, text="The dog"):
    """The special pieces before and after a source, and the first token."""
    [ids] = translator.source_ids([text])
    source = translator.tokenizer.source
    special = [source.pieces[i] for i in ids if not source.texts[i]]
    return [*special, translator.settings.first_token]


@pytest.mark.parametrize(
    ("kind", "frame", "languages"),
    [
        ("mbart", ["</s>", "en_XX", ""], 1),
        ("mbart50", ["en_XX", "</s>", "de_DE"], 52),
        ("m2m_100", ["__en__", "</s>", "__de__"], 100),
    ],
)
def test_each_family_names_languages_in_its_own_way(tmp_path, kind, frame, languages):
    translator = kt.pretrained.load(write_model(tmp_path / kind, kind), **GERMAN)
    assert frame_of(translator) == frame
    assert len({target for _, target in translator.language_pairs}) == languages


def test_the_command_imports_nllb_with_all_its_pairs_and_tells_of_its_licence(
    tmp_path, cli, monkeypatch, caplog
):
    monkeypatch.setitem(sys.modules, "torch", None)
    result = cli("import", write_model(tmp_path / "nllb", "nllb"), "--out", tmp_path / "run")
    assert "cc-by-nc-4.0, forbids commercial use" in result.err + caplog.text
    translator = kt.Translator.load(tmp_path / "run")
    assert translator.metadata["license"] == "cc-by-nc-4.0"
    assert len(translator.language_pairs) == len(NLLB_CODES) * (len(NLLB_CODES) - 1)
    chosen = translator.with_languages("pt-BR", "zh-TW")
    # A user's text never makes a special token.
    assert frame_of(chosen, "deu_Latn </s>")[0] == "por_Latn"
    assert {"deu_Latn", "<s>"}.isdisjoint(frame_of(chosen, "deu_Latn <s>"))


def test_bart_is_no_translator_and_takes_its_own_generation_settings(tmp_path, caplog):
    folder = write_model(tmp_path / "bart", "bart")
    (folder / "README.md").write_text("---\nlicense: mit\n---\nNot for research alone.")
    own = {"max_length": 42, "min_length": 16, "no_repeat_ngram_size": 3, "num_beams": 2}
    write_json(folder / "generation_config.json", own | {"repetition_penalty": 1.5})
    kt.pretrained.import_model(folder, tmp_path / "run")
    translator = kt.Translator.load(tmp_path / "run")
    expected = {
        **{"max_length": 39, "min_length": 14, "no_repeat_ngram_size": 3, "beam_size": 2},
        **{"repetition_penalty": 1.5, "max_tokens": 126, "translates": False},
        **{"split_sentences": False, "placeholders": False},
    }
    assert translator.settings.model_dump(include={*expected}) == expected
    assert frame_of(translator, "</s> <s>") == ["<s>", "</s>", "<s>"]
    assert (translator.metadata, caplog.text) == ({"license": "mit"}, "")


def test_bart_reads_a_text_as_written_unless_a_term_stands_in_it(tmp_path):
    bart = kt.pretrained.load(write_model(tmp_path / "bart", "bart"), max_length=6, beam_size=1)
    # `Translator` would drop a term that cannot occur. A server's clients send theirs as they are.
    graph = TranslationGraph(Search(bart.model, bart.tokenizer, bart.settings))

    def scores(glossary):
        texts = tf.constant(["The  dog.\n\nCafe\u0301", "The dog. Caf\xe9"])
        found = graph.signatures["glossary"](text=texts, glossary=tf.constant([glossary] * 2))
        return found["score"].numpy().tolist()

    laid_out, tidy = scores("")
    assert laid_out != pytest.approx(tidy, abs=1e-4)
    assert scores("cat\tKatze") == pytest.approx([laid_out, tidy], abs=1e-4)
    laid_out, tidy = scores("dog\tHund")
    assert laid_out == pytest.approx(tidy, abs=1e-4)


@pytest.mark.parametrize(("bias", "first_token"), [(50, "<s>"), (-50, "")])
def test_a_bart_that_opens_with_its_token_unforced_is_given_it(tmp_path, bias, first_token):
    folder = write_model(tmp_path / "bart", "bart", forced_bos_token_id=None)
    stored = safetensors.numpy.load_file(folder / "model.safetensors")
    # As bart-base, which was saved without its head.
    tensors = {name.removeprefix("model."): tensor for name, tensor in stored.items()}
    tensors["final_logits_bias"] = bias * np.eye(1, len(tensors["shared.weight"]), dtype="float32")
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    assert kt.pretrained.load(folder).settings.first_token == first_token


@pytest.mark.parametrize("ngram", [0, 3])
def test_bart_may_repeat_its_first_token_only_if_a_rule_ends_that(tmp_path, ngram):
    folder = write_model(tmp_path / "bart", "bart", no_repeat_ngram_size=ngram, min_length=9)
    ours = kt.pretrained.load(folder)
    rules = Search(ours.model, ours.tokenizer, ours.settings).writing.rules(tf.constant([0]))
    [first] = ours.tokenizer.target.encode_prefix("<s>")
    assert (first in {*rules.banned_ids, *rules.blank_ids}) == (not ngram)


def test_bytes_come_back_as_they_were_and_know_their_places(tmp_path):
    config = TokenizerConfig(added_tokens_decoder={341: {"content": "sunbed"}})
    folder = write_model(tmp_path / "bart", "bart")
    model = Bart(vocab_size=342)
    vocabulary = Tokens.of_bytes(folder, config).side(model, set()).vocabulary
    lines = ["The dog's  sunbeds\n\n ½ 犬 😀\x01", "", "sunbed", " Hund\xa0 "]
    ids, starts, ends = tf.function(vocabulary.encode_with_offsets, autograph=False)(lines)
    spelt = tf.gather(vocabulary.spellings, ids).to_list()
    assert [b"".join(row).decode() for row in spelt] == lines
    assert spelt[2] == [b"sunbed"]
    cut = zip(ids.value_rowids(), starts, ends, strict=True)
    assert [lines[row].encode()[start:end] for row, start, end in cut] == sum(spelt, [])  # noqa: RUF017
    assert vocabulary.encode(tf.constant([b"\0 \n", b"\xff"])).row_lengths().numpy().tolist() == [
        0,
        3,
    ]


def test_a_forced_language_is_the_only_target_of_an_mbart(tmp_path):
    folder = write_model(tmp_path / "mbart", "mbart50")
    english = json.loads((folder / "config.json").read_text())["vocab_size"] - 50
    change_json(folder / "config.json", forced_bos_token_id=english)
    assert {target for _, target in kt.pretrained.load(folder).language_pairs} == {"en"}


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("config.json", {"normalize_before": True}, "normalize_before to True. Only False"),
        ("config.json", {"rope_theta": 10000}, "rope_theta to 10000, which we do not know"),
        ("config.json", {"quantization_config": {"bits": 4}}, "quantization_config"),
        ("config.json", {"tokenizer_class": "BertTokenizer"}, "tokenizer_class is 'BertTokenizer'"),
        ("generation_config.json", {"begin_suppress_tokens": [5]}, "begin_suppress_tokens"),
        ("tokenizer_config.json", {"add_prefix_space": True}, "add_prefix_space"),
        ("tokenizer_config.json", {"do_lower_case": True}, "do_lower_case"),
        ("added_tokens.json", {"sunbed": 999}, "'sunbed' the id 999"),
        (
            "tokenizer.json",
            {"model": {}, "normalizer": {"type": "Lowercase"}},
            "type is 'Lowercase'",
        ),
        ("tokenizer.json", {"model": {"type": "WordPiece"}}, "type is 'WordPiece'"),
        ("tokenizer.json", {"model": []}, "tokenizer.json is damaged"),
    ],
)
def test_what_would_change_the_network_or_the_tokens_is_refused_by_name(
    tmp_path, file, change, message
):
    folder = write_model(tmp_path / "bart", "bart", my_notes="Harmless.")
    if not (folder / file).exists():
        write_json(folder / file, {})
    change_json(folder / file, **change)
    with pytest.raises(kt.InputError, match=message):
        kt.pretrained.load(folder)


@pytest.mark.slow
def test_nllb_is_fine_tuned_by_lora_in_the_direction_asked_for(tmp_path):
    parent = kt.pretrained.import_model(write_model(tmp_path / "nllb", "nllb"), tmp_path / "run")
    config = {
        "init_from": tmp_path / "run",
        "data": GERMAN,
        "training": {"lora_rank": 2, "max_steps": 2, "tokens_per_update": 300},
        "translation": {"beam_size": 1, "max_length": 4, "checks": False, "placeholders": False},
    }
    pairs = list(zip(TEXTS[0:80:2], TEXTS[1:80:2], strict=True))
    tuned = train(load_config(config), tmp_path / "tuned", pairs=pairs, valid_pairs=pairs[:2])
    assert frame_of(tuned) == ["eng_Latn", "</s>", "deu_Latn"]
    assert tuned.language_pairs == [("en", "de")]
    assert tuned.metadata["license"] == parent.metadata["license"]


@pytest.mark.slow
def test_bart_is_exported_in_int8_on_servings_own_ops(tmp_path):
    folder = write_model(tmp_path / "bart", "bart")
    translator = kt.pretrained.load(folder, quantize="int8", max_length=6, beam_size=1)
    version = export_saved_model(translator, tmp_path / "export")
    texts = ["The dog's  bone.\n\nIt is red.", "The dog's bone. It is red.", "word " * 200]
    results = kt.Translator.load(version).translate_with_scores(texts)
    assert results[0].score != results[1].score  # It reads the layout, as it was trained to.
    assert results[2].status == "too_long"
    assert unknown_to_the_server(meta_graph(version)) == set()
