"""YAML as plain data: no Python objects, and bounded in size, depth and alias expansion."""

import os
import re
from pathlib import Path
from typing import Any

import yaml

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import listing, printable
from keras_transformer.corpus.file import TextFile
from keras_transformer.corpus.limits import MAX_NESTING, MAX_YAML_CHARACTERS, MAX_YAML_VALUES

__all__ = ["parse_yaml", "read_yaml"]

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

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._depth = 0
        self._values = 0
        self._size_and_height: dict[yaml.Node, tuple[int, int]] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        values_before = self._values
        self._depth += 1
        self._check(self._depth, event)
        node: Any = super().compose_node(parent, index)
        self._depth -= 1
        if isinstance(event, yaml.AliasEvent):
            if node not in self._size_and_height:
                raise _refusal("an alias refers to a value that contains it", event)
            self._values += self._size_and_height[node][0]
        else:
            self._values += _weight(node)
            heights = (self._size_and_height[child][1] for child in _children(node))
            self._size_and_height[node] = self._values - values_before, 1 + max(heights, default=0)
            if isinstance(node, yaml.MappingNode):
                _check_keys(node)
        self._check(self._depth + self._size_and_height[node][1], event)
        return node

    def _check(self, depth: int, event: yaml.Event) -> None:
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


def _weight(node: yaml.Node) -> int:
    """How many values a node counts as. Long text counts as many, since aliases repeat it."""
    if not isinstance(node, yaml.ScalarNode):
        return 1
    # Converting a number such as 1:1:1:... takes quadratic time.
    if node.tag.endswith((":int", ":float")) and len(node.value) > _MAX_NUMBER_CHARACTERS:
        raise _refusal(f"a number is past the limit of {_MAX_NUMBER_CHARACTERS} characters", node)
    return 1 + len(node.value) // 100


def _children(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return [child for item in node.value for child in item]
    return node.value if isinstance(node, yaml.SequenceNode) else []


def _check_keys(mapping: yaml.MappingNode) -> None:
    seen = set()
    for key, _ in mapping.value:
        if isinstance(key, yaml.ScalarNode) and key.value != "<<":
            if (key.tag, key.value) in seen:
                raise _refusal(f"the key {listing([key.value])} is given twice", key)
            seen.add((key.tag, key.value))


def _refusal(problem: str, place: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=place.start_mark)
