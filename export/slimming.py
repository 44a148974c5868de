"""Makes a SavedModel quick to start: shrinks its graph once, and spares it most of Grappler.

Grappler, TensorFlow's optimiser, would work through the whole graph several times at each
signature's first request. What a session's options say of it does not reach a function, so each
call gets options of its own.
"""

import collections
import functools
import graphlib
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

import tensorflow as tf
from tensorflow.core.framework.function_pb2 import FunctionDef
from tensorflow.core.framework.node_def_pb2 import NodeDef
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from keras_transformer.engine import is_one_piece, keep_apart, private_ops, with_optimisers
from keras_transformer.export.rewriting import CALLS, rewrite

_USUAL_OPTIONS = tf.compat.v1.ConfigProto(allow_soft_placement=True).SerializeToString()

# TensorFlow counts these as stateful, but they change nothing.
_READS = {
    "LookupTableFindV2",
    "ReadVariableOp",
    "ResourceGather",
    "SentencepieceTokenizeOp",
    "SentencepieceTokenizeWithOffsetsOp",
}

_Library = Mapping[str, FunctionDef]


def slim(folder: Path, entries: Collection[str]) -> None:
    """`entries` names the functions that do the signatures' work."""
    file = folder / tf.saved_model.SAVED_MODEL_FILENAME_PB
    model = SavedModel.FromString(file.read_bytes())
    (saved,) = model.meta_graphs
    graph, functions = saved.graph_def, saved.graph_def.library.function
    library = {function.signature.name: function for function in functions}
    for name in entries:
        library[name].attr["_noinline"].b = True  # Or `tf.saved_model.load` would optimise it.

    outputs = [output.name for s in saved.signature_def.values() for output in s.outputs.values()]
    answering = {name.partition(":")[0] for name in outputs}
    signatures = _called_by(node for node in graph.node if node.name in answering)
    working = _reachable([*signatures, *entries], library)
    # int8's kernels write only a cache of their own, which puts no order on what calls them.
    products = (node for node in _nodes_of(working) if node.op == private_ops.CHOICE)
    kernels = _reachable(_called_by(products), library)
    _shrink(kernels)
    _shrink({name: function for name, function in working.items() if name not in kernels})
    for name in working.keys() - {*signatures, *entries}:
        _forget_argument_shapes(working[name])

    roots = [*saved.object_graph_def.concrete_functions, *_called_by(graph.node)]
    used = _reachable(roots, library)
    for place in reversed(range(len(functions))):
        if functions[place].signature.name not in used:
            del functions[place]
    _spare_grappler(graph.node, used, entries)
    keep_apart(functions)
    file.write_bytes(model.SerializeToString(deterministic=True))
    (folder / "fingerprint.pb").unlink()  # It is optional, and would be of the old file.


def _shrink(library: _Library) -> None:
    """A function is inlined unless that repeats many nodes, since Python pays to load each."""
    nodes = _nodes_of(library)
    stateful = set(filter(_is_stateful, {node.op for node in nodes}))
    # The order of reads matters only if something writes, as a user's `preprocess` might.
    effects = stateful if stateful - _READS - {"Assert"} else stateful - _READS

    def has_effect(node: NodeDef) -> bool:
        return not effects.isdisjoint([node.op, *_called_by([node])])

    callers = collections.Counter(_called_by(nodes))
    inlined: dict[str, FunctionDef] = {}
    for name, function in library.items():
        rewrite(function, inlined, has_effect)
        if any(map(has_effect, function.node_def)):
            effects.add(name)
        is_small = len(function.node_def) <= len(function.signature.input_arg)
        stays_apart = "_noinline" in function.attr or is_one_piece(name)
        if not stays_apart and (callers[name] == 1 or is_small):
            inlined[name] = function


def _forget_argument_shapes(function: FunctionDef) -> None:
    """Every function takes every weight, and only a caller in Python needs their shapes."""
    function.attr.pop("_input_shapes", None)
    function.arg_attr.clear()
    for argument in (*function.signature.input_arg, *function.signature.output_arg):
        argument.ClearField("handle_data")


def _spare_grappler(
    outermost: Iterable[NodeDef], library: _Library, entries: Collection[str]
) -> None:
    for function in library.values():
        function.attr["_tf_data_function"].b = True  # Grappler leaves these to their caller.
    nodes = [*outermost, *_nodes_of(library)]
    # What cannot be done ahead. One tidies loops once they are lowered. The other fuses products
    # with their biases, as suits the processor. Even a model with no bias has one on its logits.
    has_biases = sum(node.op == "BiasAdd" for node in nodes) > 2
    remaining = ("dependency", "remap") if has_biases else ("dependency",)
    for call in (node for node in nodes if node.op in CALLS):
        name = call.attr["f"].func.name
        options = with_optimisers(_USUAL_OPTIONS, remaining if name in entries else ())
        call.attr["config_proto"].s = options.SerializeToString()
        # Inlined as it is prepared. A call that stays has all beneath it read several times.
        if "_noinline" not in library[name].attr:
            call.attr[private_ops.INLINED].b = True


def _nodes_of(library: _Library) -> list[NodeDef]:
    return [node for function in library.values() for node in function.node_def]


def _reachable(roots: Iterable[str], library: _Library) -> _Library:
    """Those functions and all that they call, each before its callers."""
    calls: dict[str, list[str]] = {}
    waiting = list(roots)
    while waiting:
        if (name := waiting.pop()) not in calls:
            calls[name] = _called_by(library[name].node_def)
            waiting += calls[name]
    return {name: library[name] for name in graphlib.TopologicalSorter(calls).static_order()}


def _called_by(nodes: Iterable[NodeDef]) -> list[str]:
    return [
        function.name
        for node in nodes
        for name in _function_attributes(node.op)
        for function in (node.attr[name].list.func or [node.attr[name].func])
    ]


@functools.cache
def _function_attributes(op: str) -> list[str]:
    return [a.name for a in tf.Graph().op_def_for_type(op).attr if "func" in a.type]


def _is_stateful(op: str) -> bool:
    """In itself, and not for what it calls."""
    return tf.Graph().op_def_for_type(op).is_stateful and not _function_attributes(op)
