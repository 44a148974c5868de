import numpy as np
import pytest
import tensorflow as tf

from keras_transformer.engine import loading, private_ops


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
    monkeypatch.setattr(loading, "_LARGE_MODEL", large_from)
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
