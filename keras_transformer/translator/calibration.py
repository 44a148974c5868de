"""Fits the checks to a model, on its validation pairs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from keras_transformer.protection import TEXT_CHECKS, TextChecks
from keras_transformer.text.cleaning import as_strings, one_line
from keras_transformer.translator.profile import LOWEST_THRESHOLD, Profile

_MOST_PAIRS = 2000
_SHARE_OF_TYPICAL = 0.65  # Of the median confidence. Inventions lie below this.
_SHARE_RETRIED = 0.02  # At most so many of the validation set's results lie below the threshold.
_UNFIT_SHARE, _UNFIT_COUNT = 0.05, 3  # Of the references, that a check may fail.
_ANOTHER_TASKS_SHARE = 0.5


def calibrated(
    profile: Profile, pairs: Sequence[tuple[str, str]], confidences: Sequence[float]
) -> dict[str, Any]:
    """What `profile_of` reads as the metadata's "calibration".

    References are right, so a check that many of them fail does not suit the languages: Danish
    looks like a copy of Norwegian. Where most fail one, the task is not translation.
    """
    sides = zip(*pairs[:_MOST_PAIRS], strict=True)
    sources, references = (one_line(as_strings(list(side))) for side in sides)
    checks = TextChecks(profile.codes[:1], profile.codes[1:])
    failed = checks(sources, references, tf.zeros_like(sources)).failed.numpy()
    is_unfit = failed.sum(axis=0) > max(_UNFIT_SHARE * len(failed), _UNFIT_COUNT)
    low, median = np.quantile(confidences, [_SHARE_RETRIED, 0.5])
    threshold = max(min(low, _SHARE_OF_TYPICAL * median), LOWEST_THRESHOLD)
    return {
        "translates": bool(failed.any(axis=1).mean() <= _ANOTHER_TASKS_SHARE),
        "unfit_checks": [name for name, unfit in zip(TEXT_CHECKS, is_unfit, strict=True) if unfit],
        "min_confidence": round(float(threshold), 2),
    }
