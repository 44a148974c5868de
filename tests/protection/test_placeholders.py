"""What is copied, and what only looks as if it should be."""

import re

import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.protection import Finder, Kind, Spans, stand_ins
from keras_transformer.text.cleaning import as_strings
from keras_transformer.text.tables import ByRow
from tests.protection.requests import request_of

MARKED = [
    "You used ⟦{used, number, percent}⟧ since ⟦{start, time, short}⟧.",
    "It is ⟦{0,number,#,##0.00}⟧ or ⟦{price, number, ::currency/EUR}⟧ on ⟦{0:MMM d, yyyy}⟧.",
    "Hello ⟦{ name }⟧, ⟦{ $user }⟧, ⟦{first name}⟧ and ⟦{total: >10}⟧ too.",
    "It holds ⟦{0,choice,0#no apples|1#one apple|1<{0} apples}⟧ now.",
    'Your ⟦$t(order)⟧ and ⟦$t(common:item, {"count": 2})⟧ are here.',
    "The ⟦:field⟧ must be before ⟦:date⟧, says (⟦:Other_name⟧) ⟦:smile:⟧ or ⟦std::vector⟧.",
    "No ⟦$file⟧ in ⟦$directory⟧. Ask ⟦$user$⟧, ⟦$user.name⟧ or ⟦$(OWNER)⟧.",
    "Hello ⟦%name%⟧, copy ⟦%1⟧ to ⟦%2⟧, ⟦%L3⟧ or ⟦%(user name)s⟧.",
    "Read ⟦%<PRIu64>⟧ of ⟦%<size>d⟧, ⟦%ld%%⟧, ⟦%#@files@⟧ and ⟦%d⟧x⟦%d⟧ dots.",
    "Use ⟦--output⟧, ⟦--dry-run⟧, ⟦-v⟧ or ⟦--colour=never⟧.",
    "See ⟦/etc/hosts⟧, ⟦/tmp⟧, ⟦~/.config/app/⟧, ⟦./run.sh⟧, ⟦../old⟧ and ⟦src/main.py⟧.",
    "See ⟦$HOME/bin⟧, ⟦/home/{user}/Bücher⟧, ⟦docs/images/⟧ or ⟦example.com/help⟧.",
    r"Copy ⟦C:\Program Files (x86)\App\a.exe⟧ to ⟦D:\Backup⟧ or ⟦\\server\share⟧ now.",
    r"Open ⟦%APPDATA%\Tool⟧ first.",
    "Run ⟦`git remote remove origin`⟧, then ⟦`make. Stop`⟧ or ⟦``a ` b``⟧.",
    'See ⟨[⟩the guide⟨](installation)⟩ or ⟨![⟩a map⟨](a_(b).png "Map")⟩ or ⟨[⟩this⟨][ref]⟩.',
    "See ⟦[https://a.org](https://a.org)⟧.",
    "⟨\x1b[1;31m⟩The disk⟨\x1b[0m⟩ is ⟨\\033[1m⟩full⟨\\033[m⟩.⟦\x1b[K⟧",
    "See ⟨\x1b]8;;https://a.org\x1b\\⟩this⟨\x1b]8;;\x1b\\⟩ at ⟦/help/a?tab=1⟧.",
    "Open the ⟨<0>⟩settings⟨</0>⟩ or ⟦<1/>⟧ for ⟦<2>{{name}}</2>⟧.",
    "See note ⟦<1>⟧ below.",
]
PROSE = [
    "It costs $5, US$7, $US9 or 50% of $1.50 at 12:30 and/or 1/2/2020.",
    "He/she/they drove 80 km/h, 24/7, for $5/month, in the ratio 3:2.",
    "Note: she said--and meant it -- that well-known pre- and post-war prices fell -5 points.",
    "-I know, said Ke$ha :) to the #1 fan of C# [sic] (really).",
    "``Hello,'' he said, ``it`s `this' and `that'.''",
    "The rule {which nobody here has ever read} and {the one that came later} hold.",
    "Für/wider, Menü-a and the notes[1][2] stay.",
]


