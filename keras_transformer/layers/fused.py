"""The backend's own attention, which never holds all the scores at once."""

import keras
from keras import ops

from keras_transformer.common.tensors import Tensor

# On a CPU, only PyTorch has such a kernel. For the others Keras spells out the same products as
# we do, no faster and no smaller.
IS_FUSED = keras.backend.backend() == "torch"


def fused_attention(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, bias: Tensor
) -> Tensor:
    """softmax(QKᵀ + bias) V, of scaled queries. All are (batch, heads or groups, length, width)."""
    if bias is not None and mask is not None:  # Keras takes only one of the two.
        dtype = keras.backend.standardize_dtype(queries.dtype)
        lowest = -4e4 if dtype == "float16" else -1e30
        bias, mask = ops.where(mask, ops.cast(bias, dtype), lowest), None
    by_position = (ops.transpose(x, (0, 2, 1, 3)) for x in (queries, keys, values))
    heads = ops.dot_product_attention(*by_position, bias=bias, mask=mask, scale=1.0)
    return ops.transpose(heads, (0, 2, 1, 3))
