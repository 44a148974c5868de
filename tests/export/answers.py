"""Requests for every signature, and how to compare their answers."""

import numpy as np
import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

# As docs/signatures.md promises them.
NO_SCORE = -1e9
SIGNATURE_INPUTS = {
    "serving_default": ("text",),
    "segments": ("text",),
    "nbest": ("text",),
    "complete": ("text", "prefix"),
    "score": ("text", "translation"),
    "glossary": ("text", "glossary"),
    "markup": ("text",),
    "markup_glossary": ("text", "glossary"),
    "translate": ("text", "source_lang", "target_lang", "glossary", "format"),
}


def mixed_requests(pairs):
    """For each signature, ordinary rows beside blank, odd and refused ones."""
    english, german = zip(*pairs[-4:], strict=True)
    columns = {
        "text": [*english, f"{english[0]} {english[1]}\n{english[2]}", "", "\0é 猫", "a" * 10_001],
        "prefix": [*(text.split()[0] for text in german), "", "Der", "</s>", ""],
        "translation": [*german, "", "Der Hund.", "</s>", german[0]],
    }
    columns["text"].append("The %s greets <b>the pig</b> &amp; the cow.")
    columns["prefix"].append("Der %s")
    columns["translation"].append(german[0])
    columns["glossary"] = [*[""] * 4, *["pig\tSau\ncow\tRind"] * 5]
    columns["source_lang"] = columns["target_lang"] = [""] * 9
    columns["format"] = ["html", "text", "", *["text", "html"] * 3]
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


def served_answer(saved_model, signature, inputs):
    """The signature's outputs, as lists."""
    tensors = {name: tf.constant(rows, tf.string) for name, rows in inputs.items()}
    outputs = saved_model.signatures[signature](**tensors)
    return {name: tensor.numpy().tolist() for name, tensor in outputs.items()}


def answer(translator, signature, inputs):
    """What the signature's outputs should be, by the `Translator`'s method for it."""
    texts = inputs["text"]
    if signature == "nbest":
        return _nbest_answer(translator, texts)
    if signature == "complete":
        results = translator.complete(texts, inputs["prefix"])
    elif signature == "score":
        results = translator.score(texts, inputs["translation"])
    elif "glossary" in inputs:
        terms = [tf.compat.as_str(lines).splitlines() for lines in inputs["glossary"]]
        formats = inputs.get("format", ["html" * ("markup" in signature)] * len(texts))
        results = [
            translator.translate_with_scores(
                [text],
                glossary=dict(t.split("\t") for t in own),
                markup=tf.compat.as_str(format) == "html",
            )[0]
            for text, own, format in zip(texts, terms, formats, strict=True)
        ]
    else:
        options = {"split": signature != "segments", "markup": signature == "markup"}
        results = translator.translate_with_scores(texts, **options)
    outputs = {"score": [r.score for r in results], "status": [r.status for r in results]}
    if signature == "translate":
        outputs["confidence"] = [r.confidence for r in results]
    return outputs if signature == "score" else outputs | {"translation": [r.text for r in results]}


def _nbest_answer(translator, texts):
    rows = translator.nbest(texts)
    places = translator.settings.n_best or translator.settings.beam_size
    filled = [[*row, *[("", NO_SCORE)] * (places - len(row))] for row in rows]
    return {
        "translations": [[result[0] for result in row] for row in filled],
        "scores": [[result[1] for result in row] for row in filled],
        "status": [row[0].status for row in rows],
    }


def assert_same_answer(actual, expected):
    """Outputs may be nested or flattened."""
    assert actual.keys() == expected.keys()
    for name in expected:
        if name.startswith(("score", "confidence")):
            np.testing.assert_allclose(
                np.ravel(actual[name]), np.ravel(expected[name]), rtol=1e-5, atol=1e-4
            )
        else:
            assert _flat(actual[name]) == _flat(expected[name])


def _flat(strings):
    rows = np.ravel(np.array(strings, object))
    return [row.decode() if isinstance(row, bytes) else row for row in rows]
