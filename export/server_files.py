"""The files beside the graph that TensorFlow Serving reads: warm-up records and batching."""

import string
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from keras_transformer.common.files import write_bytes
from keras_transformer.translator import SIGNATURE_INPUTS

WARMUP = Path("assets.extra", "tf_serving_warmup_requests")
BATCHING = Path("batching_params.pbtxt")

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
_WARMUP_REQUESTS = {
    signature: {name: _WARMUP_INPUTS[name] for name in inputs}
    for signature, inputs in SIGNATURE_INPUTS.items()
}

_BATCHING_PARAMETERS = """\
# Read under --enable_batching --enable_per_model_batching_parameters.
# How many batches run at once, which multiplies their memory, cannot be set here: the server reads
# num_batch_threads only from its --batching_parameters_file, and otherwise takes one for each core.
# There are no allowed_batch_sizes: the graph takes any size, and padding repeats a row's work.

# The most rows in one request. A large one runs in parts of max_execution_batch_size.
max_batch_size { value: 8192 }
enable_large_batch_splitting { value: true }
max_execution_batch_size { value: $rows }

# How long a request waits for others to join it.
batch_timeout_micros { value: 2000 }

# Of each signature's queue. Past it, requests are answered UNAVAILABLE.
max_enqueued_batches { value: $batches }
"""


def write_server_files(
    folder: Path, warmup: dict[str, Any] = _WARMUP_REQUESTS, *, joins_requests: bool = True
) -> None:
    """`warmup` holds the inputs of a request for each signature."""
    rows = 128 if joins_requests else 1
    batching = string.Template(_BATCHING_PARAMETERS).substitute(rows=rows, batches=16384 // rows)
    write_bytes(folder / BATCHING, batching.encode("ascii"))
    (folder / WARMUP).parent.mkdir(exist_ok=True)
    with tf.io.TFRecordWriter(str(folder / WARMUP)) as records:
        for signature, inputs in warmup.items():
            log = PredictionLog()
            request = log.predict_log.request
            request.model_spec.signature_name = signature
            for name, values in inputs.items():
                request.inputs[name].CopyFrom(tf.make_tensor_proto(values))
            records.write(log.SerializeToString())
