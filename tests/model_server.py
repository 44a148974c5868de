"""Starts a real `tensorflow_model_server` with the compose file's flags, and calls it.

The stock server has no flag for the address that its REST port listens on. To keep it off the
machine's other interfaces, run the tests in a network namespace, as the workflow does.
"""

import contextlib
import http.client
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import grpc
import tensorflow as tf
import yaml
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

HOST = "127.0.0.1"
PATIENCE = 600  # Seconds.
SERVICE = yaml.safe_load((Path(__file__).parents[1] / "export/compose.yaml").read_bytes())[
    "services"
]["serving"]


class ModelServer(NamedTuple):
    process: subprocess.Popen
    base: Path
    grpc_address: str
    rest_port: int

    def rest(self, path, body=None, timeout=PATIENCE):
        """The status and the JSON that come back from the model's URL followed by `path`."""
        connection = http.client.HTTPConnection(HOST, self.rest_port, timeout=timeout)
        with contextlib.closing(connection):
            method, content = ("POST", json.dumps(body)) if body else ("GET", None)
            connection.request(method, f"/v1/models/translator{path}", content)
            response = connection.getresponse()
            return response.status, json.load(response)

    def by_rest_columns(self, signature, inputs, timeout=PATIENCE):
        request = {"signature_name": signature, "inputs": inputs}
        status, body = self.rest(":predict", request, timeout)
        assert status == 200, body
        return body["outputs"]

    def by_rest_rows(self, signature, inputs, timeout=PATIENCE):
        rows = [dict(zip(inputs, row, strict=True)) for row in zip(*inputs.values(), strict=True)]
        request = {"signature_name": signature, "instances": rows}
        status, body = self.rest(":predict", request, timeout)
        assert status == 200, body
        return {name: [row[name] for row in body["predictions"]] for name in body["predictions"][0]}

    def by_grpc(self, signature, inputs, timeout=PATIENCE):
        response = self.grpc_response(signature, inputs, timeout)
        return {name: tf.make_ndarray(rows).tolist() for name, rows in response.outputs.items()}

    def grpc_response(self, signature, inputs, timeout=PATIENCE):
        request = PredictRequest(model_spec={"name": "translator", "signature_name": signature})
        for name, rows in inputs.items():
            request.inputs[name].CopyFrom(tf.make_tensor_proto(rows, tf.string))
        with grpc.insecure_channel(self.grpc_address, [("grpc.enable_http_proxy", 0)]) as channel:
            return PredictionServiceStub(channel).Predict(request, timeout=timeout)

    def wait_for(self, version, state="AVAILABLE"):
        """Returns what the server says of that version. Its state is END once it is unloaded."""
        deadline = time.monotonic() + PATIENCE
        while self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(ConnectionError):
                status, body = self.rest(f"/versions/{version}")
                if status == 200 and body["model_version_status"][0]["state"] == state:
                    return body["model_version_status"][0]
            time.sleep(0.2)
        raise RuntimeError(f"Version {version} did not become {state}. See the server's log.")


def program():
    """The server's path, or None if there is none."""
    return os.environ.get("TENSORFLOW_MODEL_SERVER") or shutil.which("tensorflow_model_server")


@contextlib.contextmanager
def serving(base, flags=SERVICE["command"]):
    """Gives a server once it serves the highest version under `base`, as `translator`."""
    with socket.create_server((HOST, 0)) as probe:
        rest_port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        command = [
            program(),
            "--port=0",
            f"--grpc_socket_path={folder}/grpc",
            f"--rest_api_port={rest_port}",
            "--model_name=translator",
            f"--model_base_path={Path(base).absolute()}",
            "--max_num_load_retries=0",
            *flags,
        ]
        # As in a container, none of this process's settings for TensorFlow reach it.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("TF_", "OMP_"))}
        with subprocess.Popen(command, env=inherited | SERVICE["environment"]) as process:
            try:
                server = ModelServer(process, Path(base), f"unix:{folder}/grpc", rest_port)
                server.wait_for(max(int(path.name) for path in Path(base).glob("[0-9]*")))
                yield server
            finally:
                process.kill()
