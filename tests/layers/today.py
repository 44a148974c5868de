"""The options that came after the paper, in float64 NumPy, from their own papers' definitions.

Like `paper`, it takes only weights from the library.
"""

import math
from fractions import Fraction

import numpy as np

from tests.layers.paper import layer_norm, of, sinusoids, softmax


def bucket(offset, buckets, max_distance, causal):
    """T5's bucket of key position minus query position, in exact arithmetic."""
    count, first = (buckets, 0) if causal else (buckets // 2, buckets // 2 * (offset > 0))
    distance, exact = max(-offset, 0) if causal else abs(offset), count // 2
    if distance < exact:
        return first + distance
    reach = Fraction(distance, exact) ** (count - exact)
    passed = [n for n in range(count - exact) if Fraction(max_distance, exact) ** n <= reach]
    return first + exact + passed[-1]


def rotated(x, base, layout):
    """Each pair of dimensions as a complex number, times e^(i · position · θ)."""
    length, width = x.shape
    pairs = x.reshape(length, -1, 2) if layout == "interleaved" else np.stack(np.hsplit(x, 2), -1)
    angles = np.outer(np.arange(length), base ** (-2 * np.arange(width // 2) / width))
    turned = (pairs @ [1, 1j]) * np.exp(1j * angles)
    return np.hstack([turned.real, turned.imag])  # Dot products do not mind the order.


def gelu_tanh(x):
    return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


class Reference:
    """Computes what layers made with these options should, for one row with no padding."""

    def __init__(self, options):
        self.get = options.get
        self.scheme = options.get("position_scheme")

    def norm(self, x, layer):
        if self.get("norm") != "rms":
            return layer_norm(x, layer)
        return x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-5) * of(layer.gamma)

    def linear(self, x, layer, axes=1):
        bias = of(layer.bias) if self.get("use_bias", True) else 0
        return np.tensordot(x, of(layer.kernel), axes) + bias

    def relative_bias(self, table, length, causal):
        sizes = self.get("relative_buckets", 32), self.get("relative_max_distance", 128)
        places = range(length)
        buckets = [[bucket(key - query, *sizes, causal) for key in places] for query in places]
        return of(table)[buckets].transpose(2, 0, 1)

    def attention(self, x, memory, layer, causal=False, bias=None):
        queries = self.linear(x, layer.query_projection)
        keys = self.linear(x if memory is None else memory, layer.key_projection)
        values = self.linear(x if memory is None else memory, layer.value_projection)
        count, heads = self.get("num_heads"), []
        for head in range(count):
            group = head * self.get("num_kv_heads", count) // count
            q, k = queries[:, head], keys[:, group]
            if self.scheme == "rotary" and memory is None:
                how = self.get("rotary_base", 10000.0), self.get("rotary_layout", "interleaved")
                q, k = rotated(q, *how), rotated(k, *how)
            scores = q @ k.T * self.get("attention_scale", 1 / math.sqrt(q.shape[1]))
            if bias is not None:
                scores += bias[head]
            if causal:
                scores[np.triu_indices_from(scores, 1)] = -np.inf
            heads.append(softmax(scores) @ values[:, group])
        return self.linear(np.stack(heads, 1), layer.output_projection, axes=2)

    def ffn(self, x, layer):
        hidden = self.linear(x, layer.inner)
        hidden = gelu_tanh(hidden) if self.get("activation") == "gelu_tanh" else hidden.clip(0)
        if self.get("gated"):
            hidden *= self.linear(x, layer.linear)
        return self.linear(hidden, layer.outer)

    def sublayer(self, x, residual, function, *arguments):
        if self.get("norm_first"):
            return x + function(self.norm(x, residual.norm), *arguments)
        return self.norm(x + function(x, *arguments), residual.norm)

    def block(self, x, block, memory, causal, bias):
        attention, residual = block.self_attention, block.self_attention_residual
        x = self.sublayer(x, residual, self.attention, None, attention, causal, bias)
        if memory is not None:
            attention, residual = block.memory_attention, block.memory_attention_residual
            x = self.sublayer(x, residual, self.attention, memory, attention)
        return self.sublayer(x, block.feed_forward_residual, self.ffn, block.feed_forward)

    def stack(self, x, stack, memory=None, *, causal, bias=None):
        if self.scheme == "relative":
            relative = self.relative_bias(stack.relative_bias.table, len(x), causal)
            bias = relative if bias is None else relative + bias
        for block in stack.blocks:
            x = self.block(x, block, memory, causal, bias)
        return self.norm(x, stack.final_norm) if self.get("norm_first") else x

    def logits(self, model, source, target):
        table = of(model.source_embedding.embeddings)

        def embed(ids):
            rows = table[ids] * math.sqrt(table.shape[1])
            return rows if self.scheme else rows + sinusoids(*rows.shape)

        memory = self.stack(embed(source), model.encoder, causal=False)
        return self.stack(embed(target), model.decoder, memory, causal=True) @ table.T
