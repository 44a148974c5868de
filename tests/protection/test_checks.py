"""What the checks on a translation's text find, and what they let by."""

import random

import pytest
import tensorflow as tf

from keras_transformer.protection import TEXT_CHECKS, TextChecks

INTO_GERMAN = {
    "copy": [
        ("Come downstairs for your meal!", "Come downstairs for your meal!"),
        ("Couldn't read 'X1'", "Couldn't read 'X1'"),
        ("Where is Tom?", "Where is Tom?"),
        ("I was getting tired, so I left.", "I was tired, so I left."),
        ('"Throw him to the lions!" she said.', '"Throw him to the lions!" sagte sie.'),
        ("Mammoths once roamed the Earth.", "Mammoths roamed once the Earth."),
    ],
    "loop": [
        ("No, we will not do that.", "Nein nein nein nein nein."),
        ("Ha ha ha ha ha ha ha ha", "Ha ha ha ha ha ha ha ha ha ha ha ha"),
        ("The room was very clean and tidy.", "Es war sauber, es war sauber, es war sauber."),
    ],
    "number": [
        ("He has 12 cats.", "Er hat 21 Katzen."),
        ("He has 5 cats.", "Er hat vier Katzen."),
        ("He has 12 cats.", "Er hat Katzen."),
        ("He has cats.", "Er hat 12 Katzen."),
        ("It costs 1,000,000.", "Es kostet 1.000."),
        ("It was in 1914.", "Es war 2014."),
        ("Take 3 of them.", "Nimm 15 davon."),
    ],
    "unit": [
        ("The wall is 8 feet high.", "Die Wand ist 8 Meter hoch."),
        ("We ran ten miles.", "Wir liefen zehn Kilometer."),
        ("It costs $5.", "Es kostet 5 Euro."),
        ("It has 900 square feet.", "Es hat 900 Quadratmeter."),
        ("It is 70 °F today.", "Heute sind es 70 °C."),
        ("They lost 3 billion.", "Sie verloren 3 Billionen."),
    ],
    "length": [
        ("We missed the bus, so we walked home and had dinner late.", "Wir gingen."),
        ("Good night.", "Das Frühstück war sehr reichhaltig und das Personal freundlich."),
    ],
    None: [
        *((name, name) for name in ("Berlin", "Hotel", "online", "New York", "Angela Merkel", "")),
        *((name, name) for name in ("Ludwig van Beethoven", "Lord of the Rings", "X1 Y2", "x = y")),
        ("Ha ha ha ha", "Ha ha ha ha"),
        ("Tom was in the hotel.", "Tom war im Hotel."),
        ("No, no, no, no, no!", "Nein, nein, nein, nein, nein!"),
        ("It costs $1,234.50.", "Es kostet 1.234,50 Dollar."),
        ("10,000 people came.", "Es kamen 10\u202f000 Leute."),
        ("He has 5 cats and 25 dogs.", "Er hat fünf Katzen und fünfundzwanzig Hunde."),
        ("Two hundred came for twelve days.", "200 kamen für 12 Tage."),
        ("200 came.", "Zweihundert kamen."),
        ("It was her 3rd try.", "Es war ihr dritter Versuch."),
        ("We meet at 3:30 p.m. or 9:00.", "Wir treffen uns um 15.30 Uhr oder 9 Uhr."),
        ("It was in the 1990s.", "Es war in den 90ern."),
        ("It was on 9/11.", "Es war am 11. September."),
        ("It was World War II.", "Es war der 2. Weltkrieg."),
        ("It is 8 ft or 96 inches.", "Es sind 8 Fuß oder 96 Zoll."),
        ("They paid £5m.", "Sie zahlten 5 Millionen Pfund."),
        ("They lost 3 billion.", "Sie verloren 3 Milliarden."),
        ("He stood a few feet away.", "Er stand ein paar Meter entfernt."),
        ("Settings", "Benutzereinstellungen"),
    ],
}
OTHER_DIRECTIONS = [
    (
        "en",
        "fr",
        "He is 75 and she is 92.",
        "Il a soixante-quinze ans, elle quatre-vingt-douze.",
        [],
    ),
    ("en", "fr", "It is the 21st century.", "C'est le XXIe siècle.", []),
    ("en", "fr", "It fell by 9 percent.", "Il a chuté de 9 p. 100.", []),
    ("en", "fr", "We ran 5 miles.", "Nous avons couru 5 km.", ["unit"]),
    ("de", "en", "Es sind 3 Billionen.", "It is 3 trillion.", []),
    ("en", "fi", "He has 5 cats.", "Hänellä on viisi kissaa.", []),
    ("en", "fi", "He has 5 cats.", "Hänellä on 6 kissaa.", ["number"]),
    ("en", "fi", "It was in 1987.", "Se oli silloin.", ["number"]),
    ("en", "ar", "It was in 1987.", "كان ذلك في عام ١٩٨٧.", []),
    ("en", "zh", "About 1.5 million people live in this city.", "约有150万人住在这座城市。", []),
    ("zh", "en", "我们错过了公交车。", "我们错过了公交车。", ["copy"]),
    (None, None, "He has 1234 cats.", "Er hat 1243 Katzen.", ["number"]),
]


def failures(pairs, languages=("en", "de"), terms=None, **options):
    sources, results = map(tf.constant, zip(*pairs, strict=True))
    terms = tf.constant(terms or [""] * len(pairs))
    failed = TextChecks(languages[:1], languages[1:], **options)(
        sources, results, terms
    ).failed.numpy()
    return [[name for name, has in zip(TEXT_CHECKS, row, strict=True) if has] for row in failed]


def test_each_fault_fails_its_own_check_and_right_translations_fail_none():
    expected = {pair: [name] * bool(name) for name, pairs in INTO_GERMAN.items() for pair in pairs}
    assert dict(zip(expected, failures([*expected]), strict=True)) == expected


@pytest.mark.parametrize(
    ("source_lang", "target_lang", "text", "result", "failed"), OTHER_DIRECTIONS
)
def test_other_languages(source_lang, target_lang, text, result, failed):
    assert failures([(text, result)], (source_lang, target_lang)) == [failed]


def test_a_neighbours_words_and_numbers_excuse_nothing():
    pairs = [("I have 12", "Ich habe"), ("cats", "12 Katzen"), ("It is 8", "8"), ("feet", "Meter")]
    assert failures(pairs) == [["number"], ["number"], [], []]


def test_no_text_fails_a_batch_or_changes_another_rows_verdict():
    chance = random.Random(0)
    parts = [*"7,.:'-٣²猫é$m  ", "°F", "ha", "the", "Tom", "ten", "XX", "9" * 30, "000"]
    texts = ["".join(chance.choices(parts, k=chance.randrange(12))) for _ in range(600)]
    pairs = [(text, chance.choice([text, *texts[:9]])) for text in texts]
    found = failures(pairs)
    assert found == failures(pairs[::-1])[::-1]
    assert {"copy", "number", "length"} <= {name for names in found for name in names}


def test_demanded_terms_are_no_copy():
    pairs = [("schnell speichern", "schnell speichern")] * 2
    assert failures(pairs, terms=["schnell speichern ", ""]) == [[], ["copy"]]


def test_a_skipped_check_never_fails():
    assert failures([("Jeg har 2 katte.", "Jeg har 3 katte.")], skipped=["copy"]) == [["number"]]
