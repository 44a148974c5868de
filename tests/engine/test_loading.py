import tempfile

import numpy as np
import pytest
import tensorflow as tf

from keras_transformer.engine import loading, private_ops
from keras_transformer.engine.int8 import Int8Matrices
from keras_transformer.engine.tracing import in_one_piece
from keras_transformer.export.user_functions import resources_of


@pytest.fixture(autouse=True)
def _without_a_session(monkeypatch):
    monkeypatch.setattr(loading, "_LEAST_FOR_THREADS", 0)


@pytest.mark.skipif(not private_ops.are_present(), reason="needs oneDNN on x86")
@pytest.mark.parametrize(
    ("large_from", "is_on", "ops"),
    [
        (0, False, {"_MklMatMul", "_MklBatchMatMulV2"}),
        (0, True, {"MatMul", "BatchMatMulV2"}),
        (10**6, False, {"MatMul", "BatchMatMulV2"}),
    ],
)
def test_a_large_model_multiplies_in_onednn(large_from, is_on, ops, tmp_path, monkeypatch):
    assert private_ops.is_on_by_itself() in (False, True)  # It rests on a private function.
    monkeypatch.setattr(loading, "_LEAST_FOR_ONEDNN", large_from)
    monkeypatch.setattr(private_ops, "is_on_by_itself", lambda: is_on)
    saved, x = tf.Module(), tf.random.normal((3, 4))
    saved.weights = tf.Variable(tf.random.normal((4, 4)))
    saved.run = tf.function(
        lambda x: tf.matmul((x @ saved.weights)[None], x[None], transpose_b=True),
        input_signature=[tf.TensorSpec([None, 4])],
        autograph=False,
    )
    tf.saved_model.save(saved, tmp_path)

    loaded = loading.load_for_this_machine(tmp_path)

    np.testing.assert_allclose(loaded.run(x), saved.run(x), atol=1e-5)
    library = loaded.run.get_concrete_function().graph.as_graph_def().library
    assert {n.op for f in library.function for n in f.node_def if "MatMul" in n.op} == ops


def test_an_asset_can_be_read_after_loading(tmp_path):
    (tmp_path / "words.txt").write_text("king")
    saved = tf.Module()
    saved.words = tf.saved_model.Asset(tmp_path / "words.txt")
    saved.read = tf.function(lambda: tf.io.read_file(saved.words), [], autograph=False)
    tf.saved_model.save(saved, tmp_path / "1")
    (tmp_path / "words.txt").unlink()
    assert loading.load_for_this_machine(tmp_path / "1").read() == b"king"


def test_it_loads_where_nothing_can_be_written(tmp_path, monkeypatch):
    def no_folder():
        raise FileNotFoundError("No usable temporary directory found")

    saved = tf.Module()
    saved.weights = tf.Variable(3.0)
    tf.saved_model.save(saved, tmp_path)
    monkeypatch.setattr(tempfile, "gettempdir", no_folder)
    assert loading.load_for_this_machine(tmp_path).weights == 3


@pytest.mark.skipif(not private_ops.are_present(), reason="needs oneDNN on x86")
def test_a_step_runs_on_one_thread_and_each_matrix_keeps_its_own_weights(tmp_path):
    matrices, saved = Int8Matrices(), tf.Module()
    first, second = (matrices.matrix(w, None) for w in tf.random.normal((2, 16, 16)).numpy())

    def run(rows):
        matrices.unpack()
        return in_one_piece(lambda: (first.multiply(rows), second.multiply(rows)))

    saved.run = tf.function(run, autograph=False).get_concrete_function(tf.TensorSpec([None, 16]))
    saved.resources = resources_of(saved.run)
    tf.saved_model.save(saved, tmp_path)

    loaded, rows = loading.load_for_this_machine(tmp_path), tf.random.normal((4, 16))

    np.testing.assert_allclose(loaded.run(rows), saved.run(rows), atol=1e-5)
    graph = loaded.run.graph.as_graph_def()
    nodes = [*graph.node, *(node for f in graph.library.function for node in f.node_def)]
    executors = [node.attr["executor_type"].s for node in nodes if "executor_type" in node.attr]
    assert executors.count(b"SINGLE_THREADED_EXECUTOR") == 1
    assert private_ops.CHOICE not in {node.op for node in nodes}


@pytest.mark.skipif(not private_ops.are_present(), reason="needs oneDNN on x86")
def test_an_int8_step_needs_no_second_thread(tmp_path):
    matrices, saved = Int8Matrices(), tf.Module()
    matrix = matrices.matrix(tf.random.normal((16, 16)).numpy(), None)

    def run(rows):
        matrices.unpack()
        return {"product": in_one_piece(lambda: matrix.multiply(rows))}

    spec, rows = tf.TensorSpec([None, 16], name="rows"), tf.random.normal((4, 16))
    saved.run = tf.function(run, autograph=False).get_concrete_function(spec)
    saved.resources = resources_of(saved.run)
    tf.saved_model.save(saved, tmp_path)
    found = loading.load_for_this_machine(tmp_path, calls=1).run(rows=rows)
    np.testing.assert_allclose(found["product"], saved.run(rows)["product"], atol=1e-5)


def test_a_step_with_a_branch_still_runs(tmp_path):
    def run(x):
        return in_one_piece(lambda: tf.cond(tf.reduce_sum(x) > 0, lambda: 2 * x, lambda: -x))

    saved = tf.Module()
    saved.run = tf.function(run, autograph=False).get_concrete_function(tf.TensorSpec([None]))
    tf.saved_model.save(saved, tmp_path)
    loaded = loading.load_for_this_machine(tmp_path)
    assert [loaded.run(tf.constant([x])).numpy().tolist() for x in (3.0, -3.0)] == [[6], [3]]
