"""How many updates a run makes and in how many passes, and what it says of that as it starts."""

import logging
import math

import tensorflow as tf

from keras_transformer.fitting import copies
from keras_transformer.training.config import FitConfig

logger = logging.getLogger(__name__)


class Plan:
    def __init__(self, settings: FitConfig, steps_an_epoch: int, devices: int) -> None:
        self._settings, self._steps_an_epoch, self._devices = settings, steps_an_epoch, devices
        self.steps = min(
            settings.max_steps, steps_an_epoch * (settings.max_epochs or settings.max_steps)
        )

    @property
    def tokens_per_pass(self) -> int | None:
        """None if every update fits in one pass, which then needs no loop."""
        most_passes = self._passes(self._settings.consistency)
        return self._settings.tokens_per_pass if most_passes > 1 else None

    def announce(self, parameters: int) -> None:
        settings = self._settings
        first = self._passes(0 if settings.consistency_after else settings.consistency)
        later = self._passes(settings.consistency)
        logger.info(
            f"Training {parameters:,} parameters for {self.steps:,} updates "
            f"({self._steps_an_epoch:,} an epoch), on {self._devices} × "
            f"{'GPU' if tf.config.get_visible_devices('GPU') else 'CPU'}"
            + (f", in {first} passes each." if first > 1 else ".")
            + (f" With consistency, an update takes {later} passes." if later > first else "")
        )
        for key in ("consistency_after", "cooldown_after"):
            if (start := getattr(settings, key) or 0) >= self.steps:
                logger.warning(
                    f"'training.{key}' is {start:,} and the run ends at update {self.steps:,}, "
                    "so that stage is not reached."
                )

    def _passes(self, consistency: float) -> int:
        tokens = self._settings.tokens_per_update * copies(consistency)
        return math.ceil(tokens / self._devices / self._settings.tokens_per_pass)
