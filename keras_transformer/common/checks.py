"""Checks of arguments, whose errors show the value received."""


def check_positive(**sizes: int | None) -> None:
    """Refuses a size that is given but is not a positive integer."""
    for name, size in sizes.items():
        if size is not None and (
            isinstance(size, bool) or not hasattr(size, "__index__") or size < 1
        ):
            raise ValueError(f"`{name}` must be a positive integer. Received {name}={size!r}.")


def check_rate(**rates: float) -> None:
    for name, rate in rates.items():
        if not 0 <= rate < 1:
            raise ValueError(f"`{name}` must be at least 0 and below 1. Received {name}={rate!r}.")
