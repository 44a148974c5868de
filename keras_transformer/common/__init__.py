"""Plumbing for the other packages, which import its modules one by one. None is public."""

__all__ = [
    "activations",
    "adaptations",
    "checks",
    "errors",
    "files",
    "keras_internals",
    "languages",
    "messages",
    "progress",
    "safe_json",
    "safe_yaml",
    "settings",
    "tensors",
    "text_files",
]
