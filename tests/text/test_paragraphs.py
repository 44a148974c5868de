"""Splitting text into sentences, cutting long ones, and joining the translations."""

import numpy as np
import pytest
import regex
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

import keras_transformer as kt
from keras_transformer.text.cleaning import as_strings, clean
from keras_transformer.text.cutting import cut_to_limit
from keras_transformer.text.sentences import join_sentences, split_sentences

ABBREVIATIONS = kt.TranslationSettings().abbreviations
EVERY_CHARACTER = "".join(map(chr, range(0x110000)))


def split(text, abbreviations=ABBREVIATIONS):
    pieces, _ = split_sentences(clean(as_strings([text])), abbreviations)
    return [piece.decode() for piece in pieces.numpy()]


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
        # Symbols and invisible marks
        "The king greets the pig.| 😀 The cow thanks the bird.",
        "The dog sees a cat.| • The child helps the cows.| → Go.| :) Fine.| *** The end.",
        "The dog sees a cat.| $5 is the price.| #tags help.| @ann agrees.| {name} left.",
        "The king greets the pig.[1]| The cow.[2][note 3]| The bird.²| The cat.</b>| The end.",
        "The pig.| \u200eThe cow.\u200f| The bird.\u200b|The cat!\u2069| \u2066The end.",
        "The pig.❤️| The cow!👍🏽|The bird.| 👨‍👩‍👧 the cat.| 🇩🇪",
        "Cats, dogs etc.| 😀 The end.",
        "Ask Dr.\u200e Smith or J.\u2060 Doe.",
        "(It rained.), She said, and Why? : A book.",
        "— Почему? — спросил он.| « Non. » dit-il.",
        "is it?| it was.| so what?!| no",
        "See https://example.com/a.B?Query=1 or Yahoo!Mail.",
        # Other scripts
        "वह आया।|वह गई॥| ठीक है।",
        "ეს ის.| ის აქ არის.",
        "שלום.\u200f| \u200fמה שלומך?",
        "雨が降った．|風も吹いた．|３人が来た．",
        "幅は２．５メートルだ。|Ｕ．Ｓ．Ａ．のｅｘａｍｐｌｅ．ｃｏｍだ。",
        "１．はじめに",
        "你好!|我很好.|你呢?|不错。[1]|😀再见。",
        # Quotations in Japanese and Chinese
        "母は「もう寝なさい。」と言った。|私は寝た。",
        "母は「もう寝なさい。明日は早いよ。」と言った。",
        "「彼は『行く。すぐだ。』と言った。本当だ。」と聞いた。",
        "「本当?」と聞いた。|本当？と聞いた。|雨だ。|とても寒い。",
        "「行こう。」|「うん。」|二人は出た。",
        "他读了《你好吗？》这本书。|《为什么？》也是书。",
        "他大喊“救命！快来！”就跑了。|他来了（真的吗？）又走了。",
        "他说：“你好。我很好。”|她笑了。",
        '他说："你好。"|她笑了。|"再见"是她的话。',
        "“好！”，他说。",
        "「閉じない。|次の文。|\n|次の行。」",
        "「一。|二。|三。|四。|五。|六。|七。」",
        "He said “Stop.| Go home.”| She left.",
        # German ordinals
        "Er geht ins 3. Schuljahr.| Sie zieht ans 2. Ufer, für euren 5. Hund und diesen 6. Baum.",
        "Das gilt für die 2. und 3. Klasse, für 1., 2. oder 4. Versuche und 5. – 6. Reihen.",
        "Peters 50. Geburtstag war nach dem II. Weltkrieg, in 2. Instanz.",
        "Wir kommen am 3.| Dann zählen wir bis 10.| Es sind 2 und 3.| Peter weiß es.",
    ],
)
def test_text_splits_where_the_bars_are(marked):
    assert split(marked.replace("|", "")) == marked.split("|")


def having(properties):
    return regex.findall(f"[{properties}]", EVERY_CHARACTER, regex.VERSION1)


def unsplit(texts):
    """Those that are not cut into exactly two pieces."""
    counts = np.bincount(split_sentences(clean(as_strings(texts)), ())[1])
    return [text for text, count in zip(texts, counts, strict=True) if count != 2]


def test_every_terminal_of_unicode_ends_a_sentence():
    stops = having(r"\p{Sentence_Terminal}")
    assert len(stops) > 150
    assert unsplit([f"One word{stop} Another" for stop in stops]) == []


@pytest.mark.parametrize("layout", ["Word. {}Next", "Word! {} Next", "Word?{} Next"])
def test_no_symbol_or_mark_hides_a_boundary(layout):
    # UAX #29 breaks in each of these, unless the sign continues the sentence.
    signs = having(
        r"[\pS\pP\pM\p{Cf}]--[\p{SB=SContinue}\p{Sentence_Terminal}\p{Han}\p{Kana}\p{Hira}]"
    )
    assert len(signs) > 10_000
    assert unsplit([layout.format(sign) for sign in signs]) == []


def test_abbreviations_are_a_setting():
    text = "Ask Dr. No. See Kap. Two, C++. Three or Pra\u0308s. Four."
    assert len(split(text)) == 5
    assert len(split(text, [])) == 6
    assert len(split(text, ["Dr", "No.", "kap", "C++", "Pra\u0308s"])) == 1


@settings(max_examples=50, deadline=None, derandomize=True, database=None)
@given(st.text(st.sampled_from('aA3. \n。「」"!\0\x01\x02') | st.characters(), max_size=30))
def test_splitting_loses_nothing(text):
    assert "".join(split(text)) == clean(as_strings([text]))[0].numpy().decode()


@pytest.mark.parametrize(
    ("sentences", "joined"),
    [
        (["A.", "", "B.", ""], "A. B."),
        (["\n", "A.", "\n\n", "B.\r\n", "C."], "\nA.\n\nB.\r\nC."),
        (["狗。", "「猫！」", "鸟。"], "狗。「猫！」鸟。"),
        (["雨だ．", "《好？》", "风。[1]", "End."], "雨だ．《好？》风。[1]End."),
        (["  ", "A\t", "B.   ", "C."], "  A\tB.   C."),
        ([], ""),
    ],
)
def test_sentences_are_joined_by_a_space_only_where_one_belongs(sentences, joined):
    rows = tf.zeros(len(sentences), tf.int32)
    assert join_sentences(as_strings(sentences), rows, 1)[0].numpy().decode() == joined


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


@pytest.mark.slow
def test_every_part_of_a_cut_sentence_is_translated_and_counts_for_the_status(translator):
    part = "the dog can see the cat"  # Its German has more tokens, so it meets the limit.
    limit = len(translator.tokenizer.encode(part))
    limited = translator.with_settings(max_tokens=limit, extra_length=0)
    one, three, paragraph = limited.translate_with_scores(
        [part, " ".join([part] * 3), f"\n{part}\n"]
    )
    assert three == (" ".join([one.text] * 3), pytest.approx(3 * one.score, abs=1e-4), "unfinished")
    assert paragraph.status == "unfinished"
