"""Wrapped sentences are joined, and all other lines and spaces stay."""

import pytest

WRAPPED = [
    "Please do not turn↵off the computer during the update.",
    "Please do not turn↵off the computer",
    "The backup could not be↵started because the disk↵is full.",
    "We will meet at the station in↵Berlin on Monday.",
    "Send the report to↵ann@example.com before noon.",
    "It rained. We stayed↵at home. Then we↵left.\nThe end.",
    "- Please do not turn↵off the computer.\n- Wait.",
    "When the update of all the programs has been finished,↵Windows starts again.",
    "It was late. On the next day the committee met President↵Obama again.",
    "If you see this message,↵please call us.",
    "The package weighs about↵20 kilos.",
    "PLEASE DO NOT TURN↵OFF THE COMPUTER.",
    "Dear John,\nthank you for the long↵letter.\n\nyours\nAnn",
    'She called it↵"a good start" and left.',
    "Это очень длинное↵предложение.",
]
KEPT = [
    "apples\npears\nplums",
    "Things to do\nbuy some milk\nwalk the dog\ncall the bank",
    "Ingredients\nflour\nsugar\neggs.",
    "You need:\nsome flour\nand eggs.",
    "Choose one of\n- the red one\n- the blue one.",
    "Choose one of\na) the red one\nb) the blue one.",
    "Roses are red,\nviolets are blue,\nsugar is sweet,\nand so are you.",
    "The sun is in the sky,\nthe birds go by.\nThe moon is in the sea,\nand waits for me.",
    "Dear Mr and Mrs Smith,\nthank you.",
    "# Getting started here\nrun it now.",
    "The woods are lovely, dark and deep\nBut I have promises to keep.",
    "Ann Smith\n12 High Street\nLondon\nann@example.com",
    "Log in\nForgot your password?",
    "Government announces new plans for the economy of the north\nThe minister spoke.",
    "The first part\n\nof the story.",
    "The first part  \nof the story.",
    "Name\tSize\tDate\nthe pig\t\t3\t\n",
    "Steps:\n    Open the door.\n\tClose the window.\r\n",
    "  The king.  The pig. ",
    "Name  Size  Date\npig   12    today",
    "  -q, --quiet      print no messages\n  -o, --output  write to a file",
    "One\u2029two\u2028three\x85four",
]


@pytest.mark.parametrize("line_break", ["\n", "\r\n", " \n   "])
def test_a_wrapped_sentence_is_one_sentence(echo, line_break):
    texts = [text.replace("↵", line_break) for text in WRAPPED]
    assert echo.translate(texts) == [text.replace("↵", " ") for text in WRAPPED]


def test_lists_verse_addresses_and_columns_keep_their_layout(echo):
    assert echo.translate(KEPT) == KEPT


def test_a_rows_last_line_is_not_carried_on_by_the_next_row(echo):
    rows = ["Please do not turn", "off the computer.", "Please do not turn\n", "off."]
    assert echo.translate(rows) == rows


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("Name\tSize  of it    Date", "Name‖Size of it‖Date"),
        ("The  king greets   the pig.", "The king greets the pig."),
        ("We met  Peter there.", "We met Peter there."),
        ("It is a well-\nknown fact.", "It is a well-known fact."),
        ("Our in\xadsur\xad\nance co\u200bvers it.", "Our insurance covers it."),
    ],
)
def test_columns_are_read_apart_and_words_whole(found, text, read):
    assert found(text) == read


def test_in_markup_a_line_break_is_a_space_and_a_soft_hyphen_nothing(echo):
    page = "<ul>\n  <li>Do not\n  Turn\t<b>it</b>\r\n\r\noff.\nOur in&shy;sur&#173;ance</li>\n</ul>"
    expected = "<ul>\n  <li>Do not Turn <b>it</b> off. Our insurance</li>\n</ul>"
    assert echo.translate([page], markup=True) == [expected]


def test_quoted_lines_are_joined_if_they_are_quoted_alike(echo):
    apart = "> Please do not turn\noff the heating."
    texts = ["> Please do not turn\n> off the heating.\n> Thank you.", apart]
    assert echo.translate(texts) == ["> Please do not turn off the heating.\n> Thank you.", apart]
