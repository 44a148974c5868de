"""Calls an export on TensorFlow Serving, over gRPC."""

import contextlib
import logging
from pathlib import Path
from time import monotonic

import grpc
import tensorflow as tf
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

from keras_transformer.common.languages import Languages
from keras_transformer.server.errors import Refusal
from keras_transformer.server.models import SIGNATURE, Columns, Model, Row, by_rows, languages_in
from keras_transformer.server.versions import Versions, is_version

logger = logging.getLogger(__name__)

DEADLINE_SECONDS = 60.0
_PROBE_SECONDS = 10.0
_QUIET_SECONDS = 5.0  # After so long without an answer, the server is asked if it is still there.
_CHANNEL_OPTIONS = {
    "grpc.enable_http_proxy": 0,  # Texts go to the named server, whatever the environment says.
    "grpc.lb_policy_name": "round_robin",  # Among the addresses that its name has.
    "grpc.initial_reconnect_backoff_ms": 200,
    "grpc.max_reconnect_backoff_ms": 1000,
}


class RemoteSource:
    """A `Source`. Of `folder` only the manifests are read, and its name is the model's name."""

    def __init__(self, folder: Path, address: str, assumed: Languages = (None, None)) -> None:
        folder = folder.absolute()
        self._spec: dict[str, object] = {"name": folder.name, "signature_name": SIGNATURE}
        if is_version(folder) and folder.name.isdecimal():
            self._spec |= {"name": folder.parent.name, "version": {"value": int(folder.name)}}
        self._address, self._assumed = address, assumed
        self._stub = PredictionServiceStub(
            grpc.insecure_channel(address, list(_CHANNEL_OPTIONS.items()))
        )
        self._versions = Versions(folder, self._load)
        self._fault: str | None = "not asked yet"
        self._last_answer = 0.0

    @property
    def model(self) -> Model | None:
        return self._versions.model

    @property
    def is_ready(self) -> bool:
        return self._fault is None

    def refresh(self) -> None:
        self._versions.refresh()
        with contextlib.suppress(Refusal):
            if self._fault and self.model:  # It may have started anew.
                self.model.warm_up()
            elif monotonic() > self._last_answer + _QUIET_SECONDS:
                self._predict({name: [b""] for name in Row._fields}, _PROBE_SECONDS)

    def _load(self, version: Path) -> Model:
        repertoire, are_its_own = languages_in(version, self._assumed)
        call = by_rows(lambda inputs: self._predict(inputs, DEADLINE_SECONDS))
        return Model(repertoire, call, are_its_own)

    def _predict(self, inputs: Columns, seconds: float) -> Columns:
        request = PredictRequest(model_spec=self._spec)
        for name, column in inputs.items():
            # Filled by hand, since NumPy would take a NUL off the end of a text.
            request.inputs[name].dtype = tf.string.as_datatype_enum
            request.inputs[name].tensor_shape.dim.add(size=len(column))
            request.inputs[name].string_val.extend(column)
        try:
            response = self._stub.Predict(request, timeout=seconds)
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED:  # All its threads are taken.
                raise Refusal("The server is busy. Try again shortly.", 429) from None
            self._note(error.code().name)  # Not its details, which may quote a row.
            raise Refusal("The model's server does not answer. Try again shortly.", 503) from None
        self._note(None)
        self._last_answer = monotonic()
        return {name: tf.make_ndarray(rows).tolist() for name, rows in response.outputs.items()}

    def _note(self, fault: str | None) -> None:
        if fault != self._fault:
            state = f"fails with {fault}" if fault else "answers"
            if fault == "NOT_FOUND":
                state += ". The folder must have the name that the model has on that server"
            logger.info(f"The model {self._spec['name']} at {self._address} {state}.")
        self._fault = fault
