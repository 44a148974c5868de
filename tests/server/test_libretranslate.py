"""LibreTranslate's API, through its own client wherever that has the route."""

import gzip
import json
import urllib.error

import pytest
import requests

from keras_transformer.server import Keys, limits

RUSSIAN = "Сегодня утром собака долго бегала по парку."
SPANISH = "El perro corre por el parque todas las mañanas."
CATALOGUE = (
    'msgid "Open %s"\nmsgstr ""\n\nmsgid "An odd one"\nmsgstr ""\n\nmsgid "unmet"\nmsgstr ""\n'
)


def refusal_of(call, *arguments):
    with pytest.raises(urllib.error.HTTPError) as caught:
        call(*arguments)
    return caught.value.code, json.load(caught.value)["error"]


def test_the_client_translates_detects_and_lists(server):
    client = server.libre()
    assert client.translate("Grüße & 1+1", "en", "fr") == "fr:GRÜSSE & 1+1"
    assert client.translate(SPANISH, "auto", "en") == f"en:{SPANISH.upper()}"
    [found] = client.detect(RUSSIAN)
    assert (found["language"], 1 < found["confidence"] <= 100) == ("ru", True)
    assert client.languages() == [
        {"code": "de", "name": "German", "targets": []},
        {"code": "en", "name": "English", "targets": ["de", "fr"]},
        {"code": "es", "name": "Spanish", "targets": ["de", "en", "fr"]},
        {"code": "fr", "name": "French", "targets": []},
    ]


def test_the_client_gets_each_refusal(start):
    server = start(keys=Keys(["right"]))
    translate = server.libre("right").translate
    assert translate("dog", "en", "de") == "de:DOG"
    assert len(server.libre("right").languages()) == len(server.libre().languages()) == 2
    assert refusal_of(server.libre().translate, "dog", "en", "de") == (403, "An API key is needed.")
    assert refusal_of(server.libre("wrong").detect, "dog")[0] == 403
    assert refusal_of(translate, "", "en", "de") == (400, "The parameter q is empty.")
    assert refusal_of(translate, "dog", "en", "es") == (
        400,
        'No model translates English into Spanish. The targets for that source are "de".',
    )
    assert refusal_of(translate, "dog " * 300_000, "en", "de")[0] == 413
    assert refusal_of(translate, "crash", "en", "de")[0] == 500


def test_the_answer_is_shaped_as_the_question(server):
    assert server.translate("An odd dog").json() == {
        "translatedText": "de:AN ODD DOG",
        "status": "doubtful",
        "confidence": 0.25,
    }
    answer = server.translate(["The dog runs home.", "", SPANISH], "auto", alternatives=3).json()
    assert answer["translatedText"] == ["de:THE DOG RUNS HOME.", "", f"de:EN:{SPANISH.upper()}"]
    assert [each["language"] for each in answer["detectedLanguage"]][::2] == ["en", "es"]
    assert (answer["status"], answer["alternatives"]) == (["ok"] * 3, [[]] * 3)


@pytest.mark.parametrize(
    "sent",
    [
        {"data": {"q": "dög", "source": "EN", "target": "German"}},
        {"files": {"q": (None, "dög"), "source": (None, "en"), "target": (None, "de-AT")}},
        {"params": {"q": "dög", "source": "en", "target": "de", "format": ""}},
        {
            "data": '\ufeff{"q": "dög", "target": "de", "api_key": null}'.encode(),
            "params": "source=en",
        },
    ],
)
def test_each_way_to_send_the_fields(server, sent):
    assert server.post("/translate", **sent).json()["translatedText"] == "de:DÖG"


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ('{"q": "dog"}', "target"),
        ('{"q": [["dog"]], "target": "de"}', "parameter q"),
        ('{"q": [], "target": "de"}', "q is empty"),
        ('{"q": "dog", "target": "de", "format": "pdf"}', "format"),
        ('{"q": "dog", "target": "de", "glossary": "dog"}', "Line 1 needs"),
        ('{"q": "\\ud800", "target": "de"}', "JSON"),
        ("[" * 5000, "JSON"),
        ("[]", "object"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_body_is_refused_with_its_cause(server, model, body, named):
    response = server.post("/translate", data=body)
    assert response.status_code == 400
    assert named in response.json()["error"]
    assert not model.calls


def test_lines_stay_apart_unless_they_may_be_joined(server):
    text = "  one\r\n\ntwo \n"
    assert server.translate(text).json()["translatedText"] == "  de:ONE\r\n\nde:TWO \n"
    joined = server.translate(text, join_lines=True).json()
    assert joined["translatedText"] == "  de:ONE\r\n\nTWO \n"


def test_html_and_terms_reach_the_model(server, model):
    answer = server.translate("A <b>dog</b>", format="html", glossary="dog\tWau\ncat\tMiez").json()
    assert answer["translatedText"] == "de:A <b>Wau</b>"
    assert model.calls == [[("A <b>dog</b>", "en", "de", "dog\tWau\n", "html")]]


def test_a_file_comes_back_with_what_to_read_first(server):
    answer = server.upload('../a "b".PO', CATALOGUE).json()
    assert [answer[name] for name in ("status", "translated", "left")] == ["doubtful", 2, 1]
    assert [(each["line"], each["status"]) for each in answer["entries"]] == [
        (7, "left"),
        (4, "doubtful"),
    ]
    response = requests.get(answer["translatedFileUrl"])
    assert 'msgstr "de:OPEN %s"' in response.text
    assert response.headers["content-type"] == "application/octet-stream"
    assert response.headers["content-disposition"].startswith("attachment; filename*=utf-8''a%20")


def test_a_files_language_is_detected_and_its_line_ends_stay(server):
    answer = server.upload("a.txt", f"{SPANISH}\r\n\r\nOK\r\n", source="auto", target="en").json()
    assert answer["detectedLanguage"]["language"] == "es"
    content = requests.get(answer["translatedFileUrl"]).content.decode()
    assert content == f"en:{SPANISH.upper()}\r\n\r\nen:OK\r\n"


@pytest.mark.parametrize(
    ("name", "content", "status", "said"),
    [
        ("a.docx", b"PK", 400, "Save it as HTML"),
        ("a.exe", b"MZ", 400, "must end in"),
        ("a.json", b"{", 400, "a.json"),
        ("a.txt", "Grüße".encode("latin-1"), 400, "not valid UTF-8. Save it as UTF-8."),
        ("a.md", f"**{RUSSIAN}** ok", 400, "looks like Russian"),
        ("a.json", '{"a": "unmet"}', 400, "Nothing in a.json could be translated"),
        ("a.txt", b" " * (limits.FILE_BYTES + 1), 413, "5,242,880 bytes"),
        ("a.txt", gzip.compress(b" " * 2 * limits.FILE_BYTES), 413, "5,242,880 bytes"),
        ("a.txt", "many words " * 100_000, 413, "1,000,000 characters"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_refused_with_its_cause(server, name, content, status, said):
    response = server.upload(name, content, source="auto")
    assert response.status_code == status
    assert said in response.json()["error"]
    assert "documents-" not in response.text
