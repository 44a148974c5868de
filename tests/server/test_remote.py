"""In front of TensorFlow Serving: a loopback server built on its own service definitions."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

from keras_transformer import InputError
from keras_transformer.server import RemoteSource, documents, remote
from keras_transformer.server.models import Row
from tests import model_server
from tests.server.fakes import FakeModel, until, write_manifest


class ModelServer(prediction_service_pb2_grpc.PredictionServiceServicer):
    def __init__(self, address):
        self.address, self.model, self.requests = address, FakeModel(targets=["de", "fr"]), []

    def start(self):
        self.server = grpc.server(ThreadPoolExecutor(4))
        prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(self, self.server)
        self.server.add_insecure_port(self.address)
        self.server.start()

    def stop(self):
        self.model.gate.set()
        self.server.stop(None).wait()

    def Predict(self, request, context):
        self.requests.append((request, context.time_remaining()))
        if request.model_spec.name != "translator":
            context.abort(grpc.StatusCode.NOT_FOUND, "Servable not found")
        if b"busy" in request.inputs["text"].string_val:
            context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "Server Threadpool Exhausted")
        columns = (tf.make_ndarray(request.inputs[name]) for name in Row._fields)
        rows = [Row(*(cell.decode() for cell in row)) for row in zip(*columns, strict=True)]
        answers = zip(*self.model.call(rows), strict=True)
        outputs = zip(("translation", "score", "status", "confidence"), answers, strict=True)
        return predict_pb2.PredictResponse(outputs={n: tf.make_tensor_proto(c) for n, c in outputs})


@pytest.fixture
def behind(tmp_path_factory):
    behind = ModelServer(f"unix:{tmp_path_factory.mktemp('grpc')}/s")
    behind.start()
    yield behind
    behind.stop()


@pytest.fixture
def base(behind, tmp_path):
    write_manifest(tmp_path / "translator/3", behind.model.metadata)
    return tmp_path / "translator"


def test_it_passes_on_only_flat_requests_of_a_few_rows_with_a_deadline(start, behind, base):
    server = start(RemoteSource(base, behind.address))
    assert server.translate("ö", target="fr").json()["translatedText"] == "fr:Ö"
    for q in ([], [""], " \n", [["nested"]], ["x" * 20_000], ["dog"] * 1000, "A dog. " * 10_000):
        assert server.translate(q).status_code < 500

    assert len(behind.requests) > 30
    for request, seconds in behind.requests:
        [shape] = {tuple(d.size for d in t.tensor_shape.dim) for t in request.inputs.values()}
        assert (len(shape), request.model_spec.signature_name) == (1, "translate")
        assert 1 <= shape[0] <= 48
        assert request.ByteSize() < 16_000
        assert seconds <= remote.DEADLINE_SECONDS + 1


def test_it_answers_503_while_the_server_is_away_and_a_document_waits(
    start, behind, base, meanwhile, monkeypatch
):
    monkeypatch.setattr(documents, "_SECONDS_BETWEEN_TRIES", 0.3)
    monkeypatch.setattr(remote, "_QUIET_SECONDS", 600)  # So the document is the first to find out.
    server = start(RemoteSource(base, behind.address))
    behind.stop()
    document = meanwhile(server.upload, "a.txt", "dog")
    until(lambda: server.status_of("/ready") == 503)
    for away in (server.translate("dog"), server.upload("b.txt", "dog")):
        assert (away.status_code, away.headers["Retry-After"]) == (503, "5")
    assert server.status_of("/health") == 200
    behind.start()
    until(lambda: server.status_of("/ready") == 200)
    assert server.translate("dog").ok
    assert document.result().json()["translated"] == 1


def test_a_call_past_its_deadline_is_503_and_a_busy_server_429(start, behind, base, monkeypatch):
    server = start(RemoteSource(base, behind.address))
    assert (server.translate("busy").status_code, server.status_of("/ready")) == (429, 200)
    monkeypatch.setattr(remote, "DEADLINE_SECONDS", 0.1)
    assert server.translate("slow").status_code == 503


def test_the_folder_names_the_model_and_may_name_the_version(behind, base):
    RemoteSource(base / "3", behind.address).refresh()
    spec = behind.requests[-1][0].model_spec
    assert (spec.name, spec.version.value) == ("translator", 3)

    (source := RemoteSource(base.rename(base.with_name("other")), behind.address)).refresh()
    assert not source.is_ready


def test_an_export_of_an_earlier_release_is_refused_with_the_remedy(behind, base):
    (base / "3/assets.extra/manifest.json").write_text('{"format_version": 1, "signatures": {}}')
    with pytest.raises(InputError, match="Serve its run folder"):
        RemoteSource(base, behind.address).refresh()


def test_an_export_without_languages_needs_them_given_and_is_not_told_them(start, behind, tmp_path):
    write_manifest(tmp_path / "translator/1", {})
    with pytest.raises(InputError, match="--source-lang and --target-lang"):
        RemoteSource(tmp_path / "translator", behind.address).refresh()
    server = start(RemoteSource(tmp_path / "translator", behind.address, ("en", "nl")))
    assert server.translate("dog", target="nl").json()["translatedText"] == ":DOG"


@pytest.mark.server
def test_in_front_of_the_real_server(start, exported, translator, pairs, tmp_path, meanwhile):
    shutil.copytree(exported, tmp_path / "translator/1")
    texts = [source for source, _ in pairs[:32]]
    with model_server.serving(tmp_path / "translator") as real:
        server = start(RemoteSource(real.base, real.grpc_address, ("en", "de")))
        answers = [meanwhile(server.libre().translate, text, "en", "de") for text in texts]
        assert [answer.result() for answer in answers] == translator.translate(texts)
        tagged = server.translate("<p>The dog sees a cow.</p>", format="html", glossary="dog\tWau")
        assert re.fullmatch("<p>.*Wau.*</p>", tagged.json()["translatedText"])
        assert server.upload("a.txt", "\n".join(texts * 8)).json()["translated"] == 256
    assert server.translate("dog").status_code == server.status_of("/ready") == 503
