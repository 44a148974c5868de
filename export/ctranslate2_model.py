"""The same weights as a CTranslate2 model, with the tokenizer beside them."""

import logging
import os
from pathlib import Path
from typing import Any, Literal

import keras
import numpy as np

from keras_transformer.common.activations import gelu_tanh
from keras_transformer.common.errors import InputError
from keras_transformer.common.files import new_folder
from keras_transformer.layers import FeedForward, MultiHeadAttention, PositionalEmbedding
from keras_transformer.model import Transformer, plain_copy
from keras_transformer.text.vocabulary import Vocabulary
from keras_transformer.translator import Translator, storage

__all__ = ["export_ctranslate2"]

logger = logging.getLogger(__name__)

_ACTIVATIONS = {
    keras.activations.relu: "RELU",
    keras.activations.gelu: "GELU",
    gelu_tanh: "GELUTanh",
    keras.activations.silu: "SWISH",
    keras.activations.tanh: "Tanh",
    keras.activations.sigmoid: "Sigmoid",
}
_Linear = list[np.ndarray]  # A kernel, and its bias if it has one.
_LEAST_POSITIONS = 1024  # CTranslate2's default `max_input_length`.


def export_ctranslate2(
    translator: Translator, out: str | os.PathLike[str], *, quantize: Literal["int8"] | None = None
) -> Path:
    """Writes a folder that `ctranslate2.Translator` opens, whole or not at all.

    Args:
        translator: One that has a Keras model. Its search settings are not carried over.
        out: A folder that is empty or does not exist yet. It is returned.
        quantize: "int8" stores the matrices in 8 bits. By default they stay in float32.

    Raises:
        InputError: `out` is taken, or CTranslate2 is missing or cannot express the model.
    """
    if quantize not in (None, "int8"):
        raise InputError(f"The only quantisation is 'int8'. Received {quantize!r}.")
    _check_architecture(translator.model)
    with new_folder(Path(out)) as folder:
        spec = _specification(translator)
        spec.validate()
        spec.optimize(quantization=quantize)
        translator.tokenizer.save(folder / storage.TOKENIZER)
        spec.save(str(folder))
    if prefix := translator.settings.source_prefix:
        logger.warning(f"CTranslate2 adds no prefix: put {prefix!r} before each sentence.")
    if translator.settings.placeholders:
        logger.warning("CTranslate2 protects no placeholders, and takes no glossary or markup.")
    return Path(out)


def _check_architecture(model: Transformer) -> None:
    block = model.encoder.blocks[0]
    key_dim, value_dim = block.self_attention.key_dim, block.self_attention.value_dim
    faults = []
    if block.causal:
        faults.append("causal_encoder=True")
    if key_dim != value_dim:
        faults.append(f"value_dim={value_dim} beside key_dim={key_dim}")
    if block.activation not in _ACTIVATIONS:
        name = getattr(block.activation, "__name__", block.activation)
        known = ", ".join(activation.__name__ for activation in _ACTIVATIONS)
        faults.append(f"activation={name!r} (it has {known})")
    if faults:
        raise InputError(
            f"CTranslate2 cannot express {' or '.join(faults)}. Export a SavedModel instead."
        )


def _specification(translator: Translator) -> Any:
    try:
        from ctranslate2 import specs
    except ImportError as error:
        raise InputError(
            "This export needs CTranslate2: pip install 'keras-transformer-nmt[ctranslate2]'"
        ) from error

    model = plain_copy(translator.model)
    tokenizer, settings = translator.tokenizer, translator.settings
    block = model.encoder.blocks[0]
    options = {
        "num_heads": block.num_heads,
        "head_dim": block.self_attention.key_dim,
        "pre_norm": block.norm_first,
        "activation": specs.Activation[_ACTIVATIONS[block.activation]],
        "ffn_glu": block.gated,
        "rms_norm": block.norm == "rms",
        "relative_attention_bias": block.position_scheme == "relative",
    }
    if block.position_scheme == "rotary":
        options |= {
            "rotary_dim": block.self_attention.key_dim,
            "rotary_base": block.rotary_base,
            "rotary_interleave": block.rotary_layout == "interleaved",
        }
    encoder = specs.TransformerEncoderSpec(model.encoder.num_layers, **options)
    decoder = specs.TransformerDecoderSpec(model.decoder.num_layers, **options)
    positions = max(settings.max_tokens + settings.extra_length + 1, _LEAST_POSITIONS)
    _set_stack(encoder, model.encoder, model.source_embedding, positions)
    _set_stack(decoder, model.decoder, model.target_embedding, positions)
    encoder.embeddings[0].weight = _array(model.source_embedding.embeddings)
    decoder.embeddings.weight = _array(model.target_embedding.embeddings)
    decoder.projection.weight = _array(model.logits.matrix)
    if model.logits.use_bias:
        decoder.projection.bias = _array(model.logits.bias)

    spec = specs.TransformerSpec(encoder, decoder)
    spec.register_source_vocabulary(_pieces(tokenizer.source, model.source_embedding))
    spec.register_target_vocabulary(_pieces(tokenizer.target, model.target_embedding))
    target = tokenizer.target
    spec.config.bos_token = spec.config.decoder_start_token = target.pieces[target.start_id]
    spec.config.eos_token = target.pieces[target.end_id]
    spec.config.unk_token = target.pieces[target.unknown_id]
    spec.config.add_source_eos = True
    spec.config.layer_norm_epsilon = block.norm_epsilon
    return spec


