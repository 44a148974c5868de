"""Where a request may come from, and how large it may be."""

import http.client

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings

from keras_transformer import InputError
from keras_transformer.server import Keys, limits

FORM = {"name": "a", "source_lang": "en", "target_lang": "de", "entries": "a\tb"}
FEW_EXAMPLES = settings(
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)


def any_request_of(operation):
    return operation.as_strategy() | operation.as_strategy(schemathesis.GenerationMode.NEGATIVE)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Host": "localhost.rebound.example"},
    ],
)
def test_a_page_of_another_origin_can_neither_read_nor_change(server, headers):
    for response in (
        server.post("/v2/glossaries", data=FORM, headers=headers),
        server.get("/v2/glossaries", headers=headers),
    ):
        assert response.status_code == 403
        assert "access-control-allow-origin" not in response.headers
    assert server.get("/v2/glossaries").json() == {"glossaries": []}


def test_our_own_page_and_names_are_let_in(start):
    server = start(host_names=["127.0.0.1", "MT.example"])
    for headers in (
        {"Origin": server.url, "Sec-Fetch-Site": "same-origin"},
        {"Host": "localhost:5000", "Origin": "http://localhost:5000"},
        {"Host": "[::1]:5000"},
        {"Host": "mt.example", "Origin": "https://mt.example"},
        {"Origin": "https://mt.example"},  # Through a proxy that names us by our address.
    ):
        assert server.get("/languages", headers=headers).ok
    assert server.get("/", headers={"Sec-Fetch-Site": "cross-site"}).ok  # A link to the page.
    for origin in ("http://127.0.0.1:1", "https://127.0.0.1", "https://mt.example:8443"):
        assert server.get("/languages", headers={"Origin": origin}).status_code == 403


def test_with_keys_only_what_holds_nothing_private_is_open(start):
    server = start(keys=Keys(["right"]))
    paths = server.get("/openapi.json").json()["paths"]
    answered = {
        path
        for path, methods in paths.items()
        for method in methods
        if connection_to(server, method.upper(), path).getresponse().status != 403
    }
    assert answered == {
        *("/languages", "/frontend/settings", "/download_file/{name}"),
        *("/health", "/ready"),
    }
    assert server.get("/metrics", headers={"Authorization": "Bearer right"}).ok


def connection_to(server, method, path, **headers):
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"))
    connection.request(method, path, headers={n.replace("_", "-"): v for n, v in headers.items()})
    return connection


def test_a_body_that_is_announced_as_too_large_is_refused_unread(server):
    response = connection_to(server, "POST", "/v2/translate", Content_Length=10**12).getresponse()
    assert response.status == 413
    assert b'{"message":"The body of a request may have 1,048,576 bytes."}' in response.read()


def test_a_body_of_unknown_size_is_refused_at_the_limit(server):
    assert server.post("/translate", data=iter([b" " * 2**19] * 3)).status_code == 413


def test_bodies_that_never_come_take_only_so_much_room_and_time(server, monkeypatch):
    monkeypatch.setattr(limits, "OPEN_BODY_BYTES", 1000)
    monkeypatch.setattr(limits, "BODY_SECONDS", 0.1)
    assert server.translate("dog " * 250).status_code == 429
    assert connection_to(server, "POST", "/translate", Content_Length=9).getresponse().status == 408


def test_a_file_of_keys(tmp_path):
    path = tmp_path / "keys"
    path.write_bytes("\ufeff# For Ann\r\n one:fx \r\n\r\ntwo".encode())
    assert Keys.read(path).owner_of("one:fx") != Keys.read(path).owner_of("two")
    for content, said in {"# None yet\n": "no keys", "\nsecret # Ann": "line 2"}.items():
        path.write_text(content)
        with pytest.raises(InputError, match=said) as caught:
            Keys.read(path)
        assert "secret" not in str(caught.value)


@pytest.mark.slow
def test_no_request_that_the_description_suggests_is_a_server_error(start, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    schema = schemathesis.openapi.from_url(f"{start().url}/openapi.json")
    operations = [operation.ok() for operation in schema.get_all_operations()]
    assert len(operations) > 20
    for operation in operations:

        @FEW_EXAMPLES
        @given(any_request_of(operation))
        def check(case):
            assert case.call().status_code < 500

        check()


@pytest.mark.slow
@pytest.mark.parametrize(
    "route",
    [
        "POST /v2/document/{document_id}",
        "POST /v2/document/{document_id}/result",
        "GET /download_file/{name}",
    ],
)
def test_nor_is_one_about_a_document_that_exists(start, route, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server, (method, path), statuses = start(), route.split(), set()
    operation = schemathesis.openapi.from_url(f"{server.url}/openapi.json")[path][method]

    @FEW_EXAMPLES
    @given(any_request_of(operation))
    def check(case):
        if method == "GET":
            address = server.upload("a.txt", "dog").json()["translatedFileUrl"]
            case.path_parameters = {"name": address.rpartition("/")[2]}
        else:
            form, file = {"source_lang": "en", "target_lang": "de"}, {"file": ("a.txt", "dog")}
            handle = server.post("/v2/document", data=form, files=file).json()
            server.post(f"/v2/document/{handle['document_id']}", json=handle)  # Waits for it.
            case.path_parameters = {"document_id": handle["document_id"]}
            if isinstance(case.body, dict) and isinstance(case.body.get("document_key"), str):
                case.body = case.body | {"document_key": handle["document_key"]}
        statuses.add(case.call().status_code)

    check()
    assert 200 in statuses
    assert max(statuses) < 500
