"""What the signatures of an export take and give."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow as tf

from keras_transformer.engine import quick_start

Outputs = dict[str, tf.Tensor]

_UNEQUAL = "All inputs must have the same number of rows."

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


# The functions that the signatures are made of. Each takes its languages by the row.
_ALWAYS = ("text", "source_lang", "target_lang")
FUNCTION_INPUTS = {
    "translation": (*_ALWAYS, "glossary", "format", "split"),
    "nbest": _ALWAYS,
    "complete": (*_ALWAYS, "prefix"),
    "score": (*_ALWAYS, "translation"),
}


def traced(method: Callable[..., Outputs], names: Sequence[str]) -> Any:
    """`method` as a `tf.function` of those inputs: string vectors, but for the flag `split`."""

    def function(*inputs: tf.Tensor) -> Outputs:
        return method(**dict(zip(names, inputs, strict=True)))

    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = [inspect.Parameter(name, kind) for name in names]
    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    inputs = [
        tf.TensorSpec([], tf.bool, name)
        if name == "split"
        else tf.TensorSpec([None], tf.string, name)
        for name in names
    ]
    return tf.function(function, input_signature=inputs, autograph=False)


def signature_of(functions: Mapping[str, Any], name: str) -> Callable[..., Outputs]:
    """Only `translate` gives the confidence. The others' outputs are fixed: clients count them.

    It is not traced, so that the signatures of a live graph share their function's kernels.
    """
    function = function_behind(name)

    def answer(*in_order: tf.Tensor, **by_name: tf.Tensor) -> Outputs:
        given = dict(zip(SIGNATURE_INPUTS[name], in_order, strict=False)) | by_name
        blank = tf.zeros_like(given["text"])
        implied = {"split": tf.constant(name != "segments")}
        if name.startswith("markup"):
            implied["format"] = blank + "html"
        inputs = [(implied | given).get(n, blank) for n in FUNCTION_INPUTS[function]]
        with quick_start():
            outputs = functions[function](*inputs)
        return {n: rows for n, rows in outputs.items() if n != "confidence" or name == "translate"}

    return answer


def function_behind(signature: str) -> str:
    return signature if signature in FUNCTION_INPUTS else "translation"


def of_one_size(inputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
    """This is shape, not content: such a request has no rows to answer."""
    sizes = [tf.size(rows) for rows in inputs.values()]
    same_size = tf.reduce_all(tf.equal(sizes, sizes[0]))
    with tf.control_dependencies([tf.raw_ops.Assert(condition=same_size, data=[_UNEQUAL])]):
        return {name: tf.identity(rows) for name, rows in inputs.items()}


def status_of(**faults: tf.Tensor) -> tf.Tensor:
    """The name of each row's first fault."""
    status = tf.constant("ok")
    for name, has_it in reversed(faults.items()):
        status = tf.where(has_it, name, status)
    return status
