"""Starting, new versions, metrics and stopping."""

import logging
import shutil
import sqlite3
import threading
from pathlib import Path

import pytest

from keras_transformer import InputError
from keras_transformer.server import service
from keras_transformer.server.data_folder import GLOSSARIES, folder_for_documents
from keras_transformer.server.glossaries import Glossaries
from keras_transformer.server.models import Answer, Model
from keras_transformer.server.versions import Versions
from tests.server.fakes import PATIENCE, FakeModel, serving, until

STORED = Path(__file__).with_name("glossaries-1.sqlite3")


def publish(base, number, name):
    (base / ".new").mkdir(parents=True)
    (base / ".new/name").write_text(name)
    (base / ".new").rename(base / str(number))


def load(version):
    if (name := (version / "name").read_text()) == "broken":
        raise ValueError("no graph")
    repertoire = FakeModel().model.repertoire
    return Model(repertoire, lambda rows: [Answer(f"{name} {r.text}", 0, "ok", 1) for r in rows])


def test_it_is_live_at_once_and_ready_after_warm_up(start, tmp_path):
    publish(tmp_path / "base", 1, "one")
    warm = threading.Event()
    source = Versions(tmp_path / "base", lambda version: warm.wait(PATIENCE) and load(version))
    server = start(source, wait=False)
    early = server.translate("dog")
    statuses = server.status_of("/ready"), early.status_code, early.headers["Retry-After"]
    warm.set()
    assert statuses == (503, 503, "5")
    until(lambda: server.status_of("/ready") == 200)
    assert server.translate("dog").json()["translatedText"] == "one dog"


def test_versions_change_under_load_and_a_broken_one_is_passed_over(
    start, tmp_path, meanwhile, caplog, monkeypatch
):
    collections = []  # A real one takes a second in a process of tests.
    monkeypatch.setattr("gc.collect", lambda: collections.append(1))
    base, done = tmp_path / "base", threading.Event()
    publish(base, 1, "one")
    server = start(Versions(base, load))

    def version():
        return server.translate("dog").json()["translatedText"].removesuffix(" dog")

    client = meanwhile(lambda: {version() for _ in iter(done.is_set, True)})
    try:
        publish(base, 2, "two")
        until(lambda: version() == "two")
        until(lambda: collections)  # So nothing holds on to the first version.
        publish(base, 10, "broken")
        until(lambda: "10 is passed over: no graph" in caplog.text)
        until(lambda: len(collections) == 2)  # A load that fails leaves garbage too.
        assert version() == "two"
        (base / "name").write_text("mended")
        (base / "name").replace(base / "10/name")
        until(lambda: version() == "mended")
        (base / "10").rename(base / "withdrawn")
        until(lambda: version() == "two")
    finally:
        done.set()
    assert client.result() <= {"one", "two", "mended"}
    assert caplog.text.count("passed over") == 1


def test_it_starts_on_the_newest_version_that_works_or_not_at_all(tmp_path):
    publish(tmp_path, 2, "broken")
    with pytest.raises(InputError, match=r"No version .* no graph"):
        Versions(tmp_path, load).refresh()
    publish(tmp_path, 1, "one")
    (source := Versions(tmp_path, load)).refresh()
    assert source.is_ready


def test_the_metrics(start):
    server = start()
    server.translate(["dog", "odd dog"])
    server.translate("dog", target="xx")
    server.get("/v2/glossaries/secret")
    assert server.metric("requests_total", route="/translate", code="200") == 1
    assert server.metric("requests_total", route="/v2/glossaries/{glossary_id}", code="404") == 1
    assert server.metric("request_seconds_count", route="/translate") == 2
    assert server.metric("characters_total") == 10
    assert server.metric("texts_total", status="doubtful") == 1
    assert server.metric("batch_rows_sum") == server.metric("call_seconds_count") == 2


def test_stopping_finishes_what_was_accepted(start, meanwhile, monkeypatch, tmp_path):
    monkeypatch.setattr(service, "_SECONDS_TO_FETCH", PATIENCE)
    server = start(model := FakeModel())
    text, client = meanwhile(server.translate, "slow text"), server.deepl()
    handle = client.translate_document_upload("slow file", filename="a.txt", target_lang="DE")
    until(lambda: len(model.calls) == 2)

    server.server.stop()
    until(lambda: server.status_of("/ready") == 503)
    assert server.translate("too late").status_code == 503
    model.gate.set()
    assert text.result().json()["translatedText"] == "de:SLOW TEXT"
    assert client.translate_document_wait_until_done(handle).done
    assert client.translate_document_download(handle).text == "de:SLOW FILE"
    server.thread.join(PATIENCE)
    assert not list(tmp_path.glob("data/documents-*"))


def test_a_document_is_deleted_when_its_time_is_up(start, tmp_path):
    server = start(document_seconds=0.2)
    link = server.upload("a.txt", "dog").json()["translatedFileUrl"].removeprefix(server.url)
    until(lambda: server.status_of(link) == 404)
    assert not list(tmp_path.glob("data/documents-*/*/*"))


def test_documents_that_a_killed_server_left_go_and_a_running_ones_stay(tmp_path):
    (tmp_path / "documents-left").mkdir()
    (tmp_path / "documents-left/.lock").touch()
    with folder_for_documents(tmp_path) as first, folder_for_documents(tmp_path) as second:
        assert set(tmp_path.glob("documents-*")) == {first, second}


def test_glossaries_survive_a_restart(tmp_path):
    with serving([FakeModel()], tmp_path) as server:
        made = server.deepl("a secret").create_glossary("pets", "en", "de", {"dog": "Wauwau"})
    assert b"a secret" not in (tmp_path / GLOSSARIES).read_bytes()
    with serving([FakeModel()], tmp_path) as server:
        assert (
            server.deepl("a secret").translate_text_with_glossary("dog", made).text == "de:Wauwau"
        )


def test_the_glossaries_of_format_1_open(tmp_path):
    shutil.copy(STORED, tmp_path / GLOSSARIES)
    with serving([FakeModel()], tmp_path) as server:
        [stored] = (client := server.deepl("ann")).list_glossaries()
        assert (stored.name, stored.source_lang, stored.target_lang) == ("Café", "EN", "DE")
        assert client.get_glossary_entries(stored) == {"dog": "Wauwau", "oil can": "Ölkanne"}
        assert [each.name for each in server.deepl("bob").list_glossaries()] == ["Bob's"]


def test_glossaries_that_cannot_be_read_are_left_as_they_are(tmp_path):
    newer = Path(shutil.copy(STORED, tmp_path))
    sqlite3.connect(newer).execute("PRAGMA user_version = 2").connection.close()
    (other := tmp_path / "other").write_text("no database" * 20)
    for path, said in {newer: "format version 2", other: "cannot be used"}.items():
        before = path.read_bytes()
        with pytest.raises(InputError, match=said):
            Glossaries(path)
        assert path.read_bytes() == before


def test_no_text_or_key_is_logged(server, caplog):
    caplog.set_level(logging.INFO)
    server.post("/translate?q=crash+private&source=en&target=de&api_key=private")
    server.upload("private.po", 'msgid "private crash"\nmsgstr ""\n', api_key="private")
    server.upload("private.po", "private")
    assert caplog.text.count("failed with RuntimeError") == 2
    assert "private" not in caplog.text
