"""Translate, review, change the source, translate again: one rule holds for every format."""

import json
import random
import re
import shutil
import subprocess

import pytest

from keras_transformer.common.errors import InputError
from keras_transformer.documents.record import record_path
from tests.fake_translators import Fake, Job
from tests.formats.readers import check_android, check_po
from tests.formats.samples import POT, XLIFF_2

TEXTS = {"a": "Return it in 30 days.", "b": "Save the file.", "c": "Go on now.", "d": "Stop here."}


def each(template, frame="{}", between=""):
    def write(texts):
        entries = (template.format(key=key, text=text, n=ord(key)) for key, text in texts.items())
        return frame.format(between.join(entries))

    return write


WITH_KEYS = {
    "a.json": each('\n  "{key}": "{text}"', "{{{}\n}}\n", ","),
    "a.arb": each('\n  "{key}": "{text}", "@{key}": {{}}', '{{"@@locale": "en",{}\n}}\n', ","),
    "a.xml": each('\n  <string name="{key}">{text}</string>', "<resources>{}\n</resources>\n"),
    "a.xlf": each(
        '\n<trans-unit id="{key}"><source>{text}</source></trans-unit>',
        '<xliff version="1.2"><file><body>{}\n</body></file></xliff>\n',
    ),
    "a.xliff": each(
        '\n<unit id="{key}"><segment><source>{text}</source></segment></unit>',
        '<xliff version="2.0"><file id="f">{}\n</file></xliff>\n',
    ),
}
WITHOUT_KEYS = {
    "a.html": each('<p id="{key}">{text}</p>\n'),
    "a.md": each("{text}\n", between="\n"),
    "a.srt": each("{n}\n00:00:{n},000 --> 00:00:{n},900\n{text}\n\n"),
    "a.vtt": each("\n00:{n}.000 --> 00:{n}.900\n{text}\n", "WEBVTT\n{}"),
}
EVERY_FORMAT = {**WITH_KEYS, **WITHOUT_KEYS, "a.po": each('\nmsgid "{text}"\nmsgstr ""\n')}


def translated_once(folder, name):
    job = Job(folder, name, EVERY_FORMAT[name](TEXTS))
    job.run()
    return job


@pytest.mark.parametrize("name", EVERY_FORMAT)
def test_a_second_run_translates_only_what_is_new(tmp_path, name):
    job = translated_once(tmp_path, name)
    job.review("SAVE THE FILE.", "Sichere die Datei.")
    reviewed = job.output.read_text()
    assert (job.run(), job.asked) == (reviewed, [])

    texts = {"e": "First of all.", **TEXTS, "f": "At the end."}
    job.source.write_text(EVERY_FORMAT[name](texts))
    text = job.run()
    assert sorted(job.asked) == ["At the end.", "First of all."]
    assert str(job.report) == "2 new, 4 kept, 0 stale, 0 doubtful, 0 left."
    fresh = Job(tmp_path, f"b{name}", EVERY_FORMAT[name](texts)).run()
    assert text.split() == fresh.replace("SAVE THE FILE.", "Sichere die Datei.").split()
    assert "SAVE THE FILE." in job.run(retranslate=True)


@pytest.mark.parametrize("name", [*WITH_KEYS, *WITHOUT_KEYS])
def test_ours_follows_its_source_and_a_reviewers_is_stale_until_they_answer(tmp_path, name):
    job = translated_once(tmp_path, name)
    job.review("SAVE THE FILE.", "Sichere die Datei.")
    job.rewrite("30 days", "14 days")
    job.rewrite("Save the file", "Save the folder")
    for asked in (["Return it in 14 days."], []):
        text = job.run()
        assert (job.asked, job.with_status("stale")) == (asked, ["Sichere die Datei."])
        assert ("14 DAYS" in text, "30 DAYS" in text, "Sichere die Datei." in text) == (
            True,
            False,
            True,
        )
    job.review("die Datei", "den Ordner")
    assert "den Ordner" in job.run()
    assert str(job.report) == "0 new, 4 kept, 0 stale, 0 doubtful, 0 left."


