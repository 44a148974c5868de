"""What the export of a user's own model serves: beam search, on the model's own inputs."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from keras_transformer.common.errors import InputError
from keras_transformer.decoding import arguments
from keras_transformer.engine import Batching, OwnModel
from keras_transformer.export.bare_model import BareSettings, answers
from keras_transformer.export.own_inputs import Rows, is_sequence
from keras_transformer.export.own_trials import PROMPT, Trials
from keras_transformer.export.user_functions import (
    calls_python,
    traced_postprocess,
    traced_preprocess,
)
from keras_transformer.text.cleaning import admitted


class OwnGraph:
    """`signature` goes from the model's inputs or `text` to `score` and `ids` or `translation`."""

    def __init__(
        self,
        model: Any,
        settings: BareSettings,
        inputs: Any = None,
        prompt: Any = None,
        preprocess: Callable[..., Any] | None = None,
        postprocess: Callable[..., Any] | None = None,
    ) -> None:
        self.settings, self._width = settings, settings.max_length or 0
        self.preprocess: Any = None
        self.postprocess: Any = None
        if preprocess is not None:
            self.preprocess = traced_preprocess(preprocess)
            inputs, prompt = self._as_ids(inputs, prompt)
        self.trials = Trials(model, inputs, prompt, settings)
        self.inputs = self.trials.inputs(are_padded_by_us=preprocess is not None)
        self.specs = self.inputs.specs
        if preprocess is not None:
            self.specs = {"text": tf.TensorSpec([None], tf.string, "text")}
        if postprocess is not None:
            vocab_size = self.trials.own.output_size
            self.postprocess = traced_postprocess(postprocess, vocab_size, self._width)
        self.signature = self._trace(model)

    def admit(self, rows: Rows) -> tuple[Rows, tf.Tensor, tf.Tensor]:
        """The model's inputs, the rows that are refused, and those that have nothing to search."""
        refused = blank = False
        if self.preprocess:
            text, refused = admitted(rows["text"], self.settings.max_characters)
            (name,) = self.inputs.specs
            rows = {name: arguments.without_spare_padding(self.preprocess(text))}
            blank = not self.trials.has_prompt and tf.equal(arguments.extents(rows[name]), 0)
        if self.trials.has_prompt:
            prompt = arguments.without_spare_padding(arguments.padded_on_the_right(rows[PROMPT]))
            rows = {**rows, PROMPT: prompt}
            if self.settings.start_id == 0:  # Nothing can stand for an empty prompt.
                blank = tf.equal(prompt[:, 0], 0)
        rows, has_fault = self.inputs.admit(rows)
        return rows, has_fault | refused, has_fault | refused | blank

    def _serve(self, request: Rows, own: OwnModel) -> dict[str, tf.Tensor]:
        rows, refused, skipped = self.admit(request)

        def search(places: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            batch = {name: tf.gather(x, places) for name, x in rows.items()}
            ids, scores = self.trials.search(batch, own)
            return ids[:, 0], scores[:, 0]

        sequences = [rows[name] for name, spec in self.inputs.specs.items() if is_sequence(spec)]
        cost = sum(tf.shape(x)[1] for x in sequences) + self._width
        nothing = tf.zeros((tf.size(skipped), self._width), tf.int32), tf.zeros(tf.shape(skipped))
        batching = Batching(self.settings.tokens_per_batch).for_beam(self.settings.beam_size)
        ids, scores = batching.map(search, tf.where(skipped, 0, cost), nothing)
        return answers(ids, scores, refused, self._width, self.postprocess)

    def _trace(self, model: Any) -> Any:
        def traced_on(own: OwnModel) -> Any:
            serve = tf.function(lambda request: self._serve(request, own), autograph=False)
            return serve.get_concrete_function(self.specs)

        try:
            try:
                traced = traced_on(self.trials.own)
            except tf.errors.OperatorNotAllowedInGraphError:  # Their `if` needs AutoGraph.
                traced = traced_on(OwnModel(model, tf.function))
        except (AttributeError, NotImplementedError, TypeError, ValueError) as error:
            raise InputError(
                "`start_decoding` and `decode_step` must work in a graph, where tensors have no "
                "values, and the number of rows is unknown: use `keras.ops.shape(x)[0]`, not "
                "`len(x)` or `x.shape[0]`. An axis of the cache that grows must start empty. "
                f"Tracing them raised: {error}"
            ) from error
        if calls_python(traced):
            raise InputError("The model must be made of TensorFlow ops: the server runs no Python.")
        return traced

    def _as_ids(self, inputs: Any, prompt: Any) -> tuple[Any, Any]:
        """The examples, of which one is text."""
        text = inputs if prompt is None else prompt
        is_text = isinstance(text, list) and text and all(isinstance(row, str) for row in text)
        if not is_text or (inputs is not None and prompt is not None):
            raise InputError(
                "With `preprocess`, give a list of strings as the example of either `inputs` or "
                "`prompt`, and not both."
            )
        ids = self.preprocess(tf.constant(text))
        return (ids, None) if prompt is None else (None, ids)
