"""SRT and WebVTT."""

import pytest

from tests.fake_translators import Fake, Job, Writing


def srt(*cues):
    return "".join(
        f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{c}\n\n" for n, c in enumerate(cues, 1)
    )


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "a.SRT",
            "1\r\n00:00:01,000 --> 00:00:02,000\r\n{\\an8}a <i>b\r\nc</i> dd ee\r\n\r\n"
            "2\r\n00:00:03,000 --> 00:00:04,000\r\n- a\r\n- b\r\n3\r\n00:05,0 --> 00:06,0\r\nc",
            "1\r\n00:00:01,000 --> 00:00:02,000\r\n{\\an8}A <i>B\r\nC</i> DD EE\r\n\r\n"
            "2\r\n00:00:03,000 --> 00:00:04,000\r\n- A\r\n- B\r\n3\r\n00:05,0 --> 00:06,0\r\nC",
        ),
        (
            "a.vtt",
            "WEBVTT\n\nNOTE a\n\nid\n00:01.000 --> 00:02.000 line:0\n \n"
            "<v Al>a<00:01.500><c> b</c>\n",
            "WEBVTT\n\nNOTE a\n\nid\n00:01.000 --> 00:02.000 line:0\n \n"
            "<v Al>A<00:01.500><c> B</c>\n",
        ),
    ],
)
def test_all_but_the_words_stay(tmp_path, name, content, expected):
    assert Job(tmp_path, name, content).run() == expected


@pytest.mark.parametrize(
    ("answer", "cues"),
    [
        (
            "Ich dachte nie, dass wir es sehen.",
            ["<i>Ich dachte nie,</i>", "<i>dass wir es sehen.</i>"],
        ),
        ("Niemals.", ["<i>Niemals.</i>", "<i>Niemals.</i>"]),
        ("私はそれを見るとは。", ["<i>私はそれを</i>", "<i>見るとは。</i>"]),
    ],
)
def test_a_sentence_over_two_cues_is_one_and_is_spread_again(tmp_path, answer, cues):
    job = Job(tmp_path, "a.srt", srt("<i>I never thought</i>", "<i>we would see it.</i>"))
    assert job.run(Fake(lambda _: answer)) == srt(*cues)
    assert job.asked == ["I never thought we would see it."]


def test_sentences_and_speakers_stay_apart(tmp_path):
    cues = [
        "Stop.\nIt is dark.",
        "Where is he\n- Outside.",
        "MARTA: Come in\nPETER: Thanks.",
        "♪ la la ♪",
    ]
    job = Job(tmp_path, "a.srt", srt(*cues))
    assert job.run() == srt(*cues).upper()
    assert set(job.asked) == {
        "Stop.",
        "It is dark.",
        "Where is he",
        "Outside.",
        "Come in",
        "Thanks.",
        "la la",
    }


def test_a_term_makes_no_tag_and_no_time_code(tmp_path):
    content = "WEBVTT\n\n00:01.000 --> 00:02.000\na\n"
    text = Job(tmp_path, "a.vtt", content).run(Writing("<script> & --->"))
    assert text == content.replace("a\n", "a &lt;script&gt; &amp; ---&gt;\n")
    assert Job(tmp_path, "a.srt", srt("a")).run(Writing("--->")) == srt("a ->")


def test_a_warning_is_no_speaker(tmp_path):
    (job := Job(tmp_path, "a.srt", srt("WARNING: it is open."))).run()
    assert job.asked == ["WARNING: it is open."]
