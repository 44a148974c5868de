"""Takes out of a SavedModel the nodes that only lengthen its start.

Tracing leaves a constant for each index and axis, and results that nothing reads. A server would
remove them too, but at each signature's first call, and only after it has loaded them all.
"""

from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel


def slim(folder: Path) -> None:
    file = folder / tf.saved_model.SAVED_MODEL_FILENAME_PB
    model = SavedModel.FromString(file.read_bytes())
    graph = model.meta_graphs[0]
    # What a custom gradient reads, as SiLU's does. `tf.saved_model.load` looks these up by name.
    captured = [saved.captured_tensor for saved in graph.object_graph_def.nodes]
    for function in graph.graph_def.library.function:
        wanted = [c.name for c in captured if c.concrete_function == function.signature.name]
        _share_constants(function)
        _drop_unread_nodes(function, wanted)
    file.write_bytes(model.SerializeToString(deterministic=True))
    (folder / "fingerprint.pb").unlink()  # It is optional, and would be of the old file.


def _share_constants(function: Any) -> None:
    first: dict[bytes, str] = {}
    shared = {
        node.name: first.setdefault(node.attr["value"].SerializeToString(), node.name)
        for node in function.node_def
        if node.op == "Const" and not node.input and not node.device
    }
    for node in function.node_def:
        for place, (name, colon, output) in enumerate([i.partition(":") for i in node.input]):
            node.input[place] = shared.get(name, name) + colon + output


def _drop_unread_nodes(function: Any, wanted: list[str]) -> None:
    """All that has an effect is among the function's control outputs, or leads to one."""
    nodes = {node.name: node for node in function.node_def}
    waiting, read = [*wanted, *function.ret.values(), *function.control_ret.values()], set()
    while waiting:
        name = waiting.pop().lstrip("^").partition(":")[0]
        if name in nodes and name not in read:
            read.add(name)
            waiting += nodes[name].input
    for place in reversed(range(len(function.node_def))):
        if function.node_def[place].name not in read:
            del function.node_def[place]
