"""The general recipe: settings chosen by the size of the corpus."""

from typing import Any

from keras_transformer.training.config import TrainingConfig, merged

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

_ADAM_FOR_MUON = {"training": {"weight_decay": None, "warmup_steps": 600, "peak_rate": 0.0025}}

_FINE_TUNING = {
    "training": {
        "max_steps": 5000,
        "tokens_per_update": 2000,
        "warmup_steps": 100,
        "peak_rate": 2e-4,
    },
}


def sized(config: TrainingConfig, pairs: int, characters: int = 0) -> TrainingConfig:
    """Fills in what `config` leaves unset, for so many pairs and different characters."""
    if not config.size_to_corpus:
        return config
    if config.init_from:
        return config.with_defaults(merged(_COMMON, _FINE_TUNING))
    chosen = merged(_COMMON, next(values for most, values in _UP_TO_PAIRS.items() if pairs <= most))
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


def _without(values: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key not in keys}