def _pieces(vocabulary: Vocabulary, embedding: PositionalEmbedding) -> list[str]:
    """A model may have more ids than its tokenizer, and CTranslate2 wants a name for each."""
    unused = range(len(vocabulary), embedding.vocab_size)
    return [*vocabulary.pieces, *(f"<unused {i}>" for i in unused)]


def _set_stack(spec: Any, stack: Any, embedding: PositionalEmbedding, positions: int) -> None:
    spec.scale_embeddings = embedding.scale
    if hasattr(spec, "position_encodings"):
        # CTranslate2's own sinusoids are not the paper's, so it gets a table of them.
        encoding = embedding.position_encoding
        zeros = keras.ops.zeros((1, encoding.max_length or positions, embedding.d_model))
        is_absolute = stack.blocks[0].position_scheme is None
        spec.position_encodings.encodings = _array(encoding(zeros) if is_absolute else zeros)[0]
    if stack.blocks[0].norm_first:
        _set_norm(spec.layer_norm, stack.final_norm)
    for layer, block in zip(spec.layer, stack.blocks, strict=True):
        _set_attention(layer.self_attention, block.self_attention, block.self_attention_residual)
        if block.position_scheme == "relative":
            layer.self_attention.relative_attention_bias = _array(stack.relative_bias.table)
            distance = np.int32(block.relative_max_distance)
            layer.self_attention.relative_attention_max_distance = distance
        if hasattr(layer, "attention"):
            _set_attention(layer.attention, block.memory_attention, block.memory_attention_residual)
        _set_feed_forward(layer.ffn, block.feed_forward)
        _set_norm(layer.ffn.layer_norm, block.feed_forward_residual.norm)


def _set_attention(spec: Any, attention: MultiHeadAttention, residual: keras.Layer) -> None:
    def into_heads(projection: keras.Layer) -> _Linear:
        """A head that a group shares is repeated for each of its members."""
        return [
            np.repeat(weight, attention.num_heads // weight.shape[-2], axis=-2).reshape(
                *weight.shape[:-2], -1
            )
            for weight in _weights(projection)
        ]

    query, key, value = (
        into_heads(getattr(attention, f"{name}_projection")) for name in ("query", "key", "value")
    )
    groups = [[query, key, value]] if len(spec.linear) == 2 else [[query], [key, value]]
    for linear, group in zip(
        spec.linear, [*groups, [_weights(attention.output_projection)]], strict=True
    ):
        _set_linear(linear, *group)
    spec.queries_scale = float(attention.attention_scale)
    _set_norm(spec.layer_norm, residual.norm)


def _set_feed_forward(spec: Any, layer: FeedForward) -> None:
    _set_linear(spec.linear_0, _weights(layer.inner))
    _set_linear(spec.linear_1, _weights(layer.outer))
    if layer.gated:
        _set_linear(spec.linear_0_noact, _weights(layer.linear))


def _weights(layer: keras.Layer) -> _Linear:
    return [_array(weight) for weight in layer.weights]


def _set_linear(spec: Any, *maps: _Linear) -> None:
    """Fuses maps of one input into a matrix, (outputs, inputs)."""
    kernel, *bias = (np.concatenate(parts, axis=-1) for parts in zip(*maps, strict=True))
    spec.weight = np.ascontiguousarray(kernel.reshape(-1, kernel.shape[-1]).T)
    if bias:
        spec.bias = bias[0]


def _set_norm(spec: Any, norm: keras.Layer) -> None:
    spec.gamma = _array(norm.gamma)
    if hasattr(spec, "beta"):
        beta = getattr(norm, "beta", None)
        spec.beta = np.zeros_like(spec.gamma) if beta is None else _array(beta)


def _array(tensor: Any) -> np.ndarray:
    """A copy, since quantising works in place."""
    return np.array(keras.ops.convert_to_numpy(tensor), np.float32)
