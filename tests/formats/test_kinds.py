"""Which files are read, and how they are refused."""

import pytest

from keras_transformer.common.errors import InputError
from keras_transformer.formats import document
from tests.fake_translators import Job
from tests.formats.samples import POT, XLIFF_1, XLIFF_2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.po",
            POT.replace("Language: ", "Language: fr"),
            "into fr, but the model is from en into de",
        ),
        ("a.xlf", XLIFF_2.replace('"en"', '"de"'), "from de, but the model"),
        ("a.po", "msgid 'a\nwhat", r"not a sound PO file.*line"),
        ("a.xlf", XLIFF_1[:-20], "damaged, cut short"),
        ("a.xlf", "<tmx/>", "is not XLIFF"),
        ("a.xlf", '<!DOCTYPE x [<!ENTITY a SYSTEM "a.txt">]>' + XLIFF_2, "never fetched"),
        ("a.xlf", '<!DOCTYPE x [<!ENTITY a "b"><!ENTITY c "&a;&a;">]>' + XLIFF_2, "past the limit"),
        ("a.json", "{'a': 1}", "not valid JSON"),
        ("a.srt", "Hello", "no subtitles"),
        ("a.txt", "Hello", "is no document"),
        ("a.xml", "<book><p>Hello</p></book>", "only Android's resources"),
        ("a.DOCX", "Hello", "Save it as HTML"),
        ("a.yml.gz", "a: b", "Convert it to JSON"),
        ("a.strings", '"a" = "b";', "from Xcode as XLIFF"),
        ("a.properties", "a=b", "would break"),
        ("a.html", '<html lang="fr"><p>Oui', "from fr, but the model"),
    ],
)
def test_a_file_that_cannot_be_translated_leaves_no_output(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        Job(tmp_path, name, content).run()
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    ("name", "entry", "frame"),
    [
        ("a.json", '"a",', '[{}"a"]'),
        ("a.po", 'msgid "a"\nmsgstr ""\n', "{}"),
        ("a.xml", '<string name="a">a</string>', "<resources>{}</resources>"),
        ("a.md", "a\n\n", "{}"),
    ],
)
def test_the_number_of_entries_is_limited(tmp_path, monkeypatch, name, entry, frame):
    monkeypatch.setattr(document, "MAX_ENTRIES", 10)
    with pytest.raises(InputError, match="limit of 10 entries"):
        Job(tmp_path, name, frame.format(entry * 12)).run()


@pytest.mark.parametrize(
    ("name", "content"), [("a.PO", POT), ("a.Srt", "1\n00:00:01,000 --> 00:00:02,000\nHello\n")]
)
def test_lines_may_end_in_a_carriage_return_alone(tmp_path, name, content):
    old_mac = Job(tmp_path, name, content.replace("\n", "\r"))
    assert old_mac.run() == Job(tmp_path, f"b{name}", content).run()
