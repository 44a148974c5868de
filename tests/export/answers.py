"""Requests for every signature, and how to compare their answers."""

import numpy as np
import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from keras_transformer.inference.graph import SIGNATURE_INPUTS


def mixed_requests(pairs):
    """For each signature, ordinary rows beside blank, odd and refused ones."""
    english, german = zip(*pairs[-4:], strict=True)
    columns = {
        "text": [*english, f"{english[0]} {english[1]}\n{english[2]}", "", "\0é 猫", "a" * 10_001],
        "prefix": [*(text.split()[0] for text in german), "", "Der", "</s>", ""],
        "translation": [*german, "", "Der Hund.", "</s>", german[0]],
    }
    return [
        (signature, {name: columns[name] for name in names})
        for signature, names in SIGNATURE_INPUTS.items()
    ]


def warmup_requests(version):
    records = tf.data.TFRecordDataset(str(version / "assets.extra/tf_serving_warmup_requests"))
    requests = [PredictionLog.FromString(r.numpy()).predict_log.request for r in records]
    return [
        (
            request.model_spec.signature_name,
            {name: tf.make_ndarray(rows).tolist() for name, rows in request.inputs.items()},
        )
        for request in requests
    ]


def answer(translator, signature, inputs):
    """The signature's outputs as lists, which is what `Translator`'s methods repackage."""
    return translator._run(signature, **inputs)


def assert_same_answer(actual, expected):
    """Outputs may be nested or flattened."""
    assert actual.keys() == expected.keys()
    for name in expected:
        if name.startswith("score"):
            np.testing.assert_allclose(
                np.ravel(actual[name]), np.ravel(expected[name]), rtol=1e-5, atol=1e-4
            )
        else:
            assert _flat(actual[name]) == _flat(expected[name])


def _flat(strings):
    rows = np.ravel(np.array(strings, object))
    return [row.decode() if isinstance(row, bytes) else row for row in rows]
