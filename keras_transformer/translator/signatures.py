"""What the signatures of an export take and give."""

import inspect
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from keras_transformer.engine import traced_once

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


class Mode(NamedTuple):
    """How rows are translated: by sentence or whole, as markup, and with terms of their own."""

    split: bool
    markup: bool
    glossary: bool

    @property
    def name(self) -> str:
        """Of its function in an export."""
        return "_".join(["translation", *itertools.compress(self._fields, self)])

    @property
    def signature(self) -> str:
        """The one that takes its inputs. With markup or a glossary, that one splits."""
        plain = "serving_default" if self.split else "segments"
        return "_".join(["markup"] * self.markup + ["glossary"] * self.glossary) or plain


def traced(method: Callable[..., Outputs], signature: str) -> Any:
    """`method`, which takes that signature's inputs in order, as a `tf.function` of their names."""
    names, kind = SIGNATURE_INPUTS[signature], inspect.Parameter.POSITIONAL_OR_KEYWORD

    def function(*inputs: tf.Tensor) -> Outputs:
        return method(*inputs)

    parameters = [inspect.Parameter(name, kind) for name in names]
    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    inputs = [tf.TensorSpec([None], tf.string, name) for name in names]
    return tf.function(function, input_signature=inputs, autograph=False)


def without_confidence(function: Callable[..., Outputs], signature: str) -> Any:
    """Only `translate` has that output. The others' are fixed, since clients may count them."""

    def answer(*inputs: tf.Tensor) -> Outputs:
        return {name: rows for name, rows in function(*inputs).items() if name != "confidence"}

    return traced(answer, signature)


@traced_once
def of_one_size(*inputs: tf.Tensor) -> list[tf.Tensor]:
    """This is shape, not content: the batcher turns such a request away before it joins others."""
    same_size = tf.reduce_all(tf.equal([tf.size(rows) for rows in inputs], tf.size(inputs[0])))
    with tf.control_dependencies([tf.raw_ops.Assert(condition=same_size, data=[_UNEQUAL])]):
        return [tf.identity(rows) for rows in inputs]


def status_of(otherwise: tf.Tensor | str = "ok", **faults: tf.Tensor) -> tf.Tensor:
    """The name of each row's first fault."""
    status = tf.convert_to_tensor(otherwise)
    for name, has_it in reversed(faults.items()):
        status = tf.where(has_it, name, status)
    return status
