"""Settings that TensorFlow reads as it loads. What the user's environment sets stays."""

import os
import platform
from pathlib import Path

_SMALL_MODEL = 40_000_000  # Bytes.
_WEIGHTS = ("model.keras", "variables/*.data-*", "*/variables/*.data-*")


def prefer_onednn() -> None:
    """On x86, TensorFlow leaves it off without VNNI, BF16 or AMX. It is faster there too."""
    if platform.machine() == "x86_64":
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


def tune_for_decoding(*models: Path) -> None:
    sizes = [file.stat().st_size for m in models for name in _WEIGHTS for file in m.glob(name)]
    if sizes and max(sizes) < _SMALL_MODEL:  # Its ops are too short to share between cores.
        os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
    else:
        prefer_onednn()
