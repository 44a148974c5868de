"""Batches, fairness and the queue. The model's gate, not a clock, sets the order of events."""

import json
import socket
from urllib.parse import urlsplit

import pytest

from keras_transformer.server import limits
from keras_transformer.server.batching import LEAST_WORK
from tests.server.fakes import FakeModel, until


@pytest.fixture
def busy(start, meanwhile):
    """A server whose one worker is held up, and its model."""
    server = start(model := FakeModel(targets=["de", "fr"]), workers=1, queue=10 * LEAST_WORK)
    meanwhile(server.translate, "slow")
    until(lambda: model.calls)
    return server, model


def waiting(server, lane="short"):
    return server.metric("queue_characters", lane=lane) / LEAST_WORK


def send_and_stay(server, body):
    client, body = socket.create_connection(("127.0.0.1", urlsplit(server.url).port)), body.encode()
    client.sendall(b"POST /translate HTTP/1.1\r\nHost: localhost\r\n")
    client.sendall(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    return client


def test_clients_that_wait_share_a_call_and_a_full_queue_refuses_at_once(busy, meanwhile):
    server, model = busy
    asked = [(f"text {number}", ("de", "fr")[number % 2]) for number in range(9)]
    answers = [meanwhile(server.translate, text, "en", target) for text, target in asked]
    until(lambda: waiting(server) == 9)

    refused = server.translate("one too many")
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "2")
    model.gate.set()
    found = [answer.result().json()["translatedText"] for answer in answers]
    assert found == [f"{target}:{text.upper()}" for text, target in asked]
    assert list(map(len, model.calls)) == [1, 9]
    assert server.translate("room again").ok


def test_work_for_a_client_that_has_gone_is_dropped(busy):
    server, model = busy
    with send_and_stay(server, json.dumps({"q": "gone", "source": "en", "target": "de"})):
        until(lambda: waiting(server) == 1)
    until(lambda: waiting(server) == 0)
    model.gate.set()
    assert server.translate("next").ok
    assert model.texts == ["slow", "next"]
    assert server.metric("requests_total", code="499") == 1


def test_a_file_whose_client_has_gone_is_dropped_and_deleted(start, tmp_path):
    server = start(model := FakeModel(), workers=1)
    files = {"file": ("a.txt", "".join(f"slow {number}\n" for number in range(200)))}
    with pytest.raises(OSError, match="timed out"):
        server.post(
            "/translate_file", data={"source": "en", "target": "de"}, files=files, timeout=1
        )
    until(lambda: server.metric("requests_total", code="499") and not waiting(server, "long"))
    assert not list(tmp_path.glob("data/documents-*/*/*"))
    assert len(model.calls) <= 1


def test_one_request_is_shared_between_the_workers(server, model):
    texts = [f"text {number}" for number in range(8)]
    assert server.translate(texts).json()["translatedText"] == [f"de:{t.upper()}" for t in texts]
    assert list(map(len, model.calls)) == [4, 4]


def test_a_long_document_holds_up_no_short_request_and_long_ones_take_turns(start, meanwhile):
    server = start(model := FakeModel(), workers=1)
    document = meanwhile(server.upload, "a.txt", "".join(f"slow {n}\n" for n in range(480)))
    until(lambda: model.calls)
    assert server.translate("short").json()["translatedText"] == "de:SHORT"

    before = waiting(server, "long")
    long = meanwhile(server.translate, ["medium"] * 20)
    until(lambda: waiting(server, "long") > before)
    model.gate.set()
    assert (long.result().ok, document.result().json()["translated"]) == (True, 480)
    assert [row.text for row in model.calls[3]].count("medium") == 20
    assert len(model.calls) > 10


def test_a_call_that_fails_leaves_the_server_working(server, model):
    assert server.translate(["crash"] * 200).status_code == 500
    assert server.translate("dog").ok
    assert waiting(server, "long") == 0


def test_only_so_many_documents_are_taken(start, monkeypatch):
    monkeypatch.setattr(limits, "UNFINISHED_DOCUMENTS", 1)
    monkeypatch.setattr(limits, "STORED_DOCUMENTS", 2)
    server = start(model := FakeModel())
    handle = server.deepl().translate_document_upload("slow", filename="a.txt", target_lang="DE")
    assert server.upload("b.txt", "dog").status_code == 429
    model.gate.set()
    assert server.deepl().translate_document_wait_until_done(handle).done

    link = server.upload("b.txt", "dog").json()["translatedFileUrl"].removeprefix(server.url)
    assert server.upload("c.txt", "dog").status_code == 429
    assert server.get(link).ok  # What has been fetched gives way.
    assert (server.upload("c.txt", "dog").status_code, server.get(link).status_code) == (200, 404)
