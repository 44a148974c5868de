"""The learning rate (section 5.3 of the paper)."""

from typing import Any

import keras
import numpy as np
from keras import ops

from keras_transformer.common.checks import check_above_zero, check_positive
from keras_transformer.common.tensors import Tensor, register


@register
class WarmupSchedule(keras.optimizers.schedules.LearningRateSchedule):
    """rate = d_model^-0.5 · min(step^-0.5, step · warmup_steps^-1.5).

    Keras counts steps from 0 and the paper from 1, so Keras' step s is the paper's s + 1.

    Args:
        d_model: The model's width.
        warmup_steps: The step at which the rate peaks.
        peak_rate: Scales the whole curve to this peak, in place of the factor from `d_model`.
        cooldown: (start, end), in updates made. Between them the rate is multiplied by a factor
            that falls in a line from 1 to 0, where it stays.
    """

    def __init__(
        self,
        d_model: int,
        warmup_steps: int = 4000,
        *,
        peak_rate: float | None = None,
        cooldown: tuple[int, int] | None = None,
    ) -> None:
        check_positive(d_model=d_model, warmup_steps=warmup_steps)
        check_above_zero(peak_rate=peak_rate)
        if cooldown is not None and not (
            np.shape(cooldown) == (2,) and 0 <= cooldown[0] < cooldown[1]
        ):
            raise ValueError(
                "`cooldown` must be (start, end), with 0 <= start < end. "
                f"Received cooldown={cooldown!r}."
            )
        self.d_model = d_model
        self.warmup_steps = warmup_steps
        self.peak_rate = peak_rate
        self.cooldown = cooldown

    def __call__(self, step: Tensor) -> Tensor:
        step = ops.cast(step, "float32") + 1
        scale = self.peak_rate * self.warmup_steps**0.5 if self.peak_rate else self.d_model**-0.5
        rate = scale * ops.minimum(ops.rsqrt(step), step * self.warmup_steps**-1.5)
        if self.cooldown is None:
            return rate
        start, end = self.cooldown
        return rate * ops.clip((end + 1 - step) / (end - start), 0, 1)

    def get_config(self) -> dict[str, Any]:
        return {
            "d_model": self.d_model,
            "warmup_steps": self.warmup_steps,
            "peak_rate": self.peak_rate,
            "cooldown": self.cooldown,
        }