@pytest.mark.parametrize("name", [*WITH_KEYS, *WITHOUT_KEYS])
def test_without_the_record_all_counts_as_reviewed(tmp_path, name):
    job = translated_once(tmp_path, name)
    record_path(job.output).unlink()
    job.rewrite("30 days", "14 days")
    assert ("30 DAYS" in job.run(), job.asked) == (True, [])


@pytest.mark.parametrize("name", [*WITH_KEYS, "a.po"])
def test_what_only_the_output_has_is_kept_and_reported(tmp_path, name):
    job = translated_once(tmp_path, name)
    job.source.write_text(EVERY_FORMAT[name]({key: TEXTS[key] for key in "acd"}))
    assert ("SAVE THE FILE." in job.run(), job.with_status("extra")) == (True, ["SAVE THE FILE."])


@pytest.mark.parametrize("name", EVERY_FORMAT)
def test_what_was_left_is_tried_again(tmp_path, name):
    job = Job(tmp_path, name, EVERY_FORMAT[name](TEXTS))
    job.run(Fake(lambda text: "" if "Save" in text else text.upper()))
    assert ("SAVE THE FILE." in job.run(), job.asked) == (True, ["Save the file."])


@pytest.mark.parametrize("name", EVERY_FORMAT)
def test_no_sequence_of_changes_loses_a_reviewers_words(tmp_path, name):
    draw, updates = random.Random(name), 0
    for number in range(6):
        texts, words = dict(TEXTS), set()
        (job := Job(tmp_path, f"{number}{name}", EVERY_FORMAT[name](texts))).run()
        for turn in range(5):
            if ours := re.findall(r"[A-Z][A-Z\d ]{7,}\.", job.output.read_text()):
                job.review(draw.choice(ours), word := f"Wort {turn}.")
                words.add(word)
            key = draw.choice("abcdefg")
            texts[key] = f"Text {key} of turn {turn}."
            texts.pop(draw.choice("abcdefghijklmnop"), None)
            order = sorted(texts, key=lambda key: ord(key) + 1.5 * draw.random())
            job.source.write_text(EVERY_FORMAT[name]({key: texts[key] for key in order}))
            try:
                job.run()
                updates += 1
            except InputError:
                assert name in WITHOUT_KEYS
            assert all(job.output.read_text().count(word) == 1 for word in words)
    assert updates > 10


@pytest.mark.parametrize("name", WITHOUT_KEYS)
def test_a_reviewed_paragraph_whose_source_is_gone_stops_the_run(tmp_path, name):
    job = translated_once(tmp_path, name)
    job.review("SAVE THE FILE.", "Sichere die Datei.")
    job.review("GO ON NOW.", "Weiter.")
    job.source.write_text(WITHOUT_KEYS[name]({key: TEXTS[key] for key in "acd"}))
    with pytest.raises(InputError, match=r"line \d+ was edited"):
        job.run()
    settled = WITHOUT_KEYS[name]({"a": "RETURN IT IN 30 DAYS.", "c": "Weiter.", "d": "STOP HERE."})
    job.output.write_text(settled)
    assert job.run() == settled


def test_a_reviewer_may_add_a_paragraph_and_change_a_link(tmp_path):
    job = translated_once(tmp_path, "a.html")
    job.review("FILE.</p>", "FILE.</p><p>Nur hier.</p>")
    job.review('id="a"', 'id="a" class="de"')
    expected = job.output.read_text().replace("STOP HERE", "STOP THERE")
    job.rewrite("Stop here", "Stop there")
    assert (job.run(), job.run()) == (expected, expected)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.srt", "1\n0:1 --> 0:2\nSichern\n"),
        ("a.json", "Sichern"),
        ("a.po", "{}"),
        ("a.xlf", XLIFF_2),
    ],
)
def test_an_output_that_cannot_be_updated_stays(tmp_path, name, content):
    (job := Job(tmp_path, name, EVERY_FORMAT[name](TEXTS))).output.write_text(content)
    with pytest.raises(InputError, match=r"would be lost|another version"):
        job.run()
    assert job.output.read_text() == content


@pytest.mark.parametrize(("name", "output"), [("a.json", "de.po"), ("a.md", "de.json")])
def test_the_output_is_of_the_inputs_format(tmp_path, name, output):
    job = Job(tmp_path, name, '"Go"')
    job.output = tmp_path / output
    with pytest.raises(InputError, match="differ"):
        job.run(retranslate=True)


