"""An export may be written by a newer TensorFlow than that of the server which loads it."""

import json
from pathlib import Path

import tensorflow as tf

from tests.export.graphs import FACTS, SERVING_OPS, meta_graph, nodes_of, unknown_to_the_server


def test_the_facts_are_of_the_listed_ops_and_of_the_server_that_we_name():
    facts = json.loads(FACTS.read_text())
    assert set(facts["ops"]) == SERVING_OPS, "Run record_serving_ops.py."
    compose = Path(__file__).parents[2] / "export/compose.yaml"
    assert f"tensorflow/serving:{facts['release']}\n" in compose.read_text()


def test_the_server_knows_every_op_and_attribute(exported):
    assert unknown_to_the_server(meta_graph(exported)) == set()


def test_whatever_a_newer_release_might_write_is_noticed(exported):
    graph = meta_graph(exported)
    node = {node.op: node for node in nodes_of(graph.graph_def)}
    facts = json.loads(FACTS.read_text())
    node["Softmax"].op = "SoftmaxV9"
    node["Cumsum"].attr["novel"].b = True
    node["Mul"].attr["T"].type = tf.string.as_datatype_enum
    node["UnicodeTranscode"].attr["errors"].s = b"escape"
    facts["ops"]["Sum"]["attributes"]["keep_dims"]["default"] = ["True"]
    facts["ops"]["Reshape"]["inputs"] = 1
    graph.graph_def.versions.min_consumer = 10**6
    assert unknown_to_the_server(graph, facts) == {
        "SoftmaxV9",
        "Cumsum.novel",
        "Mul.T=string",
        "UnicodeTranscode.errors=escape",
        "Sum.keep_dims's default",
        "Reshape's inputs",
        "the graph's version",
    }
