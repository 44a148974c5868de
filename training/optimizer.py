"""The optimizer of a run (section 5.3 of the paper)."""

import keras

from keras_transformer.fitting import Muon, WarmupSchedule
from keras_transformer.training.config import FitConfig


def make_optimizer(settings: FitConfig, d_model: int, steps: int) -> keras.Optimizer:
    """For a run of `steps` updates in all."""
    start = settings.cooldown_after
    schedule = WarmupSchedule(
        d_model,
        settings.warmup_steps,
        peak_rate=settings.peak_rate,
        cooldown=(start, steps) if start is not None and start < steps else None,
    )
    shared = {"global_clipnorm": settings.clip_norm, "weight_decay": settings.weight_decay}
    if settings.optimizer == "muon":
        optimizer = Muon(schedule, adam_weight_decay=settings.weight_decay, **shared)
    else:
        optimizer = keras.optimizers.Adam(schedule, 0.9, 0.98, 1e-9, **shared)
    optimizer.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
    return optimizer