@pytest.mark.parametrize("name", WITH_KEYS)
def test_keys_that_are_not_chosen_stay_as_they_are(tmp_path, name):
    job = translated_once(tmp_path, name)
    job.review("SAVE THE FILE.", "Sichere die Datei.")
    job.review("GO ON NOW.", "Weiter.")
    job.rewrite("30 days", "14 days")
    text = job.run(keys=["c"], retranslate=True)
    assert all(part in text for part in ("Sichere die Datei.", "GO ON NOW.", "30 DAYS"))
    assert job.with_status("stale") == ["RETURN IT IN 30 DAYS."]
    assert "14 DAYS" in job.run()


@pytest.mark.parametrize("name", EVERY_FORMAT)
def test_retranslating_keeps_what_it_has_nothing_to_replace_with(tmp_path, name):
    job = translated_once(tmp_path, name)
    job.review("SAVE THE FILE.", "Sichere die Datei.")
    job.source.write_text(EVERY_FORMAT[name]({key: TEXTS[key] for key in "abc"}))
    text = job.run(Fake(lambda text: "" if "Save" in text else "Neu."), retranslate=True)
    assert (text.count("Neu."), job.with_status("left")) == (2, ["Sichere die Datei."])
    assert "Sichere die Datei." in text
    assert ("STOP HERE." in text) == (name not in WITHOUT_KEYS) == bool(job.with_status("extra"))


def test_a_value_of_ours_gives_way_to_one_of_another_kind(tmp_path):
    (job := Job(tmp_path, "a.json", '{"a": "One", "b": {"c": "Two"}}')).run()
    job.source.write_text('{"a": {"d": "One"}, "b": "Two"}')
    assert json.loads(job.run()) == {"a": {"d": "ONE"}, "b": "TWO"}


def test_an_arbs_metadata_follows_its_source(tmp_path):
    content = '{"a": "Hi {x}", "@a": {"placeholders": {"x": {}, "z": {"type": "int"}}}}'
    (job := Job(tmp_path, "a.arb", content)).run()
    job.source.write_text(content.replace("x", "y").replace("z", "w"))
    assert job.run() == job.source.read_text().replace("Hi", "HI")


def test_a_half_filled_plural_is_completed(tmp_path):
    job = Job(tmp_path, "a.po", POT.replace('[0] ""', '[0] "eine Datei"'))
    assert '[0] "eine Datei"\nmsgstr[1] "%d FILES"' in job.run()
    assert "eine Datei" in job.run()


def test_an_xliff_file_element_may_be_renamed_and_get_a_neighbour(tmp_path):
    job = translated_once(tmp_path, "a.xliff")
    job.review("SAVE THE FILE.", "Sichere die Datei.")
    job.rewrite('"f"', '"g"')
    job.rewrite("Save the file", "Save the folder")
    assert (job.run().count("<file"), job.with_status("stale")) == (1, ["Sichere die Datei."])
    unit = '<unit id="a"><segment><source>New.</source></segment></unit>'
    job.rewrite("<file", f'<file id="e">{unit}</file><file')
    assert (job.run().count("<file"), job.asked) == (2, ["New."])


def test_json_keeps_the_outputs_own_values_and_shape(tmp_path):
    source = {"a": {"b": "One", "c": "Two"}, "first": 0, "date": "MM/dd", "d": {"e": "Three"}}
    job = Job(tmp_path, "a.json", json.dumps(source))
    own = {"first": 1, "date": "dd.MM.", "a": {"c": "Zwei", "b": ""}, "d": "Drei", "z": [1]}
    job.output.write_text(json.dumps(own))
    assert json.loads(job.run()) == own | {"a": {"c": "Zwei", "b": "ONE"}}
    assert "Move or delete" in job.report.left[0][1]


def test_android_gains_a_namespace_but_nothing_that_is_not_translated(tmp_path):
    strings = (
        '<string name="a" translatable="false">A</string><string name="b">b <x:g>c</x:g></string>'
    )
    namespace = ' xmlns:x="urn:oasis:names:tc:xliff:document:1.2"'
    job = Job(tmp_path, "a.xml", f"<resources{namespace}>{strings}</resources>")
    job.output.write_text("<resources/>")
    assert (
        job.run() == f'<resources{namespace}><string name="b">B <x:g>c</x:g></string></resources>'
    )
    check_android(job.output)


