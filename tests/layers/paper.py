"""The paper's equations in float64 NumPy, one sentence and one head at a time.

It takes only weights from the library, and none of its arithmetic.
"""

import math

import numpy as np


def sinusoids(length, d_model):
    table = np.zeros((length, d_model))
    for column in range(d_model):
        angle = np.arange(length) / 10000 ** (2 * (column // 2) / d_model)
        table[:, column] = np.cos(angle) if column % 2 else np.sin(angle)
    return table


def softmax(x):
    exponentials = np.exp(x - x.max(axis=-1, keepdims=True))
    return exponentials / exponentials.sum(axis=-1, keepdims=True)


def layer_norm(x, norm):
    centred = x - x.mean(axis=-1, keepdims=True)
    return centred / np.sqrt(x.var(axis=-1, keepdims=True) + 1e-5) * of(norm.gamma) + of(norm.beta)


def of(variable):
    return np.asarray(variable.numpy(), "float64")


def multi_head(x, memory, layer, causal):
    def project(y, projection, head):
        return y @ of(projection.kernel)[:, head] + of(projection.bias)[head]

    heads = []
    for head in range(layer.num_heads):
        q = project(x, layer.query_projection, head)
        k = project(memory, layer.key_projection, head)
        v = project(memory, layer.value_projection, head)
        scores = q @ k.T / math.sqrt(k.shape[-1])
        if causal:
            scores[np.triu_indices_from(scores, 1)] = -np.inf
        heads.append(softmax(scores) @ v)
    output = layer.output_projection
    return np.hstack(heads) @ np.vstack(of(output.kernel)) + of(output.bias)


def ffn(x, layer, swiglu):
    hidden = x @ of(layer.inner.kernel) + of(layer.inner.bias)
    if swiglu:
        hidden *= (x @ of(layer.linear.kernel) + of(layer.linear.bias)) / (1 + np.exp(-hidden))
    else:
        hidden = np.maximum(0, hidden)
    return hidden @ of(layer.outer.kernel) + of(layer.outer.bias)


def logits(model, source, target, *, varied=False):
    """For one pair with no padding.

    `varied` is pre-norm, SwiGLU, a causal encoder, unscaled embeddings, learned positions, and an
    output matrix of its own with a bias.
    """

    def embed(ids, layer):
        rows = of(layer.embeddings)[ids]
        if varied:
            return rows + of(layer.position_encoding.table)[: len(ids)]
        return rows * math.sqrt(rows.shape[-1]) + sinusoids(*rows.shape)

    def sublayer(x, residual, function):
        if varied:
            return x + function(layer_norm(x, residual.norm))
        return layer_norm(x + function(x), residual.norm)

    def block(x, b, memory, causal):
        x = sublayer(
            x, b.self_attention_residual, lambda y: multi_head(y, y, b.self_attention, causal)
        )
        if memory is not None:
            attention, residual = b.memory_attention, b.memory_attention_residual
            x = sublayer(x, residual, lambda y: multi_head(y, memory, attention, False))
        return sublayer(x, b.feed_forward_residual, lambda y: ffn(y, b.feed_forward, varied))

    def stack(x, layers, memory, causal):
        for each in layers.blocks:
            x = block(x, each, memory, causal)
        return layer_norm(x, layers.final_norm) if varied else x

    memory = stack(embed(source, model.source_embedding), model.encoder, None, causal=varied)
    x = stack(embed(target, model.target_embedding), model.decoder, memory, causal=True)
    if varied:
        return x @ of(model.logits.kernel).T + of(model.logits.bias)
    return x @ of(model.source_embedding.embeddings).T
