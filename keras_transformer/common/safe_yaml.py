"""YAML as plain data: no Python objects, and bounded in size, depth and alias expansion."""

import re
from pathlib import Path
from typing import Any

import yaml

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import listing, printable, reason_of
from keras_transformer.common.safe_json import MAX_NESTING, SAVE_AS_UTF8, TOO_DEEP
from keras_transformer.common.text_files import TextFile

_MAX_CHARACTERS = 1_000_000
_MAX_VALUES = 100_000
_MAX_NUMBER_CHARACTERS = 500  # Converting a number such as 1:1:1:... takes quadratic time.


class _Loader(yaml.SafeLoader):
    """As in YAML 1.2, `1e-3` is a number, and `no` (Norwegian) is text."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        tag = super().resolve(kind, value, implicit)
        is_word = tag.endswith(":bool") and value.lower() not in ("true", "false")
        return self.DEFAULT_SCALAR_TAG if is_word else tag


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), list("-+0123456789")
)


def yaml_text(path: Path) -> str:
    return TextFile(path).text(_MAX_CHARACTERS, SAVE_AS_UTF8)


def read_yaml(path: Path | str) -> Any:
    return parse_yaml(yaml_text(Path(path)), str(path))


def parse_yaml(text: str, name: str) -> Any:
    """The value that `text` holds, or None if it is empty. Messages call it `name`."""
    try:
        if (root := yaml.compose(text, _Loader)) is None:
            return None
        _check(root)
        return _Loader("").construct_document(root)
    except RecursionError:
        raise InputError(f"{name}: {TOO_DEEP}.") from None
    except yaml.MarkedYAMLError as error:
        place = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = ", ".join(filter(None, [error.context, error.problem]))
        raise InputError(f"{name}{place}: {printable(problem, 200)}.") from None
    # PyYAML lets the errors of its conversions through, as for the date 2025-13-01.
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, OverflowError) as error:
        raise InputError(f"{name} is not valid YAML: {reason_of(error)}.") from None


def _check(node: yaml.Node, depth: int = 1, values: int = 0) -> int:
    """Counts on from `values`, following each alias as if it were a copy."""
    is_scalar = isinstance(node, yaml.ScalarNode)
    values += 1 + is_scalar * len(node.value) // 100
    if depth > MAX_NESTING:
        raise _refusal(TOO_DEEP, node)
    if values > _MAX_VALUES:
        raise _refusal(f"with aliases expanded, it has more than {_MAX_VALUES:,} values", node)
    if node.tag.endswith((":int", ":float")) and len(node.value) > _MAX_NUMBER_CHARACTERS:
        raise _refusal(f"a number is past the limit of {_MAX_NUMBER_CHARACTERS} characters", node)
    children = [] if is_scalar else node.value
    if isinstance(node, yaml.MappingNode):
        children, seen = [child for item in node.value for child in item], set()
        for key in (key for key, _ in node.value if key.id == "scalar" and key.value != "<<"):
            if (key.tag, key.value) in seen:
                raise _refusal(f"the key {listing([key.value])} is given twice", key)
            seen.add((key.tag, key.value))
    for child in children:
        values = _check(child, depth + 1, values)
    return values


def _refusal(problem: str, node: yaml.Node) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
