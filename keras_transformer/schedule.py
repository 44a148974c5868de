"""The learning rate (section 5.3 of the paper)."""

from typing import Any

import keras
from keras import ops

from keras_transformer.layers._base import Tensor, check_positive, register

__all__ = ["WarmupSchedule"]


@register
class WarmupSchedule(keras.optimizers.schedules.LearningRateSchedule):
    """rate = d_model^-0.5 · min(step^-0.5, step · warmup_steps^-1.5).

    Keras counts steps from 0 and the paper from 1, so Keras' step s is the paper's s + 1.

    Args:
        d_model: The model's width.
        warmup_steps: The step at which the rate peaks.
        peak_rate: Scales the whole curve to this peak, in place of the factor from `d_model`.
    """

    def __init__(
        self, d_model: int, warmup_steps: int = 4000, *, peak_rate: float | None = None
    ) -> None:
        check_positive(d_model=d_model, warmup_steps=warmup_steps)
        if peak_rate is not None and not peak_rate > 0:
            raise ValueError(f"`peak_rate` must be above 0. Received peak_rate={peak_rate!r}.")
        self.d_model = d_model
        self.warmup_steps = warmup_steps
        self.peak_rate = peak_rate

    def __call__(self, step: Tensor) -> Tensor:
        step = ops.cast(step, "float32") + 1
        scale = self.peak_rate * self.warmup_steps**0.5 if self.peak_rate else self.d_model**-0.5
        return scale * ops.minimum(ops.rsqrt(step), step * self.warmup_steps**-1.5)

    def get_config(self) -> dict[str, Any]:
        return {
            "d_model": self.d_model,
            "warmup_steps": self.warmup_steps,
            "peak_rate": self.peak_rate,
        }
