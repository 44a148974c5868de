"""What the layer and model tests share. It works on TensorFlow, JAX and PyTorch."""

import keras
import numpy as np
import pytest
from keras import ops

ON_TENSORFLOW = keras.backend.backend() == "tensorflow"
needs_tensorflow = pytest.mark.skipif(not ON_TENSORFLOW, reason="needs the TensorFlow backend")


def floats(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype("float32")


def array(tensor):
    return np.asarray(ops.convert_to_numpy(tensor)).astype("float64")


def assert_close(actual, expected, tolerance=1e-5):
    actual, expected = array(actual), array(expected)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, atol=tolerance, rtol=tolerance, equal_nan=False)


def assert_differs(actual, other):
    assert np.abs(array(actual) - array(other)).max() > 1e-3


def randomised(layer):
    """Moves every weight, since biases of 0 and scales of 1 would hide a mix-up."""
    weights = layer.get_weights()
    layer.set_weights([w + 0.1 * floats(*w.shape, seed=i) for i, w in enumerate(weights)])
    return layer


def lengths_mask(lengths, width):
    return np.arange(width) < np.array(lengths)[:, None]


@keras.saving.register_keras_serializable(package="tests")
class WithMask(keras.layers.Layer):
    """Gives a sequence a Keras mask, and leaves the masked values as they are."""

    def call(self, inputs):
        return inputs[0] * 1

    def compute_mask(self, inputs, previous_mask):
        return inputs[1]


def masked(x, mask):
    return WithMask()([ops.convert_to_tensor(x), ops.convert_to_tensor(mask)])


class MaskOf(keras.layers.Layer):
    """The Keras mask that the next layer would be handed, as 0 and 1."""

    def call(self, inputs, mask=None):
        assert mask is not None, "the mask was lost"
        return ops.cast(mask, "int32")

    def compute_mask(self, inputs, previous_mask):
        return None


def gradients(function, inputs, variables):
    """Those of a fixed random projection of `function(*inputs)`: for the inputs, then variables."""

    def loss(*tensors):
        output = ops.cast(function(*tensors), "float32")
        return ops.sum(ops.multiply(output, floats(*output.shape, seed=99))) / output.shape[-1]

    inputs = [ops.convert_to_tensor(x) for x in inputs]
    if ON_TENSORFLOW:
        import tensorflow as tf

        with tf.GradientTape() as tape:
            tape.watch(inputs)
            value = loss(*inputs)
        return [tf.convert_to_tensor(g) for g in tape.gradient(value, [*inputs, *variables])]

    if keras.backend.backend() == "torch":
        import torch

        inputs = [x.requires_grad_() for x in inputs]
        return list(torch.autograd.grad(loss(*inputs), [*inputs, *(v.value for v in variables)]))

    import jax

    def stateless_loss(inputs, values):
        with keras.StatelessScope(list(zip(variables, values, strict=True))):
            return loss(*inputs)

    of_inputs, of_variables = jax.jit(jax.grad(stateless_loss, (0, 1)))(
        inputs, [v.value for v in variables]
    )
    return [*of_inputs, *of_variables]