def bare(marked):
    return re.sub("[⟦⟧⟨⟩]", "", marked)


@pytest.mark.parametrize("marked", MARKED + PROSE)
def test_placeholders_are_found_whole_and_prose_is_left(found, marked):
    assert found(bare(marked)).replace("‖", " ") == marked


def test_all_of_them_come_back_in_their_places(echo):
    texts = [*map(bare, MARKED), *PROSE]
    for split in (True, False):
        results = echo.translate_with_scores(texts, split=split)
        assert [(r.text, r.status) for r in results] == [(text, "ok") for text in texts]
    assert [best.text for best, *_ in echo.nbest(texts)] == texts


CHOICES = {
    "{n, plural, one {# file} other {# files}}": "⟦#⟧ file‖⟦#⟧ files",
    "We saw {n,plural,offset:1 =0{nobody} other{{name} and # more}} there.": (
        "We saw‖nobody‖⟦{name}⟧ and ⟦#⟧ more‖there."
    ),
    "{who, select,\n  m {He has {n, plural, one {a pig} other {pigs for {x}}}}\n other {No.}\n}": (
        "He has‖a pig‖pigs for ⟦{x}⟧‖No."
    ),
    "{n, selectordinal, one {#st try} other {}}": "⟦#st⟧ try",
}


@pytest.mark.parametrize("message", CHOICES)
def test_a_plural_or_select_keeps_its_syntax_and_each_branch_is_read(found, echo, message):
    assert found(message) == CHOICES[message]
    assert echo.translate([message]) == echo.translate([message], split=False) == [message]


def test_an_apostrophe_does_not_quote_the_syntax_of_a_choice(echo):
    texts = ["{n, plural, other {# amis d'{name}}}", "amis d'{name}"]
    assert echo.translate(texts) == [texts[0].replace("'", "’"), texts[1]]


def standing_for(marked):
    pieces = re.split("[⟦⟧]", marked)
    kinds = [Kind.PLACEHOLDER * (place % 2) for place in range(len(pieces))]
    spans = Spans(as_strings(pieces), tf.constant(kinds), tf.zeros(len(pieces), tf.int32))
    return spans, stand_ins.stand_in(spans, tf.constant([0]), tf.constant([True]))


def test_only_a_count_stands_in_as_a_number():
    _, standing = standing_for(
        "⟦$account⟧ has ⟦:count⟧ of ⟦{0,number}⟧ in ⟦<b>%d</b>⟧ or ⟦{country}⟧"
    )
    assert standing.text.numpy().tolist() == [b"X1 has 43 of 48 in 49 or X2"]


def test_no_stand_in_ends_in_the_digit_that_follows_one():
    _, standing = standing_for("If x ⟦<⟧ 5 and y ⟦≥⟧ 2, it is ⟦~⟧3.")
    assert standing.text.numpy().tolist() == [b"If x X1 5 and y X4 2, it is X63."]


@pytest.mark.parametrize(
    ("source", "written", "expected"),
    [
        ("Ask ⟦%s⟧ now", "Frag X1 X1 jetzt", "Frag %s jetzt"),
        ("Ask ⟦%s⟧ now", "Frag x1 X 1 X1 X2 jetzt", "Frag %s jetzt"),
        ("Ask ⟦%s⟧ in Q3", "Frag X1 in Q3", "Frag %s in Q3"),
        ("The third quarter", "Q3", "Q3"),
    ],
)
def test_no_stand_in_leaks_or_doubles(source, written, expected):
    spans, standing = standing_for(source)
    texts, _ = stand_ins.put_back(tf.constant([[written]]), spans, standing)
    assert stand_ins.resolved(texts, ByRow(spans.text, spans.owner))[0, 0] == expected


def test_with_placeholders_off_the_model_reads_them_all(tokenizer):
    finder = Finder(tokenizer, kt.TranslationSettings(placeholders=False), {})
    spans = finder.segments(request_of([*map(bare, MARKED), *CHOICES]))[0].spans
    assert set(spans.kind.numpy()) == {Kind.TEXT}
    assert b"\x1b" not in b"".join(spans.text.numpy())
