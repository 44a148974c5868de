"""YAML as plain data: no Python objects, and bounded in size, depth and alias expansion."""

import os
import re
from pathlib import Path
from typing import Any

import yaml

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import listing, printable
from keras_transformer.common.safe_json import MAX_NESTING
from keras_transformer.common.text_files import TextFile

__all__ = ["parse_yaml", "read_yaml"]

MAX_YAML_CHARACTERS = 1_000_000
MAX_YAML_VALUES = 100_000
_MAX_NUMBER_CHARACTERS = 500
_BOOL = "tag:yaml.org,2002:bool"


def read_yaml(path: str | os.PathLike[str]) -> Any:
    """The value in a YAML file, as `parse_yaml` gives it."""
    return parse_yaml(TextFile(Path(path)).text(MAX_YAML_CHARACTERS), str(path))


def parse_yaml(text: str, name: str) -> Any:
    """The value that `text` holds, or None if it is empty. Messages call it `name`.

    As in YAML 1.2, `1e-3` is a number, and `no` (Norwegian) is text.

    Raises:
        InputError: The text is not YAML, is past a limit, has a key twice or names a Python type.
    """
    if len(text) > MAX_YAML_CHARACTERS:
        raise InputError(f"{name} is larger than the limit of {MAX_YAML_CHARACTERS:,} characters.")
    try:
        return yaml.load(text, _BoundedLoader)
    except yaml.MarkedYAMLError as error:
        place = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = ", ".join(filter(None, [error.context, error.problem]))
        raise InputError(f"{name}{place}: {printable(problem, 200)}.") from None
    # PyYAML lets the errors of its conversions through, as for the date 2025-13-01.
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, OverflowError) as error:
        problem = printable(str(error).partition("\n")[0], 200)
        raise InputError(f"{name} is not valid YAML: {problem}.") from None


class _BoundedLoader(yaml.SafeLoader):
    """Measures each node as if its aliases were expanded, before anything is constructed."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag != _BOOL]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }
    _depth = _values = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        if isinstance(event, yaml.AliasEvent) and event.anchor in self.anchors:
            if self.anchors[event.anchor].end_mark is None:
                raise _refusal("an alias refers to a value that contains it", event)
            self._count_copy(self.anchors[event.anchor], self._depth + 1, event)
            return super().compose_node(parent, index)
        self._depth += 1
        self._count(getattr(event, "value", ""), self._depth, event)
        node = super().compose_node(parent, index)
        self._depth -= 1
        _check(node)
        return node

    def _count_copy(self, node: yaml.Node, depth: int, alias: yaml.Event) -> None:
        is_scalar = isinstance(node, yaml.ScalarNode)
        self._count(node.value if is_scalar else "", depth, alias)
        for item in () if is_scalar else node.value:
            for child in item if isinstance(item, tuple) else [item]:
                self._count_copy(child, depth + 1, alias)

    def _count(self, text: str, depth: int, event: yaml.Event) -> None:
        self._values += 1 + len(text) // 100
        if depth > MAX_NESTING:
            raise _refusal(f"values are nested past the limit of {MAX_NESTING} levels", event)
        if self._values > MAX_YAML_VALUES:
            raise _refusal(
                f"with aliases expanded, it is past the limit of {MAX_YAML_VALUES:,} values", event
            )


_BoundedLoader.add_implicit_resolver(
    _BOOL, re.compile("^(true|True|TRUE|false|False|FALSE)$"), list("tTfF")
)
_BoundedLoader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), list("-+0123456789")
)


def _check(node: Any) -> None:
    # Converting a number such as 1:1:1:... takes quadratic time.
    if node.tag.endswith((":int", ":float")) and len(node.value) > _MAX_NUMBER_CHARACTERS:
        raise _refusal(f"a number is past the limit of {_MAX_NUMBER_CHARACTERS} characters", node)
    seen = set()
    for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
        if isinstance(key, yaml.ScalarNode) and key.value != "<<":
            if (key.tag, key.value) in seen:
                raise _refusal(f"the key {listing([key.value])} is given twice", key)
            seen.add((key.tag, key.value))


def _refusal(problem: str, place: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=place.start_mark)
