"""The export on a real `tensorflow_model_server`, with batching on, called over loopback.

The server has no flag for the address that it listens on. To keep it off the machine's other
interfaces, run this in a network namespace, as the workflow does.
"""

import concurrent.futures
import contextlib
import http.client
import json
import shutil
import socket
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

import grpc
import pytest
import tensorflow as tf
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

from keras_transformer.export import export_saved_model
from tests.export.answers import answer, assert_same_answer, mixed_requests

pytestmark = pytest.mark.skipif(
    not shutil.which("tensorflow_model_server"), reason="tensorflow_model_server is not on PATH"
)

HOST = "127.0.0.1"
PATIENCE = 120  # Seconds.


class Server(NamedTuple):
    process: subprocess.Popen
    base: Path
    grpc_port: int
    rest_port: int

    def rest(self, path, body=None):
        connection = http.client.HTTPConnection(HOST, self.rest_port, timeout=PATIENCE)
        with contextlib.closing(connection):
            method, content = ("POST", json.dumps(body)) if body else ("GET", None)
            connection.request(method, f"/v1/models/translator{path}", content)
            response = connection.getresponse()
            return response.status, json.load(response)

    def predict_by_rest(self, signature, inputs):
        status, body = self.rest(":predict", {"signature_name": signature, "inputs": inputs})
        assert status == 200, body
        return body["outputs"]

    def predict_by_grpc(self, signature, inputs):
        request = PredictRequest(model_spec={"name": "translator", "signature_name": signature})
        for name, rows in inputs.items():
            request.inputs[name].CopyFrom(tf.make_tensor_proto(rows, tf.string))
        no_proxy = [("grpc.enable_http_proxy", 0)]
        with grpc.insecure_channel(f"{HOST}:{self.grpc_port}", no_proxy) as channel:
            response = PredictionServiceStub(channel).Predict(request, timeout=PATIENCE)
        return {name: tf.make_ndarray(rows) for name, rows in response.outputs.items()}

    def wait_for(self, version):
        deadline = time.monotonic() + PATIENCE
        while self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(ConnectionError):
                status, body = self.rest(f"/versions/{version}")
                if status == 200 and body["model_version_status"][0]["state"] == "AVAILABLE":
                    return
            time.sleep(0.2)
        pytest.fail(f"The server did not load version {version}. Its log is in the output.")


@pytest.fixture(scope="module")
def server(exported, tmp_path_factory):
    base = tmp_path_factory.mktemp("served")
    shutil.copytree(exported, base / "1")
    with socket.create_server((HOST, 0)) as first, socket.create_server((HOST, 0)) as second:
        ports = first.getsockname()[1], second.getsockname()[1]
    threads = tmp_path_factory.mktemp("settings") / "threads.pbtxt"
    threads.write_text("num_batch_threads { value: 2 }")
    command = [
        "tensorflow_model_server",
        f"--port={ports[0]}",
        f"--rest_api_port={ports[1]}",
        "--model_name=translator",
        f"--model_base_path={base}",
        "--enable_batching",
        "--enable_per_model_batching_parameters",
        f"--batching_parameters_file={threads}",
        "--max_num_load_retries=0",
    ]
    with subprocess.Popen(command) as process:
        try:
            running = Server(process, base, *ports)
            running.wait_for(1)
            yield running
        finally:
            process.kill()


@pytest.mark.parametrize("predict", [Server.predict_by_rest, Server.predict_by_grpc])
def test_concurrent_requests_get_the_translators_answers(server, predict, translator, pairs):
    whole = mixed_requests(pairs)
    single_rows = [
        (signature, {name: rows[i : i + 1] for name, rows in inputs.items()})
        for signature, inputs in whole
        for i in range(len(inputs["text"]))
    ]
    split_by_the_batcher = [("nbest", {"text": [english for english, _ in pairs[:300]]})]
    requests = whole + single_rows + split_by_the_batcher

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda request: predict(server, *request), requests))

    for request, outputs in zip(requests, answers, strict=True):
        assert_same_answer(outputs, answer(translator, *request))


def test_broken_utf8_is_answered(server, translator):
    request = ("serving_default", {"text": [b"\xff\xc3 dog\x80"]})
    assert_same_answer(server.predict_by_grpc(*request), answer(translator, *request))


def test_inputs_of_unequal_length_are_turned_away(server):
    inputs = {"text": ["A dog.", "A cat."], "prefix": ["Ein"]}
    status, body = server.rest(":predict", {"signature_name": "complete", "inputs": inputs})
    assert status == 400
    assert "equal 0th-dimension size" in body["error"]


def test_the_manifests_sample_is_answered_as_recorded(server, exported):
    sample = json.loads((exported / "assets.extra/manifest.json").read_bytes())["sample"]
    status, body = server.rest(":predict", sample["request"])
    assert status == 200
    assert body["predictions"] == [pytest.approx(sample["response"]["predictions"][0], abs=1e-3)]


def test_a_new_version_is_picked_up(server, translator):
    version = export_saved_model(translator, server.base).name
    server.wait_for(version)
    status, body = server.rest(f"/versions/{version}:predict", {"instances": ["A dog runs."]})
    assert status == 200
    assert [row["translation"] for row in body["predictions"]] == translator.translate(
        ["A dog runs."]
    )
