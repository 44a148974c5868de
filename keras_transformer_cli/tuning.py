"""Settings that TensorFlow reads as it loads. What the user's environment sets stays."""

import math
import os
import platform
from collections.abc import Sequence
from pathlib import Path

_LEAST_FOR_ONEDNN = 40_000_000  # Bytes of weights.
_LEAST_FOR_THREADS = 100_000_000  # A smaller model's ops are too short to share between cores.
_TEXT_FOR_A_CORE = 2000  # Bytes: a batch of sentences.
_WEIGHTS = ("model.keras", "variables/*.data-*", "*/variables/*.data-*")


def prefer_onednn() -> None:
    """On x86, TensorFlow leaves it off without VNNI, BF16 or AMX. It is faster there too."""
    if platform.machine() == "x86_64":
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


def tune_for_decoding(*models: Path, texts: Sequence[Path] = (), int8: bool = False) -> None:
    """Gives each op one thread, unless a large model may have too little text for every core."""
    sizes = [file.stat().st_size for m in models for name in _WEIGHTS for file in m.glob(name)]
    size = max(sizes, default=math.inf) / (4 if int8 else 1)
    size_of_text = sum(text.stat().st_size for text in texts if text.is_file())
    if size < _LEAST_FOR_THREADS or size_of_text >= _TEXT_FOR_A_CORE * (os.cpu_count() or 1):
        os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
    if size >= _LEAST_FOR_ONEDNN:
        prefer_onednn()
