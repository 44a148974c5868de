import concurrent.futures

import pytest
import tensorflow as tf

from keras_transformer.decoding import seldom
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


def test_a_rare_branch_gets_no_kernels_until_it_is_taken():
    def unmakeable():
        return tf.strings.regex_replace("text", "(", "")

    choose = tf.function(lambda is_rare: seldom(is_rare, unmakeable, lambda: tf.constant("usual")))
    with quick_start():
        assert choose(tf.constant(False)) == "usual"
        with pytest.raises(tf.errors.InvalidArgumentError, match="Invalid pattern"):
            choose(tf.constant(True))
