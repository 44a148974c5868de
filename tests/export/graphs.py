"""What an export's graph holds, and the ops that TensorFlow Serving can run."""

import json
import re
from pathlib import Path

import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

SERVING_OPS = set(
    re.sub("#.*", "", Path(__file__).with_name("serving_ops.txt").read_text()).split()
)
FACTS = Path(__file__).with_name("serving_ops.json")  # Written by record_serving_ops.py.


def meta_graph(version):
    (graph,) = SavedModel.FromString((version / "saved_model.pb").read_bytes()).meta_graphs
    return graph


def nodes(version):
    return nodes_of(meta_graph(version).graph_def)


def nodes_of(graph):
    return [*graph.node, *(node for f in graph.library.function for node in f.node_def)]


def values_of(attribute):
    """An attribute's value, or the values in its list, as a list of strings."""
    holder = attribute.list if attribute.HasField("list") else attribute
    return [
        tf.as_dtype(value).name if field.name == "type" else _one_line(value)
        for field, content in holder.ListFields()
        for value in (content if holder is not attribute else [content])
    ]


def _one_line(value):
    return value.decode() if isinstance(value, bytes) else " ".join(str(value).split())


def unknown_to_the_server(graph, facts=None):
    """What in a `MetaGraphDef` the server's release would refuse, or would read differently."""
    facts = facts or json.loads(FACTS.read_text())
    ours = tf.Graph().op_def_for_type
    found = set()
    if graph.graph_def.versions.min_consumer > facts["graph_version"]:
        found.add("the graph's version")
    for node in nodes_of(graph.graph_def):
        if node.op in facts["ops"]:
            found.update(_differences(node, ours(node.op), facts["ops"][node.op]))
        else:
            found.add(node.op)
    return found


def _differences(node, ours, theirs):
    if len(ours.input_arg) != theirs["inputs"]:
        yield f"{node.op}'s inputs"
    known = theirs["attributes"]
    for name, value in node.attr.items():
        if name not in known:
            if not name.startswith("_"):  # Those are hints, which any op may carry.
                yield f"{node.op}.{name}"
        elif (allowed := known[name].get("allowed")) and set(values_of(value)) - set(allowed):
            yield f"{node.op}.{name}={','.join(values_of(value))}"
    # Saving strips attributes that have their default value, and the server puts in its own.
    defaults = {a.name: values_of(a.default_value) for a in ours.attr}
    for name in known.keys() - node.attr.keys():
        if "default" not in known[name] or known[name]["default"] != defaults.get(name):
            yield f"{node.op}.{name}'s default"
