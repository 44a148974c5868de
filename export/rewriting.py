"""Rewrites one function of a saved graph in fewer nodes.

Tracing leaves a constant for each index and axis, equal nodes, results that nothing reads, and
an order among the reads of weights. Nothing here evaluates a node or brings in a new op, so the
result runs wherever the original does.
"""

import graphlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tensorflow.core.framework.function_pb2 import FunctionDef
from tensorflow.core.framework.node_def_pb2 import NodeDef

CALLS = ("PartitionedCall", "StatefulPartitionedCall")

# They serve training and the Python tracer, and are half of a node's bytes.
_HINTS = ("_output_shapes", "_class", "_gradient_op_type")


class _Results(NamedTuple):
    outputs: list[str]
    effects: list[str]  # The nodes that must run, whether or not anything reads them.


def rewrite(
    function: FunctionDef,
    inlined: Mapping[str, FunctionDef],
    has_effect: Callable[[NodeDef], bool],
) -> None:
    """Calls of the `inlined` functions give way to their nodes."""
    body, signature = _Body(inlined, has_effect), function.signature
    outputs, effects = body.add_function(function, [a.name for a in signature.input_arg])
    del function.node_def[:]
    function.node_def.extend(body.needed_for([*outputs, *effects]))
    function.ret.update(zip((a.name for a in signature.output_arg), outputs, strict=True))
    signature.control_output[:] = effects
    function.control_ret.clear()
    function.control_ret.update({name: name for name in effects})


class _Body:
    """Nodes, each after its inputs. A tensor is named `argument` or `node:output:index`."""

    def __init__(
        self, inlined: Mapping[str, FunctionDef], has_effect: Callable[[NodeDef], bool]
    ) -> None:
        self._inlined, self._has_effect = inlined, has_effect
        self._nodes: list[NodeDef] = []
        self._names: dict[bytes, str] = {}  # Of the nodes that an equal one may share.

    def add_function(self, function: FunctionDef, arguments: Sequence[str]) -> _Results:
        signature = function.signature
        tensors = dict(zip((a.name for a in signature.input_arg), arguments, strict=True))
        renamed: dict[str, str] = {}
        effects: dict[str, list[str]] = {}  # What it means to wait for each node.

        def new(tensor: str) -> str:
            node, _, output = tensor.partition(":")
            return tensors.get(tensor) or f"{renamed[node]}:{output}"

        def effects_of(names: Iterable[str]) -> list[str]:
            return sorted({effect for name in names for effect in effects.get(name, ())})

        for node in _in_order(function.node_def):
            inputs = [new(name) for name in node.input if not name.startswith("^")]
            awaited = effects_of(name[1:] for name in node.input if name.startswith("^"))
            if found := self._in_place_of(node, inputs, awaited):
                tensors |= {f"{node.name}:output:{i}": t for i, t in enumerate(found.outputs)}
                effects[node.name] = found.effects
            else:
                name = renamed[node.name] = self._add_node(node, inputs, awaited)
                effects[node.name] = [name] if self._has_effect(node) else awaited
        outputs = [new(function.ret[a.name]) for a in signature.output_arg]
        return _Results(outputs, effects_of(function.control_ret.values()))

    def needed_for(self, results: Iterable[str]) -> list[NodeDef]:
        needed = set(map(_node_of, results))
        for node in reversed(self._nodes):
            if node.name in needed:
                needed.update(map(_node_of, node.input))
        return [node for node in self._nodes if node.name in needed]

    def _in_place_of(self, node: NodeDef, inputs: list[str], awaited: list[str]) -> _Results | None:
        """The results of a node that only passes its inputs on, or that is inlined."""
        if awaited or node.device:
            return None
        if node.op in ("Identity", "IdentityN"):
            return _Results(inputs, [])
        if node.op in CALLS and (called := self._inlined.get(node.attr["f"].func.name)):
            return self.add_function(called, inputs)
        return None

    def _add_node(self, old: NodeDef, inputs: list[str], awaited: list[str]) -> str:
        node = NodeDef(op=old.op, device=old.device, input=inputs + [f"^{n}" for n in awaited])
        if old.HasField("experimental_type"):  # Of lists of tensors, which a GPU must know.
            node.experimental_type.CopyFrom(old.experimental_type)
        for key, value in old.attr.items():
            if key not in _HINTS or old.op in CALLS:  # A signature's shapes are those of its call.
                node.attr[key].CopyFrom(value)
        # Names are copied many times over, so all are short but those that an error will show.
        name = f"n.{len(self._nodes)}"  # No argument's name has a dot.
        if self._has_effect(old):
            name = f"{old.name.partition('.')[0]}.{len(self._nodes)}"
        else:
            equal = self._names.setdefault(node.SerializeToString(deterministic=True), name)
            if equal != name:
                return equal
        node.name = name
        self._nodes.append(node)
        return name


def _in_order(nodes: Iterable[Any]) -> Iterator[NodeDef]:
    named = {node.name: node for node in nodes}
    inputs = {name: list(map(_node_of, node.input)) for name, node in named.items()}
    order = graphlib.TopologicalSorter(inputs).static_order()
    return (named[name] for name in order if name in named)


def _node_of(tensor: str) -> str:
    return tensor.lstrip("^").partition(":")[0]
