"""The Dockerfile, the compose file and the docs start the same server in the same way."""

import json
import re
from pathlib import Path

import typer
import yaml

from keras_transformer.engine import Batching
from keras_transformer_cli.app import app

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "export/compose.yaml").read_bytes())["services"]
SERVING = SERVICES["serving"]


def test_the_image_is_the_compose_files_server():
    dockerfile = (ROOT / "export/Dockerfile").read_text().replace("\\\n", "")
    assert re.fullmatch(r"tensorflow/serving:\d+\.\d+\.\d+", SERVING["image"])
    assert f"FROM --platform={SERVING['platform']} {SERVING['image']}\n" in dockerfile
    assert json.loads(re.search(r"^CMD (.*)", dockerfile, re.MULTILINE)[1]) == SERVING["command"]
    assert dict(re.findall(r"^ENV (\w+)=(.*)", dockerfile, re.MULTILINE)) == SERVING["environment"]


def test_the_docs_start_the_compose_files_server():
    docs = (ROOT / "docs/serving.md").read_text(encoding="utf-8")
    assert set(re.findall(r"tensorflow/serving:[\d.]*\d", docs)) == {SERVING["image"]}
    command = re.search(r"^docker run .*", docs.replace("\\\n", ""), re.MULTILINE)[0]
    options, flags = command.split(SERVING["image"])
    assert flags.split() == SERVING["command"]
    assert dict(re.findall(r"-e (\w+)=(\S+)", options)) == SERVING["environment"]


def test_nothing_turns_on_the_servers_batching(exported):
    assert not [flag for flag in SERVING["command"] if "batching" in flag]
    assert not (exported / "batching_params.pbtxt").exists()


def test_one_request_cannot_take_all_the_servers_threads():
    flags = dict(flag.split("=") for flag in SERVING["command"])
    assert int(flags["--tensorflow_inter_op_parallelism"]) >= 8 * Batching().parallel


def test_only_this_machine_reaches_the_ports():
    ports = [port for service in SERVICES.values() for port in service["ports"]]
    assert all(port.startswith("127.0.0.1:") for port in ports)


def test_the_front_door_calls_the_server_for_the_model_that_it_serves():
    command = SERVICES["front-door"]["command"]
    options = typer.main.get_command(app).commands["serve"].make_context("serve", [*command]).params
    assert options["tf_serving"] == "serving:8500"
    assert (ROOT / SERVICES["front-door"]["build"]["dockerfile"]).is_file()
    (mounted,) = SERVING["volumes"]
    assert mounted in SERVICES["front-door"]["volumes"]
    assert command[0] == mounted["target"] == f"/models/{SERVING['environment']['MODEL_NAME']}"
