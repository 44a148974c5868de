import collections

import pytest
import tensorflow as tf

from keras_transformer.export.checking import session_of
from keras_transformer.export.writing import write_graph
from tests.export.graphs import nodes


def written(folder, function):
    traced = tf.function(function).get_concrete_function(tf.TensorSpec([None], name="x"))
    write_graph(folder, {"serving_default": traced}, {})
    return folder


def counts(folder):
    return collections.Counter(node.op for node in nodes(folder))


def in_a_session(folder, x):
    with session_of(folder) as run:
        return {name: rows.tolist() for name, rows in run("serving_default", x=x).items()}


def in_python(folder, x):
    outputs = tf.saved_model.load(folder).signatures["serving_default"](x=tf.constant(x))
    return {name: rows.numpy().tolist() for name, rows in outputs.items()}


either_way = pytest.mark.parametrize("answer", [in_a_session, in_python])


@either_way
def test_equal_nodes_are_one_and_unread_ones_go(tmp_path, answer):
    weight = tf.Variable([2.0, 3.0])
    inner = tf.function(lambda x: tf.abs(x) * weight)

    def function(x):
        tf.sin(x)
        return {"y": inner(x) + tf.abs(x) * weight, "same": x, "again": x}

    found = counts(written(tmp_path, function))
    assert (found["Abs"], found["Mul"], found["Sin"]) == (1, 1, 0)
    x = [-1.0, 2.0]
    assert answer(tmp_path, x) == {"y": [4, 12], "same": x, "again": x}


@either_way
def test_a_large_function_that_is_called_twice_is_stored_once(tmp_path, answer):
    inner = tf.function(lambda x: tf.floor(tf.abs(x) / 2) + 1)
    written(tmp_path, lambda x: {"y": inner(inner(x))})
    assert counts(tmp_path)["Floor"] == 1
    assert answer(tmp_path, [-9.0]) == {"y": [3]}


@either_way
def test_reads_and_writes_of_a_variable_keep_their_order(tmp_path, answer):
    total = tf.Variable(1.0)

    def function(x):
        _, before = tf.while_loop(lambda i, _: i < 500, lambda i, y: (i + 1, y + total), (0, x))
        total.assign_add(1.0)
        between = x + total
        total.assign_add(1.0)
        return {"before": before, "between": between, "after": x + total}

    written(tmp_path, function)
    assert answer(tmp_path, [0.0]) == {"before": [500], "between": [2], "after": [3]}


@either_way
def test_a_loop_over_lists_of_tensors_and_a_custom_gradient_still_run(tmp_path, answer):
    written(tmp_path, lambda x: {"y": tf.scan(lambda total, y: total + tf.nn.silu(y), x)})
    assert answer(tmp_path, [1.0, 50.0, 0.0, 30.0]) == {"y": [1, 51, 51, 81]}


def test_two_random_draws_stay_two(tmp_path):
    draw = tf.function(lambda x: tf.random.uniform(tf.shape(x)))
    written(
        tmp_path, lambda x: {"a": tf.random.uniform([9]), "b": tf.random.uniform([9]) + draw(x)}
    )
    assert counts(tmp_path)["RandomUniform"] == 3


@either_way
def test_an_assertion_that_nothing_reads_still_fails(tmp_path, answer):
    @tf.function
    def check(x):
        tf.debugging.assert_positive(x, "Not positive")

    def function(x):
        check(x)
        return {"y": x}

    written(tmp_path, function)
    assert answer(tmp_path, [1.0]) == {"y": [1]}
    with pytest.raises(tf.errors.InvalidArgumentError, match="Not positive"):
        answer(tmp_path, [-1.0])


@either_way
def test_grappler_does_not_fold_the_graph_wherever_it_is_loaded(tmp_path, answer):
    """Folding would add the two constants first, and so keep the 1."""
    written(tmp_path, lambda x: {"y": (x + tf.constant(1e20)) + tf.constant(-1e20)})
    assert answer(tmp_path, [1.0, 1.0]) == {"y": [0, 0]}
