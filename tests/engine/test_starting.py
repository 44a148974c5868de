import concurrent.futures

import pytest
import tensorflow as tf

from keras_transformer.engine import quick_start


def folds_constants():
    """Rounding shows it: folding adds the two constants first, and so keeps the 1."""

    @tf.function(autograph=False)
    def add(x):
        return (x + tf.constant(1e20)) + tf.constant(-1e20)

    return add(tf.constant([1.0, 1.0])).numpy().tolist() == [1, 1]


def test_optimisers_are_left_out_only_for_this_threads_calls_meanwhile():
    with quick_start(), concurrent.futures.ThreadPoolExecutor() as others:
        assert not folds_constants()
        assert others.submit(folds_constants).result()
    assert folds_constants()


def test_an_error_leaves_the_users_graphs_as_they_were():
    with pytest.raises(ZeroDivisionError), quick_start():
        raise ZeroDivisionError
    assert folds_constants()