@pytest.mark.parametrize(
    ("name", "approval", "mark"),
    [
        ("a.xlf", ('"needs-review-translation"', '"final"'), 'state-qualifier="x-stale"'),
        ("a.xliff", ('"translated"', '"final"'), 'state="translated" subState="mt:stale"'),
    ],
)
def test_our_text_that_was_approved_is_a_reviewers(tmp_path, name, approval, mark):
    job = translated_once(tmp_path, name)
    job.review(*approval)
    job.rewrite("30 days", "14 days")
    assert all(part in job.run() for part in ("30 DAYS", "14 days", mark))


@pytest.mark.skipif(not shutil.which("msgmerge"), reason="needs GNU gettext")
def test_after_msgmerge_ours_is_translated_anew_and_a_persons_is_stale(tmp_path):
    job = translated_once(tmp_path, "a.po")
    job.review("SAVE THE FILE.", "Sichere die Datei.")
    job.rewrite("30 days", "14 days")
    job.rewrite("Save the file", "Save the files")
    subprocess.run(["msgmerge", "-qU", "--previous", job.output, job.source], check=True)
    text = job.run(in_place=True)
    assert ("14 DAYS" in text, "30" in re.sub("# keras.*", "", text)) == (True, False)
    assert (job.with_status("stale"), text.count(": stale ")) == (["Sichere die Datei."], 1)
    assert (job.run(in_place=True), job.report.count("stale")) == (text, 1)
    check_po(job.output)


def test_a_catalogue_keeps_fuzzy_work_revives_obsolete_work_and_follows_a_new_plural(tmp_path):
    job = Job(tmp_path, "a.pot", POT.replace("refused", "old"))
    job.source.write_text(job.source.read_text().replace('#~ msgid "old"\n#~ msgstr "alt"\n', ""))
    job.output.write_text(
        '#, fuzzy\nmsgid "Save"\nmsgstr "Ablegen"\n\n# Sure.\nmsgid "one file"\nmsgstr "eine"\n\n'
        '#~ msgid "old"\n#~ msgstr "alt"'
    )
    text = job.run()
    assert all(part in text for part in ('\nmsgstr "alt"', '"Ablegen"', "# Sure.", '[1] "eine"'))
    assert job.with_status("stale") == ["eine | eine"]


def test_a_persons_translation_in_the_input_replaces_ours(tmp_path):
    job = translated_once(tmp_path, "a.po")
    job.rewrite('now."\nmsgstr ""', 'now."\nmsgstr "Weiter."')
    assert '\n\nmsgid "Go on now."\nmsgstr "Weiter."' in job.run()


@pytest.mark.parametrize("in_place", [False, True])
def test_an_edit_that_is_saved_during_the_run_stays(tmp_path, in_place):
    (job := Job(tmp_path, "a.po", POT)).output.write_text(POT)

    def slowly(text):
        job.output.write_text(POT.replace("Sichern", "Ablegen"))
        return text.replace("Open", "Auf")

    text = job.run(Fake(slowly), in_place=in_place)
    assert ("Ablegen" in text, "Auf" in text, job.asked.count("Open")) == (True, True, 1)


RECORD_1 = """{"format_version":1,"target_lang":"de"}
[["a"],"new","0eb2e8c39630","f9cbdad67a9d",0.9]
"""


def test_a_record_of_version_1_is_read(tmp_path):
    job = Job(tmp_path, "a.json", '{"a": "Stop"}')
    job.output.write_text('{"a": "Los"}')
    record_path(job.output).write_text(RECORD_1)
    assert job.run() == '{"a": "STOP"}'


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ((":1", ":2"), "format version 2"),
        (("[[", "<<<<"), "damaged on line 2"),
        (('"de"', '"fr"'), "into fr"),
    ],
)
def test_a_record_that_does_not_suit_is_refused(tmp_path, change, message):
    job = translated_once(tmp_path, "a.json")
    record_path(job.output).write_text(RECORD_1.replace(*change))
    with pytest.raises(InputError, match=message):
        job.run()
