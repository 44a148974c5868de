"""What an export's graph holds, and the ops that TensorFlow Serving can run."""

import re
from pathlib import Path

from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

SERVING_OPS = set(
    re.sub("#.*", "", Path(__file__).with_name("serving_ops.txt").read_text()).split()
)


def meta_graph(version):
    (graph,) = SavedModel.FromString((version / "saved_model.pb").read_bytes()).meta_graphs
    return graph


def nodes(version):
    graph = meta_graph(version).graph_def
    return [*graph.node, *(node for f in graph.library.function for node in f.node_def)]
