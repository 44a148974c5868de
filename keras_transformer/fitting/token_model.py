"""A Keras model whose `fit` and `evaluate` count tokens, not rows or replicas.

On TensorFlow the steps are those of `tf_steps`; other backends keep Keras' own.
"""

import inspect
import logging
import math
from types import ModuleType
from typing import Any

import keras
import numpy as np

from keras_transformer.common.checks import check_positive
from keras_transformer.fitting.dropout import dropout_states
from keras_transformer.fitting.losses import TokenCrossentropy

logger = logging.getLogger(__name__)


def _on_tensorflow() -> bool:
    return keras.backend.backend() == "tensorflow"


def _tf_steps() -> ModuleType:
    from keras_transformer.fitting import tf_steps

    return tf_steps


class TokenModel(keras.Model):
    def compile(
        self,
        *args: Any,
        tokens_per_pass: int | None = None,
        consistency: float = 0.0,
        consistency_after: int = 0,
        **kwargs: Any,
    ) -> None:
        """As `keras.Model.compile`, but on TensorFlow XLA is used only if asked for.

        Args:
            tokens_per_pass: About how many positions a device works on at once. A larger batch is
                taken in several passes whose gradients add up, so that it still makes one exact
                update. By default, a batch is one pass.
            consistency: Above 0, training runs each row under two dropout masks, and adds this
                multiple of (KL(p‖q) + KL(q‖p)) / 2 between their predictions to the loss (R-Drop).
                An update then costs twice as much.
            consistency_after: The updates to make before `consistency` sets in.
        """
        check_positive(tokens_per_pass=tokens_per_pass)
        if not (0 <= consistency < math.inf and consistency_after >= 0):
            raise ValueError(
                "`consistency` and `consistency_after` must be 0 or more. Received "
                f"consistency={consistency!r} and consistency_after={consistency_after!r}."
            )
        for name, value in {"tokens_per_pass": tokens_per_pass, "consistency": consistency}.items():
            if value and not _on_tensorflow():
                raise ValueError(f"`{name}` needs the TensorFlow backend.")
        if consistency_after and not consistency:
            logger.warning("`consistency_after` has no effect, since `consistency` is 0.")
        if consistency and not dropout_states(self):
            logger.warning("The model has no dropout, so `consistency` only doubles the cost.")
        asked = inspect.signature(super().compile).bind(*args, **kwargs)
        for loss in keras.tree.flatten(asked.arguments.get("loss")):
            if isinstance(loss, TokenCrossentropy) and not loss.is_token_mean:
                raise ValueError(
                    "`fit` and `evaluate` take the mean over a batch's tokens, so the loss needs "
                    f"its default `reduction`. Received reduction={loss.reduction!r}."
                )
        if _on_tensorflow() and asked.arguments.get("jit_compile", "auto") == "auto":
            asked.arguments["jit_compile"] = False  # XLA would compile each batch's shape anew.
        super().compile(*asked.args, **asked.kwargs)
        self.tokens_per_pass = tokens_per_pass
        self.consistency, self.consistency_after = consistency, consistency_after
        optimizer = getattr(self.optimizer, "inner_optimizer", self.optimizer)
        if _on_tensorflow() and getattr(optimizer, "gradient_accumulation_steps", None):
            raise ValueError(
                "The optimizer's `gradient_accumulation_steps` weighs batches alike whatever their "
                "tokens, and fails under a strategy. Make each batch a whole update instead, and "
                "call `compile(..., tokens_per_pass=N)` with what a device can hold."
            )

    def get_compile_config(self) -> dict[str, Any]:
        config = super().get_compile_config()
        ours = ("tokens_per_pass", "consistency", "consistency_after")
        return config and {**config, **{name: getattr(self, name) for name in ours}}

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config))
        if self.optimizer is not None:
            self.optimizer.build(self.trainable_variables)

    def train_step(self, *args: Any) -> Any:
        return (
            _tf_steps().train_step(self, *args) if _on_tensorflow() else super().train_step(*args)
        )

    def test_step(self, *args: Any) -> Any:
        return _tf_steps().test_step(self, *args) if _on_tensorflow() else super().test_step(*args)

    def make_train_function(self, force: bool = False) -> None:
        if not _on_tensorflow():
            super().make_train_function(force)
        elif force or self.train_function is None:  # type: ignore[has-type]
            self._maybe_symbolic_build()
            self.train_function = _tf_steps().distribute(self, self.train_step)

    def make_test_function(self, force: bool = False) -> None:
        if not _on_tensorflow():
            super().make_test_function(force)
        elif force or self.test_function is None:  # type: ignore[has-type]
            self._maybe_symbolic_build()
            self.test_function = _tf_steps().distribute(self, self.test_step)

    def _maybe_symbolic_build(self, *args: Any, **kwargs: Any) -> None:
        """Builds the optimizer, loss and metrics: our one use of Keras' private methods.

        Keras' own averages the first batch over the replicas, which fails when it splits unevenly
        and across workers. No real batch is needed, since the inputs are known.
        """
        ids = np.ones((1, 1), "int32")
        with self.distribute_strategy.scope():
            self._symbolic_build(data_batch=(dict.fromkeys(self.input, ids), ids))
