"""Each integer kernel is right, and a graph chooses among them where it is loaded."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.engine import kernels, private_ops
from keras_transformer.engine.int8 import Int8Matrices
from keras_transformer.engine.kernels import Kernel
from keras_transformer.export.user_functions import resources_of

needs_integers = pytest.mark.skipif(not private_ops.are_present(), reason="needs oneDNN on x86")

LOAD_AND_MULTIPLY = """
import sys, numpy as np, tensorflow as tf
saved = tf.saved_model.load(sys.argv[1])
print("the product", flush=True)
np.save(sys.argv[1] + "/product.npy", saved.multiply(np.load(sys.argv[1] + "/rows.npy")))
"""


def weights_and_rows():
    """The first of each give the largest sums that there can be."""
    chance = np.random.default_rng(0)
    weights, rows = chance.normal(size=(96, 70)), chance.normal(size=(20, 96))
    weights[:, 0], rows[0], rows[1], rows[2] = 3, 5, 0, 1e4 * rows[2]
    return weights.astype("float32"), rows.astype("float32")


def assert_near(product, expected):
    assert (np.abs(product - expected).max(1) <= 0.03 * np.abs(expected).max(1)).all()


def flags_of_this_processor():
    info = Path("/proc/cpuinfo")
    return set(info.read_text().split()) if info.exists() else set()


@needs_integers
@pytest.mark.parametrize("kernel", Kernel)
def test_each_kernel_is_near_the_true_product_of_each_matrix(kernel, monkeypatch):
    flags = flags_of_this_processor()
    if kernel == Kernel.MATRIX_PRODUCT and "avx512bw" in flags and "avx512_vnni" not in flags:
        pytest.skip("Its sums overflow here, where it is never chosen.")
    monkeypatch.setattr(kernels, "best_kernel", lambda: tf.constant(kernel, tf.int32))
    weights, rows = weights_and_rows()
    matrices = Int8Matrices()
    first, second = matrices.matrix(weights, weights[5]), matrices.matrix(weights[::-1], None)

    @tf.function(input_signature=[tf.TensorSpec([None, 96])], autograph=False)
    def run(rows):
        matrices.unpack()
        return first.multiply(rows), second.multiply(rows), first.columns(tf.constant([69, 0, 7]))

    biased, of_the_second, columns = run(rows)
    assert_near(biased, rows @ weights + weights[5])
    assert_near(of_the_second, rows @ weights[::-1])
    np.testing.assert_allclose(columns, weights[:, [69, 0, 7]].T, atol=0.02)
    np.testing.assert_allclose(run(rows[3:7])[1], of_the_second[3:7], atol=1e-4)


def test_weights_are_rounded_as_by_a_layer():
    layer = kt.layers.PositionalEmbedding(70, 96)
    layer.build((None, None))
    table, matrices = layer.embeddings.numpy(), Int8Matrices()
    layer.quantize("int8")
    for floats in (table, layer.embeddings.numpy()):
        rounded = matrices.matrix(floats.T, None).columns(tf.range(70))
        np.testing.assert_allclose(rounded, layer.embeddings, rtol=1e-4)


def test_without_onednn_the_weights_are_int8_and_the_products_floats(monkeypatch):
    monkeypatch.setattr(private_ops, "are_present", lambda: False)
    monkeypatch.setattr(kernels, "best_kernel", kernels.best_kernel.python_function)
    monkeypatch.setattr(kernels, "_functions", kernels._functions.__wrapped__)
    (weights, rows), matrices = weights_and_rows(), Int8Matrices()
    matrix = matrices.matrix(weights, None)
    run = tf.function(lambda: (matrices.unpack(), matrix.multiply(tf.constant(rows)))[1])

    assert_near(run(), rows @ weights)
    library = run.get_concrete_function().graph.as_graph_def().library
    assert not {node.op for f in library.function for node in f.node_def} & set(private_ops.OPS)


@pytest.mark.slow
@needs_integers
@pytest.mark.parametrize("processor", ["SSE41", "AVX2", "AVX512_CORE", "ALL"])
def test_a_saved_graph_takes_a_right_and_fast_kernel_where_it_is_loaded(processor, tmp_path):
    flags = flags_of_this_processor()
    has_vnni = bool(flags & {"avx512_vnni", "avx_vnni"})
    needs = {"AVX2": "avx2" in flags, "AVX512_CORE": "avx512bw" in flags, "ALL": has_vnni}
    if not needs.get(processor, True):
        pytest.skip("This processor lacks those instructions.")
    (weights, rows), matrices, saved = weights_and_rows(), Int8Matrices(), tf.Module()
    matrix = matrices.matrix(weights, None)
    saved.multiply = tf.function(
        lambda x: (matrices.unpack(), matrix.multiply(x))[1], autograph=False
    ).get_concrete_function(tf.TensorSpec([None, 96]))
    saved.resources = resources_of(saved.multiply)
    tf.saved_model.save(saved, tmp_path)
    np.save(tmp_path / "rows.npy", rows)

    there = {"ONEDNN_MAX_CPU_ISA": processor, "ONEDNN_VERBOSE": "1", "TF_ENABLE_ONEDNN_OPTS": "0"}
    command = [sys.executable, "-c", LOAD_AND_MULTIPLY, tmp_path]
    result = subprocess.run(command, env=os.environ | there, capture_output=True, text=True)

    assert result.returncode == 0, result.stderr
    assert_near(np.load(tmp_path / "product.npy"), rows @ weights)
    log = result.stdout.partition("the product")[2]
    used = re.findall(r"exec,cpu,(convolution|inner_product),(jit|brg|[^,]+)", log)
    expected = {"SSE41": [], "ALL": ["inner_product"]}.get(processor, ["convolution"])
    assert [op for op, _ in used] == expected
    assert {code for _, code in used} <= {"jit", "brg"}
