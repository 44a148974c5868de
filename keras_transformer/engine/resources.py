"""Keeps a SavedModel's tokenizers apart when Python loads it.

`tf.saved_model.load` names a resource that has no name after the node that makes it. That node is
called the same for every SentencePiece model, so all would be whichever one is made first.
"""

import collections
from collections.abc import Iterable

import tensorflow as tf
from tensorflow.core.framework.function_pb2 import FunctionDef
from tensorflow.core.framework.node_def_pb2 import NodeDef

_NAME = "shared_name"


def keep_apart(functions: Iterable[FunctionDef]) -> bool:
    """Names the resources that would be taken for each other, and says if there were any."""
    namesakes: dict[str, dict[str, NodeDef]] = collections.defaultdict(dict)
    for function in filter(_makes_a_resource, functions):
        for node in filter(_lacks_a_name, function.node_def):
            namesakes[node.name][function.signature.name] = node
    confused = [nodes for nodes in namesakes.values() if len(nodes) > 1]
    for nodes in confused:
        for maker, node in nodes.items():
            node.attr[_NAME].s = f"{node.name}/{maker}".encode()
    return bool(confused)


def _makes_a_resource(function: FunctionDef) -> bool:
    return [output.type for output in function.signature.output_arg] == [tf.resource]


def _lacks_a_name(node: NodeDef) -> bool:
    takes_one = any(a.name == _NAME for a in tf.Graph().op_def_for_type(node.op).attr)
    return takes_one and not (_NAME in node.attr and node.attr[_NAME].s)
