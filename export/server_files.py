"""The files beside the graph that TensorFlow Serving reads.

There is no batching_params.pbtxt, so that even a server which looks for one does not batch. Its
batcher never answers an empty request, and makes a short request wait for a long one.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from keras_transformer.common.files import write_bytes
from keras_transformer.translator import SIGNATURE_INPUTS

WARMUP = Path("assets.extra", "tf_serving_warmup_requests")
CONFIG = Path("assets.extra", "saved_model_config.pb")

# The server's `SavedModelConfig`, which its Python package lacks, in protobuf's wire format:
# session_overrides (field 1) { disable_meta_optimizer (field 3): true }
_WITHOUT_GRAPPLER = b"\x0a\x02\x18\x01"

# The server prepares each signature on its first request. These only have to reach the search.
_WARMUP_INPUTS = {
    "text": ["A dog runs.", "Two men sit. A child sings.\nIt rains."],
    "glossary": ["", ""],
    "prefix": ["", "A"],
    "translation": ["A dog runs.", "It rains."],
    "source_lang": ["", ""],
    "target_lang": ["", ""],
    "format": ["text", "html"],
}


def warmup_for(signatures: Iterable[str]) -> dict[str, Any]:
    return {
        name: {key: _WARMUP_INPUTS[key] for key in SIGNATURE_INPUTS[name]} for name in signatures
    }


def write_server_files(folder: Path, warmup: dict[str, Any]) -> None:
    """`warmup` holds the inputs of a request for each signature."""
    (folder / WARMUP).parent.mkdir(exist_ok=True)
    write_bytes(folder / CONFIG, _WITHOUT_GRAPPLER)
    with tf.io.TFRecordWriter(str(folder / WARMUP)) as records:
        for signature, inputs in warmup.items():
            log = PredictionLog()
            request = log.predict_log.request
            request.model_spec.signature_name = signature
            for name, values in inputs.items():
                request.inputs[name].CopyFrom(tf.make_tensor_proto(values))
            records.write(log.SerializeToString())
