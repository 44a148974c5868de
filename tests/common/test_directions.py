"""Which pair a model takes for the languages that people name, in Python and in the graph."""

import itertools

import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.common.directions import (
    Direction,
    Directions,
    Repertoire,
    asks_for_translation,
    is_another_task,
)
from keras_transformer.common.language_names import LanguageNames
from keras_transformer.translator import requests
from keras_transformer.translator.cues import Cues

NLLB = "eng_Latn por_Latn zho_Hans zho_Hant arb_Arab arb_Latn srp_Cyrl nob_Latn hat_Latn deu_Latn"
OPUS = "por pob fra es es_MX"
MBART = "en_XX de_DE zh_CN"
T5 = tuple(Directions(("en",), (code,), f"to {code}: ") for code in ("de", "fr"))
MANY = Directions(("en", "fr", "pt"), ("en", "fr", "pt"), "{source} ")

NAMES = [
    (NLLB, "por_Latn", "pt|PT| pt |pt-BR|pt_PT|por|POR_LATN|Portuguese|português"),
    (NLLB, "zho_Hans", "zh|zh-CN|ZH-HANS|Chinese|Simplified Chinese"),
    (NLLB, "zho_Hant", "zh-TW|zh-Hant|zh-Hant-HK|Chinese (Traditional)"),
    (NLLB, "arb_Arab", "ar|ar-EG|ara"),
    (NLLB, "nob_Latn", "no|nb|Norwegian"),
    (NLLB, "hat_Latn", "ht|Haitian Creole"),
    (NLLB, "deu_Latn", "de-AT|de_DE|deu|ger|Deutsch|German (Austria)"),
    (NLLB, None, "fr|sr-Latn|d|den|del-AT|-AT|auto|de-|" + "de" * 999),
    (OPUS, "pob", "pt-BR|PT_br|pob|Portuguese (Brazil)"),
    (OPUS, "por", "pt|pt-PT|pt-AO|por_Latn"),
    (OPUS, "es_MX", "es-MX"),
    (OPUS, "es", "ES|es-AR|spa"),
    (MBART, "en_XX", "en|EN-US|en_XX"),
    ("aka_Latn twi_Latn", "twi_Latn", "tw|Twi"),
    (MBART, "zh_CN", "zh|zh-Hans|zh_CN.UTF-8"),
    (MBART, None, "zh-TW|zh-Hant|de-Cyrl|de,en"),
    ("zh sr", "zh", "zh-TW|zh-Hans"),
]


@pytest.mark.parametrize(("codes", "closest", "names"), NAMES, ids=range(len(NAMES)))
def test_the_closest_language_wins(codes, closest, names):
    known = LanguageNames(codes.split())
    assert {known.closest(name) for name in names.split("|")} == {closest}


@pytest.mark.parametrize("codes", [NLLB, OPUS])
def test_the_graph_reads_names_as_python_does(tokenizer, codes):
    repertoire = Repertoire(groups=(Directions((), tuple(codes.split())),))
    names = [name for *_, names in NAMES for name in names.split("|")]
    asked = tf.constant([*names, b"\xff"])
    found, is_lacking = requests.directions(
        Cues(repertoire, tokenizer, ""), tf.zeros_like(asked), asked
    )
    places = tf.where(is_lacking, 0, found).numpy()
    expected = [*map(repertoire.targets.closest, names), None]
    assert [[None, *codes.split()][place] for place in places] == expected


def test_a_blank_source_is_checked_as_the_only_one_that_the_model_reads(tokenizer):
    cues = Cues(Repertoire(groups=T5), tokenizer, "")
    assert (cues.source_codes, cues.target_codes) == (["en", "en"], [None, "de", "fr"])


def test_a_tag_says_no_more_than_tells_two_apart():
    tags = LanguageNames(NLLB.split()).tags
    assert tags[:6] == ["en", "pt", "zh-Hans", "zh-Hant", "ar", "ar-Latn"]
    assert LanguageNames(OPUS.split()).tags == ["pt", "pt-BR", "fr", "es", "es-MX"]


def test_a_side_that_is_left_out_is_the_models_own_or_the_only_one():
    repertoire = Repertoire(Direction("en", "fr", "to fr: "), T5)
    assert repertoire.pairs == [("en", "de"), ("en", "fr")]
    assert repertoire.choose(None, None).source_prefix == "to fr: "
    assert Repertoire(groups=T5).choose("", "German") == ("en", "de", "to de: ", "")
    assert Repertoire(Direction(None, "fr"), (MANY,)).choose("PT", None) == ("pt", "fr", "pt ", "")


def test_reading_needs_no_target_but_a_source_that_the_model_must_be_told():
    assert Repertoire(groups=T5).for_reading() == ("", "")
    assert Repertoire(Direction("fr", None), (MANY,)).for_reading() == ("", "pt")
    with pytest.raises(kt.InputError, match="Choose among"):
        Repertoire(groups=(MANY,)).for_reading()


def test_no_language_is_translated_into_itself():
    repertoire = Repertoire(groups=(MANY,))
    assert repertoire.pairs == list(itertools.permutations(["en", "fr", "pt"], 2))
    assert repertoire.closest("en", "EN-GB") is None


@pytest.mark.parametrize(
    ("groups", "asked", "message"),
    [
        (
            T5,
            (None, None),
            '^Name the target language. Choose among "en into de", "en into fr"',
        ),
        (T5, (None, "es"), "^The model does not translate any language into es. Choose"),
        (T5, ("fr", "de"), "^The model does not translate fr into de"),
        ((MANY,), (None, "fr"), "^Name the source language. Choose among"),
        ((), (None, "fr"), "It names no languages"),
    ],
)
def test_a_pair_that_is_lacking_or_open_is_refused(groups, asked, message):
    with pytest.raises(kt.InputError, match=message):
        Repertoire(groups=groups).choose(*asked)


def test_a_model_that_names_no_source_takes_any():
    assert Repertoire(Direction(None, "de")).closest("fr", "de") == ("fr", "de")
    assert Repertoire(Direction("en", "de")).closest("fr", "de") is None


def test_the_settings_say_which_pair_is_its_own():
    tagged = Directions(("en",), ("por", "pob"), ">>{target}<< ")._asdict()
    metadata = {"source_lang": "en", "target_lang": "pt", "directions": [tagged]}
    assert Repertoire.of(metadata, {"source_prefix": ">>pob<< "}).closest("", "") == ("en", "pt-BR")
    assert Repertoire.of(metadata, {"source_prefix": "summarize: "}).pairs == []


def test_a_prefix_may_ask_for_a_translation_or_name_another_task_or_do_neither():
    translating = ["", "<2de> ", ">>fr<< ", "eng_Latn", "en2de: ", "into German: ", "Übersetze: "]
    translating += ["Translate this question: "]
    others, neither = ["summarize: ", "<s>question: ", "cola sentence: "], ["formal: "]
    prefixes = translating + others + neither
    assert [*filter(asks_for_translation, prefixes)] == translating
    assert [p for p in prefixes if is_another_task({"source_prefix": p})] == others
    assert is_another_task({"translates": False})
    assert not is_another_task({"source_prefix": "summarize: ", "translates": True})
