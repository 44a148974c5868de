"""The search on any model that has `start_decoding` and `decode_step`, through those methods."""

import contextlib
import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from keras_transformer.decoding import Hypotheses, arguments, beam_search, sample
from keras_transformer.engine.own_state import State

_METHODS = "`start_decoding(inputs)` and `decode_step(ids, position, cache, context)`"
_SINGLE = "Without `prompt=`, `ids` has the shape (hypotheses,), and `position` is one integer."
_COLUMNS = "With a `prompt`, `ids` and `positions` both have the shape (hypotheses, length)."


def can_decode(model: Any) -> bool:
    return all(callable(getattr(model, name, None)) for name in ("start_decoding", "decode_step"))


class OwnModel:
    """A user's model, whose two methods may take any of the forms in docs/decoding.md.

    Args:
        wrap: Is applied to both methods, as `tf.function` may be.

    Attributes:
        parameters: The names of those that `start_decoding` requires.
        output_size: How many logits the last step gave.
    """

    def __init__(self, model: Any, wrap: Callable[[Any], Any] = lambda method: method) -> None:
        if not can_decode(model):
            raise TypeError(f"Expected a model with {_METHODS}. Received a {type(model).__name__}.")
        self._start, self._step = wrap(model.start_decoding), wrap(model.decode_step)
        self._start_signature = inspect.signature(model.start_decoding)
        self.parameters = [
            name
            for name, parameter in self._start_signature.parameters.items()
            if parameter.default is parameter.empty and parameter.kind != parameter.VAR_KEYWORD
        ]
        step = inspect.signature(model.decode_step)
        self._takes_context = _binds(step, *range(4)) and list(step.parameters)[3:4] != ["training"]
        if not (self._takes_context or _binds(step, *range(3))):
            raise TypeError(f"Expected a model with {_METHODS}. Received `decode_step{step}`.")
        self.output_size = 0

    def as_tensors(self, inputs: Any) -> Any:
        """One tensor, or a tuple or a dictionary of them. A list is the rows of one."""
        if isinstance(inputs, Mapping):
            return {name: _as_tensor(name, rows) for name, rows in inputs.items()}
        if self.are_several(inputs):
            return tuple(_as_tensor("inputs", rows) for rows in inputs)
        return _as_tensor("inputs", inputs)

    def are_several(self, inputs: Any) -> bool:
        return isinstance(inputs, tuple) or (isinstance(inputs, list) and len(self.parameters) > 1)

    def search(self, inputs: Any, prompt: Any = None, **options: Any) -> Hypotheses:
        """`options` are those of `beam_search`, or of `sample` if they hold a `sampler`."""
        if inputs is None and prompt is None:
            raise ValueError("Expected `inputs` for the model, or a `prompt` to continue.")
        if prompt is not None:
            prompt = arguments.as_id_rows("prompt", prompt)
        inputs = prompt if inputs is None else self.as_tensors(inputs)
        rows = arguments.as_max_lengths("max_length", options.pop("max_lengths"), inputs=inputs)
        state = State(*self._started(inputs), rows=tf.size(rows))

        def step(ids: tf.Tensor, position: tf.Tensor, cache: Any, context: Any) -> tuple[Any, Any]:
            given = [state.cache_from(cache), state.context_from(context, tf.shape(ids)[0])]
            with _noting(
                f"This came from `decode_step`. {_SINGLE if prompt is None else _COLUMNS}"
            ):
                returned = self._step(ids, position, *given[: 1 + self._takes_context])
            logits, cache = _logits_and_cache(returned, ids)
            self.output_size = logits.shape[-1]
            return logits, state.carried(cache, tf.shape(ids)[0])

        search = sample if "sampler" in options else beam_search
        return search(step, state.cache, state.context, max_lengths=rows, prompt=prompt, **options)

    def _started(self, inputs: Any) -> tuple[Any, Any]:
        """The cache and the context."""
        by_place: tuple[Any, ...] = (inputs,)
        signature, by_name = self._start_signature, {}
        if isinstance(inputs, dict) and set(inputs) <= set(signature.parameters):
            by_place, by_name = (), inputs
        elif isinstance(inputs, tuple) and _binds(signature, *inputs):
            by_place = inputs
        if not _binds(signature, *by_place, **by_name):
            raise TypeError(
                f"`start_decoding{signature}` does not fit the `inputs`. It gets them as one "
                "argument, a tuple as several, or a dictionary by the names of its parameters."
            )
        with _noting(f"This came from `start_decoding`, given {_shapes(inputs)}."):
            started = self._start(*by_place, **by_name)
        is_pair = type(started) is tuple and len(started) == 2
        if is_pair and (self._takes_context or all(x is None for x in tf.nest.flatten(started[1]))):
            return started
        return started, None


def _as_tensor(name: str, rows: Any) -> tf.Tensor:
    """In Keras' usual types. Ids are padded with 0, which could change what floats mean."""
    try:
        if isinstance(rows, list) and not any(map(tf.is_symbolic_tensor, tf.nest.flatten(rows))):
            is_ragged = len({np.shape(row) for row in rows}) > 1
            rows = (
                tf.ragged.constant([np.asarray(row).tolist() for row in rows])
                if is_ragged
                else np.array(rows)
            )
        if isinstance(rows, tf.RaggedTensor) and rows.dtype.is_integer:
            rows = rows.to_tensor()
        tensor = tf.convert_to_tensor(rows)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"`{name}` must be an array with a row for each sentence. Only ids may differ in "
            "length: pad floats, and mask the padding. Give several inputs as a tuple or a "
            "dictionary."
        ) from error
    return tf.cast(
        tensor, {tf.float64: tf.float32, tf.int64: tf.int32}.get(tensor.dtype, tensor.dtype)
    )


def _logits_and_cache(returned: Any, ids: tf.Tensor) -> tuple[tf.Tensor, Any]:
    """Of logits for several positions, the last."""
    is_pair = isinstance(returned, tuple | list) and len(returned) == 2
    if is_pair and (tf.is_tensor(returned[0]) or isinstance(returned[0], np.ndarray)):
        logits = tf.convert_to_tensor(returned[0])
        logits = logits[:, -1] if logits.shape.rank == 3 else logits
        if logits.dtype.is_floating and logits.shape.is_compatible_with([ids.shape[0], None]):
            return logits, returned[1]
    raise ValueError(
        "`decode_step` must return `(logits, cache)`, with logits of shape (hypotheses, "
        f"vocabulary). For ids of shape {ids.shape} it gave {_shapes(returned)}."
    )


def _shapes(nest: Any) -> Any:
    return tf.nest.map_structure(lambda x: f"shape {x.shape}" if hasattr(x, "shape") else x, nest)


def _binds(signature: inspect.Signature, /, *by_place: Any, **by_name: Any) -> bool:
    try:
        signature.bind(*by_place, **by_name)
    except TypeError:
        return False
    return True


@contextlib.contextmanager
def _noting(note: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(note)
        raise
