"""An export may be written by a newer TensorFlow than that of the server which loads it."""

import json
from pathlib import Path

import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.export import export_saved_model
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


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["rotary", "relative"])
def test_the_server_knows_the_ops_of_the_layers_options(scheme, tmp_path):
    sizes = {"num_layers": 1, "d_model": 16, "num_heads": 4, "d_ff": 16, "num_kv_heads": 2}
    model = kt.Transformer(
        20, **sizes, norm="rms", gated=True, activation="silu", position_scheme=scheme
    )
    version = export_saved_model(model, tmp_path, start_id=2, end_id=3)
    assert unknown_to_the_server(meta_graph(version)) == set()
