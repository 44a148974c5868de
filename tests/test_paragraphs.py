"""Splitting text into sentences, cutting long ones, and joining the translations."""

import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

import keras_transformer as kt
from keras_transformer.inference.pieces import cut_to_limit
from keras_transformer.text.cleaning import as_strings, clean
from keras_transformer.text.sentences import join_sentences, split_sentences

ABBREVIATIONS = kt.TranslationSettings().abbreviations


def split(text, abbreviations=ABBREVIATIONS):
    pieces = split_sentences(clean(as_strings([text])), abbreviations)
    return [piece.decode() for piece in pieces.values.numpy()]


@pytest.mark.parametrize(
    "marked",
    [
        "A dog runs.| A cat sleeps!| Why?| 3 birds sing.",
        "a dog runs.| a cat sleeps.",
        'He said "Stop."| "Why?"| (Nobody knew.)| The end.',
        "Er rief: „Halt!“| »Warum?«| Über uns flog ein Vogel.",
        "Il a dit « Non. »| Elle est partie.",
        "Hola.| ¿Qué tal?| ¡Bien!",
        "Wait...| What?!| Nothing.",
        "Он пришёл.| Она ушла.",
        "वह आया।| वह गई।",
        "狗在跑。|猫在睡觉！|「为什么？」|不知道",
        "One\n|two\r\n\r\n|three\u2028|four",
        "It costs 3.50 dollars.| Pi is 3.14.| That is all.",
        "He was born in 1990.| September was warm.",
        "It ended in 1990.| 2000 people came.",
        "I am 30.| She is 28.| We don't.| They do.",
        "J. R. R. Tolkien met Dr. Smith and Mrs. Jones in the U.S. Senate.",
        "She wrote 'J. Smith' there.",
        "Fruit, e.g. Apples, costs approx. five dollars at No. 5.",
        "See example.com or file.txt, version 1.2.3.",
        '"Why?" he asked... and left.',
        "Wir sehen uns am 3. Mai, z. B. in der 2. Etage bzw. im Hof.",
        "Berlin, 3. Mai 2020, 4. 5. 2021 und 6. Okt. 2022.",
        "Ludwig XIV. starb Anfang 18. Jahrhundert.",
        "1. Open the door.\n|2. Close it.",
    ],
)
def test_text_splits_where_the_bars_are(marked):
    assert split(marked.replace("|", "")) == marked.split("|")


def test_abbreviations_are_a_setting():
    text = "Ask Dr. No. See Kap. Two, C++. Three or Pra\u0308s. Four."
    assert len(split(text)) == 5
    assert len(split(text, [])) == 6
    assert len(split(text, ["Dr", "No.", "kap", "C++", "Pra\u0308s"])) == 1


@settings(max_examples=50, deadline=None, derandomize=True, database=None)
@given(st.text(st.sampled_from('aA3. \n。"!\0\x01') | st.characters(), max_size=30))
def test_splitting_loses_nothing(text):
    assert "".join(split(text)) == clean(as_strings([text]))[0].numpy().decode()


@pytest.mark.parametrize(
    ("sentences", "joined"),
    [
        (["A.", "", "B.", ""], "A. B."),
        (["\n", "A.", "\n\n", "B.\r\n", "C."], "\nA.\n\nB.\r\nC."),
        (["狗。", "「猫！」", "鸟。"], "狗。「猫！」鸟。"),
        ([], ""),
    ],
)
def test_sentences_are_joined_by_a_space_only_where_one_belongs(sentences, joined):
    rows = tf.RaggedTensor.from_row_lengths(as_strings(sentences), [len(sentences)])
    assert join_sentences(rows)[0].numpy().decode() == joined


@pytest.mark.parametrize("limit", [8, 13])
def test_a_long_row_is_cut_between_words_or_else_between_characters(tokenizer, limit):
    texts = ["the dog sees the chickens " * 6, "", "a dog", "猫🐕é" * 9]
    ids = tokenizer.source.encode(tf.constant(texts))
    parts, splits = cut_to_limit(ids, limit, tokenizer.source)

    assert max(parts.row_lengths()) <= limit
    words, blank, short, unspaced = (
        tokenizer.decode(row) for row in tf.RaggedTensor.from_row_splits(parts, splits).to_list()
    )
    assert " ".join(words) == texts[0].strip()
    assert (blank, short) == ([""], ["a dog"])
    assert "".join(unspaced) == texts[3]


def test_a_paragraph_equals_its_sentences_and_keeps_its_line_breaks(translator, pairs):
    layout = "\n{} {}\r\n\r\n{} {} {}\n"
    sentences = [english for english, _ in pairs[-5:]]
    singly = translator.translate_with_scores(sentences)
    assert translator.translate_with_scores([layout.format(*sentences)]) == [
        (
            layout.format(*(row.text for row in singly)),
            pytest.approx(sum(row.score for row in singly), abs=1e-4),
            "ok",
        )
    ]


def test_a_segment_is_never_split(translator, pairs):
    text = f"{pairs[-1][0]}\n{pairs[-2][0]}"
    (whole,) = translator.translate([text], split=False)
    assert whole == translator.nbest([text])[0][0].text
    assert "\n" not in whole


def test_every_part_of_a_cut_sentence_is_translated_and_counts_for_the_status(translator):
    part = "the dog can see the cat"  # Its German has more tokens, so it meets the limit.
    limit = len(translator.tokenizer.encode(part))
    limited = translator.with_settings(max_tokens=limit, extra_length=0)
    one, three, paragraph = limited.translate_with_scores([part, f"{part} " * 3, f"\n{part}\n"])
    assert three == (" ".join([one.text] * 3), pytest.approx(3 * one.score, abs=1e-4), "unfinished")
    assert paragraph.status == "unfinished"
