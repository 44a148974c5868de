"""The export on a real `tensorflow_model_server`, started with the flags that we ship."""

import concurrent.futures
import itertools
import json
import re
import shlex
import shutil
import subprocess
import threading
from pathlib import Path

import grpc
import pytest

from keras_transformer.export import export_saved_model
from tests.export.answers import SIGNATURE_INPUTS, answer, assert_same_answer, mixed_requests
from tests.model_server import HOST, ModelServer, serving

pytestmark = pytest.mark.server

ROOT = Path(__file__).parents[2]
PROTOCOLS = [ModelServer.by_rest_rows, ModelServer.by_rest_columns, ModelServer.by_grpc]
ONE_SENTENCE = ("serving_default", {"text": ["The dog sees the cat."]})
NOT_HANGING = 60  # Seconds.


@pytest.fixture(scope="module")
def server(exported):
    with serving(exported.parent) as running:
        yield running


@pytest.mark.parametrize("page", ["README.md", "docs/serving.md", "docs/signatures.md"])
def test_the_documented_curl_commands_are_answered(server, page):
    text = (ROOT / page).read_text(encoding="utf-8")
    commands = re.findall(r"^curl \S*localhost:8501\S*(?: -d '[^']*')?", text, re.MULTILINE)
    assert commands
    for command in commands:
        words = shlex.split(command.replace("localhost:8501", f"{HOST}:{server.rest_port}"))
        printed = subprocess.check_output([*words, "--fail", "--silent", "--noproxy", "*"])
        body = json.loads(printed)
        if "-d" in words:
            (row,) = body["predictions"]
            # This export does not know its languages, so it refuses a row that names one.
            assert row["translation"] or row["status"] == "bad_language"
        else:
            assert body.keys() & {"model_version_status", "metadata"}


def test_the_manifests_sample_is_answered_as_recorded(server, exported):
    sample = json.loads((exported / "assets.extra/manifest.json").read_bytes())["sample"]
    status, body = server.rest(":predict", sample["request"])
    assert status == 200
    assert body["predictions"] == [pytest.approx(sample["response"]["predictions"][0], abs=1e-3)]


@pytest.mark.parametrize("signature", SIGNATURE_INPUTS)
def test_each_signature_gives_the_translators_answer(server, signature, translator, pairs):
    inputs = dict(mixed_requests(pairs))[signature]
    expected = answer(translator, signature, inputs)
    for predict in PROTOCOLS:
        assert_same_answer(predict(server, signature, inputs), expected)


def test_broken_utf8_is_answered(server, translator):
    request = ("serving_default", {"text": [b"\xff\xc3 dog\x80"]})
    assert_same_answer(server.by_grpc(*request), answer(translator, *request))


@pytest.mark.parametrize("predict", PROTOCOLS)
def test_sixteen_clients_at_once_each_get_their_own_answer(server, predict, pairs):
    requests = [
        (signature, {name: rows[i : i + 1] for name, rows in inputs.items()})
        for signature, inputs in mixed_requests(pairs)
        for i in range(len(inputs["text"]))
    ]
    with concurrent.futures.ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda request: predict(server, *request), requests))
    for request, outputs in zip(requests, answers, strict=True):
        assert_same_answer(outputs, predict(server, *request))


@pytest.mark.parametrize("predict", [ModelServer.by_rest_columns, ModelServer.by_grpc])
@pytest.mark.parametrize(("signature", "names"), SIGNATURE_INPUTS.items())
def test_an_empty_request_gets_an_empty_answer(server, predict, signature, names):
    outputs = predict(server, signature, {name: [] for name in names}, NOT_HANGING)
    assert outputs["status"] == []


def test_an_empty_request_is_also_answered_under_the_flags_of_per_model_batching(exported):
    flags = ["--enable_batching", "--enable_per_model_batching_parameters"]
    with serving(exported.parent, [*flags, "--enable_model_warmup=false"]) as server:
        assert server.by_rest_columns("serving_default", {"text": []}, NOT_HANGING)["status"] == []


@pytest.mark.parametrize("predict", [ModelServer.by_rest_columns, ModelServer.by_grpc])
def test_short_requests_overtake_one_of_a_thousand_rows(server, predict, pairs):
    paragraphs = [" ".join(text for text, _ in pairs[i : i + 3]) for i in range(1000)]
    usual, overtaken = predict(server, *ONE_SENTENCE), 0
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        large = pool.submit(predict, server, "serving_default", {"text": paragraphs})
        while not large.done():
            assert_same_answer(predict(server, *ONE_SENTENCE), usual)
            overtaken += 1
    assert len(large.result()["translation"]) == 1000
    # In a queue, only the first could slip in before the large one, and the second would wait.
    assert overtaken > 10


def test_a_request_of_the_wrong_shape_fails_no_other(server):
    unequal = {"signature_name": "complete", "inputs": {"text": ["A", "B"], "prefix": ["Ein"]}}
    nested = {"inputs": {"text": [["A dog.", "A cat."]]}}
    good = {"instances": ["A dog."]}
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(server.rest, [":predict"] * 60, [unequal, nested, good] * 20))
    assert all(status == 400 for status, _ in replies[::3])
    assert "same number of rows" in replies[0][1]["error"]
    assert all(status == 200 for status, _ in replies[2::3])


def test_work_stops_at_the_clients_deadline(server, pairs):
    endless = {"text": [" ".join(text for text, _ in pairs[:100])] * 1000}
    with pytest.raises(grpc.RpcError) as error:
        server.by_grpc("serving_default", endless, timeout=0.5)
    assert error.value.code() == grpc.StatusCode.DEADLINE_EXCEEDED
    assert server.by_grpc(*ONE_SENTENCE, NOT_HANGING)["translation"]


def test_no_request_fails_in_a_roll_out_a_broken_one_and_a_roll_back(
    exported, translator, tmp_path
):
    shutil.copytree(exported, tmp_path / "1")
    seen, done = [], threading.Event()

    def publish_again(version, without=()):
        shutil.copytree(exported, tmp_path / ".incoming", ignore=shutil.ignore_patterns(*without))
        (tmp_path / ".incoming").rename(tmp_path / str(version))

    def keep_asking(server, predict):
        """The versions differ in the width of `nbest`."""
        widths = []
        while not done.wait(0.25):
            widths.append(len(predict(server, "nbest", ONE_SENTENCE[1])["translations"][0]))
        seen.append([width for width, _ in itertools.groupby(widths)])

    with serving(tmp_path) as server, concurrent.futures.ThreadPoolExecutor() as pool:
        clients = [pool.submit(keep_asking, server, predict) for predict in PROTOCOLS]
        try:
            export_saved_model(translator, tmp_path, n_best=2)
            server.wait_for(1, "END")
            publish_again(3, without=["variables.data*"])
            assert server.wait_for(3, "END")["status"]["error_code"] != "OK"
            publish_again(4)
            server.wait_for(2, "END")
            done.wait(2)
        finally:
            done.set()
        for client in clients:
            client.result()

    assert seen == [[4, 2, 4]] * len(PROTOCOLS)
