"""DeepL's API, through its own client."""

import io

import deepl
import pytest

from keras_transformer.server import Keys, deepl_documents, limits
from tests.server.fakes import FakeModel, until

EN_DE = {"source_lang": "EN", "target_lang": "DE"}


def test_texts(server):
    client = server.deepl()
    texts = ["The dog runs home.", "El perro corre por el parque."]
    results = client.translate_text(texts, target_lang="FR", formality="prefer_more")
    assert [(r.text, r.detected_source_lang, r.billed_characters) for r in results] == [
        ("fr:THE DOG RUNS HOME.", "EN", 18),
        ("fr:EN:EL PERRO CORRE POR EL PARQUE.", "ES", 29),
    ]
    assert client.translate_text("perro", source_lang="es", target_lang="EN-GB").text == "en:PERRO"


def test_an_older_client_sends_a_form_and_gets_our_fields(server):
    form = {"text": ["a", "odd"], "auth_key": "any", "split_sentences": "1", **EN_DE}
    translations = server.post("/v2/translate", data=form).json()["translations"]
    assert [(each["text"], each["status"], each["confidence"]) for each in translations] == [
        ("de:A", "ok", 0.75),
        ("de:ODD", "doubtful", 0.25),
    ]


def test_languages_and_usage(server):
    client = server.deepl("counted")
    assert [(each.code, each.name) for each in client.get_source_languages()] == [
        ("EN", "English"),
        ("ES", "Spanish"),
    ]
    assert [each.code for each in client.get_target_languages()] == ["DE", "EN-GB", "EN-US", "FR"]
    assert len(server.get("/v2/languages?type=target").json()) == 4  # As Weblate asks.
    pairs = [(pair.source_lang, pair.target_lang) for pair in client.get_glossary_languages()]
    assert pairs == [("en", "de"), ("en", "fr"), ("es", "de"), ("es", "en"), ("es", "fr")]

    client.translate_text(["dog", "cats"], **EN_DE)
    usage = client.get_usage()
    assert (usage.character.count, usage.any_limit_reached) == (7, False)
    assert server.deepl("another").get_usage().character.count == 0


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a\nb", {}, "de:A\nde:B"),
        ("a\nb", {"split_sentences": "nonewlines"}, "de:A\nB"),
        ("One only.", {"split_sentences": "0"}, "de:ONE ONLY."),
        ("<p>a <b>b</b></p>", {"tag_handling": "html"}, "de:<p>A <b>B</b></p>"),
        ('a <x id="1">b</x> c', {"ignore_tags": "x,y"}, 'de:A <x id="1">b</x> C'),
        ("<d><t>a</t> <u>b <i>c</i></u></d>", {}, "<d><t>de:A</t> <u>de:B <i>C</i></u></d>"),
        (
            "<d><X><t>a</t></X><t>b</t></d>",
            {"ignore_tags": "x"},
            "<d><X><t>a</t></X><t>de:B</t></d>",
        ),
        ("<t>a</t><t>b</t>", {"outline_detection": False}, "de:<t>A</t><t>B</t>"),
        ("<p>a </p><p>b</p>", {"non_splitting_tags": "p"}, "de:<p>A </p><p>B</p>"),
        ("a<s/>b", {"splitting_tags": ["s"]}, "de:A<s/>de:B"),
    ],
)
def test_sentences_and_tags(server, text, options, expected):
    options = {"tag_handling": "xml" if "<" in text else None, **options}
    assert server.deepl().translate_text(text, **EN_DE, **options).text == expected


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"formality": "more"}, "'formality' is not supported"),
        ({"context": "A kennel"}, "'context' is not supported"),
        ({"custom_instructions": ["Rhyme"]}, "'custom_instructions' is not supported"),
        ({"style_rule": "1"}, "'style_id' is not supported"),
        ({"model_type": "quality_optimized"}, "model_type is not valid"),
        ({"split_sentences": "0"}, "only for texts of one sentence"),
        ({"target_lang": "JA"}, "No model translates English into Japanese"),
        ({"target_lang": "XX"}, "into XX"),
    ],
)
def test_what_we_lack_is_refused(server, model, options, said):
    with pytest.raises(deepl.DeepLException, match=f"Bad request.*{said}"):
        server.deepl().translate_text("It runs. It sits.", **{**EN_DE, **options})
    assert not model.calls


def test_a_glossary_from_its_making_to_its_deletion(server):
    client = server.deepl("maker")
    made = client.create_glossary("Tiere'; --", "EN", "DE", {"dog": "Wauwau", 'a "b"': "c"})
    assert (made.ready, made.source_lang, made.target_lang, made.entry_count) == (
        True,
        "EN",
        "DE",
        2,
    )
    assert client.get_glossary(made.glossary_id).creation_time == made.creation_time
    assert [each.name for each in client.list_glossaries()] == ["Tiere'; --"]
    assert client.get_glossary_entries(made) == {"dog": "Wauwau", 'a "b"': "c"}
    assert client.translate_text_with_glossary("my dog", made).text == "de:MY Wauwau"
    with pytest.raises(deepl.DeepLException, match="glossary is from en into de"):
        client.translate_text("dog", source_lang="EN", target_lang="FR", glossary=made.glossary_id)

    client.delete_glossary(made)
    with pytest.raises(deepl.GlossaryNotFoundException):
        client.get_glossary_entries(made)
    with pytest.raises(deepl.DeepLException, match="Not found"):
        client.translate_text_with_glossary("my dog", made)


