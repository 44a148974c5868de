"""What the schemes that put positions inside attention share: options, and how places count."""

from typing import Any, NamedTuple

from keras import ops

from keras_transformer.common.checks import check_above_zero, check_choice, check_positive
from keras_transformer.common.tensors import Tensor

LAYOUTS = ("interleaved", "halves")
_DEFAULTS: dict[str, dict[str, Any]] = {
    "rotary": {"rotary_base": 10000.0, "rotary_layout": "interleaved"},
    "relative": {"relative_buckets": 32, "relative_max_distance": 128},
}
SCHEME_OPTIONS = ("position_scheme", *_DEFAULTS["rotary"], *_DEFAULTS["relative"])


class Positions(NamedTuple):
    """Where the queries and the keys stand: integers, each (batch or 1, length)."""

    queries: Tensor
    keys: Tensor


def count_positions(length: Tensor, mask: Tensor = None) -> Tensor:
    """(batch or 1, length): how many tokens come before each slot. Padding does not count."""
    if mask is None:
        return ops.expand_dims(ops.arange(length, dtype="int32"), 0)
    real = ops.cast(ops.cast(mask, "bool"), "int32")
    return ops.cumsum(real, axis=1) - real


def positions_of(queries: Tensor, keys: Tensor, query_mask: Tensor, key_mask: Tensor) -> Positions:
    """For sequences of those lengths. To skip padding on one side alone would shift the other."""
    if query_mask is None or key_mask is None:
        query_mask = key_mask = None
    return Positions(count_positions(queries, query_mask), count_positions(keys, key_mask))


def check_scheme(layer: Any) -> None:
    """Refuses values of the layer's `SCHEME_OPTIONS` that cannot work, or would do nothing."""
    check_choice((None, *_DEFAULTS), position_scheme=layer.position_scheme)
    for scheme, defaults in _DEFAULTS.items():
        for name, default in defaults.items():
            if scheme != layer.position_scheme and getattr(layer, name) != default:
                raise ValueError(
                    f"`{name}` needs position_scheme={scheme!r}. Received "
                    f"{name}={getattr(layer, name)!r} and "
                    f"position_scheme={layer.position_scheme!r}."
                )
    check_above_zero(rotary_base=layer.rotary_base)
    check_choice(LAYOUTS, rotary_layout=layer.rotary_layout)
    buckets, distance = layer.relative_buckets, layer.relative_max_distance
    check_positive(relative_buckets=buckets, relative_max_distance=distance)
    if buckets < 4 or distance <= buckets // 2:
        raise ValueError(
            "Expected at least 4 `relative_buckets`, and a `relative_max_distance` above half "
            f"their number. Received relative_buckets={buckets} and "
            f"relative_max_distance={distance}."
        )
