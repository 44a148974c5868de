"""The general recipe: settings chosen by the size of the corpus, or by the model to fine-tune."""

from typing import Any

import keras
import numpy as np

from keras_transformer.training.config import DROPOUTS, TrainingConfig, merged

_COMMON = {"training": {"moving_average": 0.997, "patience": 8}}

# A small corpus needs a small model, more dropout, and many small updates.
_UP_TO_PAIRS: dict[float, dict[str, Any]] = {
    150_000: {
        "model": {"preset": "tiny", "dropout": 0.2},
        "training": {
            "max_steps": 8000,
            "tokens_per_update": 3000,
            "optimizer": "muon",
            "weight_decay": 0.05,
            "warmup_steps": 400,
            "peak_rate": 0.007,
            "moving_average": 0.995,
        },
        "translation": {"length_penalty": 1.0},
    },
    1_000_000: {
        "model": {"preset": "tiny", "num_layers": 6, "d_model": 256, "d_ff": 1024, "dropout": 0.1},
        "training": {
            "max_steps": 50_000,
            "tokens_per_update": 8000,
            "warmup_steps": 3000,
            "peak_rate": 0.001,
        },
        "translation": {"length_penalty": 1.0},
    },
    float("inf"): {"training": {"moving_average": 0.999}},
}

# What does better than the paper's network on a small corpus. These are measured together, on
# `tiny`, and could clash with a network of the user's own: rotary positions do with learned ones.
_TUNED_UP_TO_PAIRS: dict[float, dict[str, Any]] = {
    10_000: {
        "model": {"dropout": 0.3, "norm_first": True, "position_scheme": "rotary"},
        "training": {"subword_dropout": 0.03},
    },
    150_000: {
        "model": {
            "norm_first": True,
            "position_scheme": "rotary",
            "gated": True,
            "activation": "silu",
        },
        "training": {"subword_dropout": 0.03, "weight_decay": 0.1},
    },
    float("inf"): {},
}

_ADAM_FOR_MUON = {"training": {"weight_decay": None, "warmup_steps": 600, "peak_rate": 0.0025}}

_FINE_TUNING = {
    "training": {
        "max_steps": 5000,
        "tokens_per_update": 2000,
        "warmup_steps": 100,
        "peak_rate": 2e-4,
    },
}

# A published model has much to lose and little to learn, and each update is dear.
_LARGE_MODEL = 20_000_000
_FINE_TUNING_LARGE = {
    "training": {"tokens_per_update": 1000, "warmup_steps": 30, "validate_every": 100},
}
_SHARE_OF_A_WEIGHT = 2e-3  # That an update moves it by. T5's are several times Marian's.
_ADAPTER_RATE = 5  # Adapters start at zero, and few of them must do the work of a whole matrix.


def sized_for_fine_tuning(config: TrainingConfig, model: keras.Model) -> TrainingConfig:
    """Fills in what `config` leaves unset, to suit that trained model."""
    if not config.size_to_corpus:
        return config
    chosen = merged(_COMMON, _FINE_TUNING)
    rate = chosen["training"]["peak_rate"]
    if model.count_params() >= _LARGE_MODEL:
        chosen = merged(chosen, _FINE_TUNING_LARGE)
        size = np.median([np.std(w.numpy()) for w in model.weights if w.name == "kernel"])
        rate = np.clip(_SHARE_OF_A_WEIGHT * size, 5e-5, 1e-3)
    rate *= _ADAPTER_RATE if config.training.lora_rank else 1
    return config.with_defaults(merged(chosen, {"training": {"peak_rate": float(f"{rate:.1e}")}}))


def sized(config: TrainingConfig, pairs: int, characters: int = 0) -> TrainingConfig:
    """Fills in what `config` leaves unset, for so many pairs and different characters."""
    if not config.size_to_corpus:
        return config
    chosen = merged(_COMMON, _row(_UP_TO_PAIRS, pairs))
    if config.model.model_fields_set <= set(DROPOUTS):
        chosen = merged(chosen, _row(_TUNED_UP_TO_PAIRS, pairs))
    asks_for_adam = config.given().get("training", {}).get("optimizer") == "adam"
    if asks_for_adam and chosen["training"].get("optimizer") == "muon":
        chosen = merged(chosen, _ADAM_FOR_MUON)
    if "preset" in config.model.model_fields_set:
        chosen["model"] = _without(chosen.get("model", {}), "num_layers", "d_model", "d_ff")
        if config.model.preset != "tiny":  # The high rates suit small models only.
            of_optimizer = ("optimizer", "weight_decay", "peak_rate", "warmup_steps")
            chosen["training"] = _without(chosen["training"], *of_optimizer)
    vocab_size = max(24 * pairs**0.5, 1000 + 2 * characters)  # 4,000 for 29,000 pairs.
    vocab_size = min(round(vocab_size, -3), 37_000)
    return config.with_defaults(merged(chosen, {"tokenizer": {"vocab_size": int(vocab_size)}}))


def _row(table: dict[float, dict[str, Any]], pairs: int) -> dict[str, Any]:
    return next(values for most, values in table.items() if pairs <= most)


def _without(values: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key not in keys}