def test_a_glossary_as_a_spreadsheet_saves_it(server):
    client, entries = server.deepl(), '\ufeffdog, Hund\r\n,\r\n"a, b",c,en,de\r\ndog,Hund,\r\n'
    made = client.create_glossary_from_csv("csv", "en", "de", entries)
    assert client.get_glossary_entries(made) == {"dog": "Hund", "a, b": "c"}


@pytest.mark.parametrize(
    ("entries", "said"),
    [
        ("dog;Hund", "Line 1 needs a source term, a comma"),
        ("dog,Hund\ndog,Köter", 'Line 2 gives "dog" again'),
        ("\n", "no entries"),
        ("a," + "b" * 101, "at most 100 characters"),
        ("".join(f"a{n},b\n" for n in range(limits.TERMS + 1)), "413.*10,000 terms"),
    ],
    ids=range(5),
)
def test_a_bad_glossary_is_refused(server, entries, said):
    with pytest.raises(deepl.DeepLException, match=said):
        server.deepl().create_glossary_from_csv("bad", "en", "de", entries)


def test_a_key_has_only_so_many_glossaries(server, monkeypatch):
    monkeypatch.setattr(limits, "GLOSSARIES", 1)
    server.deepl("full").create_glossary("one", "en", "de", {"a": "b"})
    with pytest.raises(deepl.QuotaExceededException):
        server.deepl("full").create_glossary("two", "en", "de", {"a": "b"})


def test_a_document_with_a_glossary(server, tmp_path):
    client = server.deepl()
    glossary = client.create_glossary("pets", "en", "de", {"dog": "Wauwau"})
    (tmp_path / "en.json").write_text('{"title": "My dog", "count": 3}')
    status = client.translate_document_from_filepath(
        tmp_path / "en.json", tmp_path / "de.json", glossary=glossary, **EN_DE
    )
    assert (status.done, status.billed_characters) == (True, 6)
    assert (tmp_path / "de.json").read_text() == '{"title": "de:MY Wauwau", "count": 3}'
    (tmp_path / "en.html").write_text("<p>A dog</p>")
    client.translate_document_from_filepath(tmp_path / "en.html", tmp_path / "de.htm", **EN_DE)
    assert "de:A DOG" in (tmp_path / "de.htm").read_text()
    with pytest.raises(deepl.DeepLException, match="output_format"):
        client.translate_document_from_filepath(tmp_path / "en.json", tmp_path / "de.po", **EN_DE)


def test_a_document_is_fetched_when_it_is_ready_and_only_once(server, model, monkeypatch):
    monkeypatch.setattr(deepl_documents, "_SECONDS_TO_WAIT", 0)
    client = server.deepl()
    handle = client.translate_document_upload("slow", filename="a.txt", **EN_DE)
    until(lambda: model.calls)
    assert str(client.translate_document_get_status(handle)) == "translating"
    with pytest.raises(deepl.DocumentNotReadyException):
        client.translate_document_download(handle)
    model.gate.set()
    until(lambda: client.translate_document_get_status(handle).done)
    assert client.translate_document_download(handle).text == "de:SLOW"
    with pytest.raises(deepl.DeepLException, match="Not found"):
        client.translate_document_download(handle)


def test_a_document_that_fails_says_why(server):
    with pytest.raises(deepl.DocumentTranslationException, match="found no place"):
        server.deepl().translate_document("unmet", io.BytesIO(), filename="a.md", **EN_DE)


def test_a_key_sees_only_its_own(start):
    server = start(keys=Keys(["ann", "bob"]))
    ann, bob = server.deepl("ann"), server.deepl("bob")
    glossary = ann.create_glossary("ann's", "en", "de", {"dog": "Wauwau"})
    handle = ann.translate_document_upload("dog", filename="a.txt", **EN_DE)
    link = server.upload("a.txt", "dog", api_key="ann").json()["translatedFileUrl"]

    assert bob.list_glossaries() == []
    for attempt in (
        lambda: bob.get_glossary(glossary.glossary_id),
        lambda: bob.get_glossary_entries(glossary),
        lambda: bob.delete_glossary(glossary),
        lambda: bob.translate_text_with_glossary("dog", glossary),
        lambda: bob.translate_document_get_status(handle),
        lambda: bob.translate_document_download(handle),
        lambda: ann.translate_document_download(deepl.DocumentHandle(handle.document_id, "ä")),
    ):
        with pytest.raises(deepl.DeepLException) as caught:
            attempt()
        assert caught.value.http_status_code == 404
    with pytest.raises(deepl.AuthorizationException):
        server.deepl("eve").get_usage()
    assert ann.translate_document_wait_until_done(handle).done
    assert server.get(f"/download_file/{handle.document_id}.txt").status_code == 404
    assert server.get(link.removeprefix(server.url), params={"api_key": "bob"}).status_code == 404
    assert server.get(link.removeprefix(server.url)).text == "de:DOG"


def test_a_full_queue_is_too_many_requests(start, meanwhile):
    server = start(model := FakeModel(), queue=100)
    meanwhile(server.translate, "slow")
    until(lambda: model.calls)
    with pytest.raises(deepl.TooManyRequestsException):
        server.deepl().translate_text("dog", **EN_DE)
