"""Settings that TensorFlow reads as it loads. What the user's environment sets stays."""

import os
import platform
from collections.abc import Sequence
from pathlib import Path

_SMALL_MODEL = 40_000_000  # Bytes.
_TEXT_FOR_A_CORE = 2000  # Bytes: a batch of sentences.
_WEIGHTS = ("model.keras", "variables/*.data-*", "*/variables/*.data-*")


def prefer_onednn() -> None:
    """On x86, TensorFlow leaves it off without VNNI, BF16 or AMX. It is faster there too."""
    if platform.machine() == "x86_64":
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


def tune_for_decoding(*models: Path, texts: Sequence[Path] = ()) -> None:
    """Gives each op one thread, unless a large model may have too little text for every core."""
    sizes = [file.stat().st_size for m in models for name in _WEIGHTS for file in m.glob(name)]
    is_small = bool(sizes) and max(sizes) < _SMALL_MODEL  # Its ops are too short to share.
    size_of_text = sum(text.stat().st_size for text in texts if text.is_file())
    if is_small or size_of_text >= _TEXT_FOR_A_CORE * (os.cpu_count() or 1):
        os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
    if not is_small:
        prefer_onednn()
