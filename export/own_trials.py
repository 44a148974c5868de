"""Tries a user's own model outside any graph, to learn its inputs and what would fail a server."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_transformer.common.errors import InputError
from keras_transformer.decoding import Hypotheses, arguments
from keras_transformer.engine import OwnModel
from keras_transformer.export import own_inputs
from keras_transformer.export.bare_model import BareSettings
from keras_transformer.export.own_inputs import Inputs, Rows

PROMPT = "prompt"
_FAILURES = (tf.errors.OpError, ValueError, IndexError)
_NOISE = 5e-3  # Of a log-probability in float32. Half precision gets twenty times as much.


class Trials:
    """The model on the rows of a signature, which are arrays by name.

    Args:
        inputs, prompt: Examples or descriptions, as `export_saved_model` takes them.

    Attributes:
        example: Those as such rows.
    """

    def __init__(self, model: Any, inputs: Any, prompt: Any, settings: BareSettings) -> None:
        self.own, self._settings = OwnModel(model), settings
        dtype = getattr(model, "compute_dtype", keras.config.dtype_policy().compute_dtype)
        self.noise = _NOISE if dtype == "float32" else 20 * _NOISE
        self._names = None if inputs is None else self._names_of(inputs)
        given = {} if inputs is None else _by_name(self._names, inputs)
        if prompt is not None:
            if PROMPT in given:
                raise InputError("An input cannot be named 'prompt' where there is a `prompt`.")
            given[PROMPT] = prompt
        self.has_prompt = prompt is not None
        self._described = {name: x for name, x in given.items() if own_inputs.is_description(x)}
        given |= {name: own_inputs.made_up(x) for name, x in self._described.items()}
        if self.has_prompt:
            given[PROMPT] = arguments.as_id_rows(PROMPT, given[PROMPT])
        self.example: Rows = {name: x.numpy() for name, x in self.own.as_tensors(given).items()}
        own_inputs.check_example(self.example)

    def search(self, rows: Rows, own: OwnModel | None = None, **changes: Any) -> Hypotheses:
        """By the settings, on the model itself or on `own`."""
        inputs = self._names and tf.nest.map_structure(rows.get, self._names)
        options = {**self._settings.search_arguments(), **changes}
        return (own or self.own).search(
            inputs, rows[PROMPT] if self.has_prompt else None, **options
        )

    def inputs(self, are_padded_by_us: bool) -> Inputs:
        """Raises if some row could fail others, or change their answers."""
        self._forced(self.example, 0)  # A fault of the model's shows here, in its own words.
        self._check_rows_are_apart(are_padded_by_us)
        first = own_inputs.resized(self.example, [], 0)
        specs = own_inputs.specs_of(first, self._described, self._works)
        if self.has_prompt:
            specs[PROMPT] = tf.TensorSpec([None, None], tf.int32, PROMPT)
        sequences = [name for name, spec in specs.items() if own_inputs.is_sequence(spec)]
        steps = self._settings.max_length or 0

        def longest(length: int, of_output: int = 0) -> Rows:
            rows = own_inputs.resized(first, sequences, length)
            if self.has_prompt:  # It shares its positions with the output.
                rows[PROMPT] = np.full((1, length + of_output), self._any_token, np.int32)
            return rows

        max_tokens = self._settings.max_tokens
        if "max_tokens" not in self._settings.model_fields_set:
            max_tokens = own_inputs.longest_of(specs, lambda n: self._works(longest(n, steps)))
        try:
            self._forced(longest(max_tokens), steps)
        except _FAILURES as error:
            raise InputError(
                f"The model fails on an input of length {max_tokens} with an output of {steps} "
                f"tokens. Lower `max_tokens` or `max_length`. It raised: {error}"
            ) from error
        return Inputs(specs, own_inputs.id_counts_of(first, self._works), max_tokens)

    def _names_of(self, inputs: Any) -> Any:
        """In the structure of `inputs`: a dictionary's keys, or `start_decoding`'s parameters."""
        if isinstance(inputs, Mapping):
            return {name: name for name in inputs}
        names = self.own.parameters or ["inputs"]
        if not self.own.are_several(inputs):
            return names[0]
        if len(names) < len(inputs):
            names = [f"{names[0]}_{place}" for place in range(len(inputs))]
        return tuple(names[: len(inputs)])

    @property
    def _any_token(self) -> int:
        return 2 if self._settings.end_id == 1 else 1

    def _forced(self, rows: Rows, steps: int) -> np.ndarray:
        """Each row's log-probability of one fixed output of so many tokens."""
        prefix = np.full((len(next(iter(rows.values()))), steps), self._any_token)
        fixed: dict[str, Any] = {
            "prefix": prefix,
            "max_lengths": steps,
            "beam_size": 1,
            "length_penalty": 0,
        }
        with tf.device("CPU"):  # A GPU lets an index that is out of range pass.
            return self.search(rows, **fixed).scores.numpy()[:, 0]

    def _works(self, rows: Rows) -> bool:
        try:
            self._forced(rows, 0)
        except _FAILURES:
            return False
        return True

    def _check_rows_are_apart(self, are_padded_by_us: bool) -> None:
        alone, together = {}, {}
        for name, rows in self.example.items():
            if are_padded_by_us or (self.has_prompt and name == PROMPT):
                together[name] = np.array([[1, 0, 0, 0], [1, 1, 1, 1]]) * self._any_token
                alone[name] = together[name][:1, :1]
            else:
                neighbour = np.flip(rows[-1:]) * 2 if rows.dtype.kind == "f" else rows[-1:]
                alone[name], together[name] = rows[:1], np.concatenate([rows[:1], neighbour])
        steps = min(2, self._settings.max_length or 0)
        scores = self._forced(alone, steps)[0], self._forced(together, steps)[0]
        if not np.isfinite(scores[0]):
            raise InputError("The model cannot be exported: it gives the example NaN or infinity.")
        if not abs(scores[0] - scores[1]) <= self.noise:
            raise InputError(
                f"The model gives a row the log-probability {scores[0]:.3f} alone, and "
                f"{scores[1]:.3f} beside another, so requests would change each other's answers. "
                "Mask the padding, as `decoder.step(x, cache, mask=ids != 0)` does for a prompt, "
                "and call the layers with `training=False`."
            )


def _by_name(names: Any, inputs: Any) -> dict[str, Any]:
    if isinstance(names, str):
        return {names: inputs}
    return dict(inputs) if isinstance(names, dict) else dict(zip(names, inputs, strict=True))
