"""The same weights as a CTranslate2 model, with the tokenizer beside them."""

import functools
import logging
import os
from pathlib import Path
from typing import Any, Literal

import keras
import numpy as np

from keras_transformer.architecture import STACKS, Stack
from keras_transformer.common.activations import gelu_tanh, get_activation
from keras_transformer.common.errors import InputError
from keras_transformer.common.files import new_folder
from keras_transformer.layers.positions import sinusoids
from keras_transformer.model import Transformer
from keras_transformer.text.vocabulary import Vocabulary
from keras_transformer.translator import Translator, storage

logger = logging.getLogger(__name__)

_ACTIVATIONS = {
    keras.activations.relu: "RELU",
    keras.activations.gelu: "GELU",
    gelu_tanh: "GELUTanh",
    keras.activations.silu: "SWISH",
    keras.activations.tanh: "Tanh",
    keras.activations.sigmoid: "Sigmoid",
}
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
    _check_is_expressible(translator.model)
    with new_folder(Path(out)) as folder:
        spec = _specification(translator)
        spec.validate()
        spec.optimize(quantization=quantize)
        translator.tokenizer.save(folder / storage.TOKENIZER)
        spec.save(str(folder))
    _warn_of_the_frame(translator)
    if translator.settings.placeholders:
        logger.warning("CTranslate2 protects no placeholders, and takes no glossary or markup.")
    return Path(out)


def _warn_of_the_frame(translator: Translator) -> None:
    settings, tokenizer = translator.settings, translator.tokenizer
    if prefix := settings.source_prefix:
        logger.warning(f"CTranslate2 adds no prefix: put {prefix!r} before each sentence.")
    if suffix := settings.source_suffix:
        ending = [tokenizer.source.pieces[tokenizer.source.end_id], *suffix.split()]
        logger.warning(f"CTranslate2 adds no suffix: put the tokens {ending} after each sentence.")
    if first := settings.first_token:
        logger.warning(f"CTranslate2 forces no token: give {[first]} as each `target_prefix`.")
    elif len(translator.language_pairs) > 1:
        logger.warning("CTranslate2 knows no languages: name them by the model's own tokens.")


def _check_is_expressible(model: Transformer) -> None:
    arch, faults = model.architecture, []
    if arch.causal_encoder:
        faults.append("causal_encoder=True")
    if arch.d_k != arch.d_v:
        faults.append(f"value_dim={arch.d_v} beside key_dim={arch.d_k}")
    if (activation := get_activation(arch.activation)) not in _ACTIVATIONS:
        name = getattr(activation, "__name__", activation)
        known = ", ".join(activation.__name__ for activation in _ACTIVATIONS)
        faults.append(f"activation={name!r} (it has {known})")
    elif not model.is_as_described():
        faults.append(f"the methods of its own that this {type(model).__name__} has")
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

    arch, tokenizer = translator.model.architecture, translator.tokenizer
    options = {
        "num_heads": arch.num_heads,
        "head_dim": arch.d_k,
        "pre_norm": arch.norm_first,
        "layernorm_embedding": arch.embedding_norm,
        "activation": specs.Activation[_ACTIVATIONS[get_activation(arch.activation)]],
        "ffn_glu": arch.gated,
        "rms_norm": arch.norm == "rms",
        "relative_attention_bias": arch.position_scheme == "relative",
    }
    if arch.position_scheme == "rotary":
        options |= {
            "rotary_dim": arch.d_k,
            "rotary_base": arch.rotary_base,
            "rotary_interleave": arch.rotary_layout == "interleaved",
        }
    spec = specs.TransformerSpec(
        specs.TransformerEncoderSpec(arch.depth("encoder"), **options),
        specs.TransformerDecoderSpec(arch.depth("decoder"), **options),
    )
    settings = translator.settings
    longest = max(settings.max_tokens + settings.extra_length, settings.max_length or 0) + 1
    _Filler(translator.model, max(longest, _LEAST_POSITIONS)).fill(spec)

    target = tokenizer.target
    spec.register_source_vocabulary(_pieces(tokenizer.source, arch.vocab_size))
    spec.register_target_vocabulary(_pieces(target, arch.output_size))
    spec.config.bos_token = spec.config.decoder_start_token = target.pieces[target.start_id]
    spec.config.eos_token = target.pieces[target.end_id]
    spec.config.unk_token = target.pieces[target.unknown_id]
    spec.config.add_source_eos = not settings.source_suffix
    spec.config.layer_norm_epsilon = arch.norm_epsilon
    return spec


def _pieces(vocabulary: Vocabulary, size: int) -> list[str]:
    """A model may have more ids than its tokenizer, and CTranslate2 wants a name for each."""
    return [*vocabulary.pieces, *(f"<unused {i}>" for i in range(len(vocabulary), size))]


class _Filler:
    """Puts a model's named weights in their places in CTranslate2's specification."""

    def __init__(self, model: Transformer, positions: int) -> None:
        self._arch, self._weights = model.architecture, model.named_weights()
        self._positions = positions

    def fill(self, spec: Any) -> None:
        arch, table = self._arch, functools.cache(self._array)  # One may serve three times.
        spec.encoder.embeddings[0].weight = table(f"{arch.embedding('encoder')}/table")
        spec.decoder.embeddings.weight = table(f"{arch.embedding('decoder')}/table")
        spec.decoder.projection.weight = table(arch.output_table)
        if arch.output_bias:
            spec.decoder.projection.bias = self._array("output/bias")
        for stack in STACKS:
            self._stack(getattr(spec, stack), stack)

    def _stack(self, spec: Any, stack: Stack) -> None:
        arch = self._arch
        spec.scale_embeddings = arch.scale_embeddings
        if hasattr(spec, "position_encodings"):
            spec.position_encodings.encodings = self._position_table(stack)
        if arch.embedding_norm:
            self._norm(spec.layernorm_embedding, arch.positions(stack))
        if arch.norm_first:
            self._norm(spec.layer_norm, stack)
        for number, layer in enumerate(spec.layer):
            name, within = f"{stack}/{number}", layer.self_attention
            self._attention(within, f"{name}/self_attention", ["query", "key", "value"])
            if arch.position_scheme == "relative":
                within.relative_attention_bias = self._array(f"{stack}/relative_bias")
                within.relative_attention_max_distance = np.int32(arch.relative_max_distance)
            if stack == "decoder":
                across = f"{name}/cross_attention"
                self._attention(layer.attention, across, ["query"], ["key", "value"])
            self._feed_forward(layer.ffn, f"{name}/feed_forward")

    def _position_table(self, stack: Stack) -> np.ndarray:
        """CTranslate2's own sinusoids are not the paper's, so it gets a table of them."""
        arch = self._arch
        if arch.learned_positions:
            return self._array(f"{arch.positions(stack)}/positions")
        if arch.position_scheme:
            return np.zeros((self._positions, arch.d_model), np.float32)
        positions = np.arange(self._positions) + arch.position_offset
        return np.array(sinusoids(positions, arch.d_model, arch.position_layout))

    def _attention(self, spec: Any, name: str, *fused: list[str]) -> None:
        for linear, parts in zip(spec.linear, [*fused, ["output"]], strict=True):
            self._linear(linear, name, *parts)
        spec.queries_scale = float(self._arch.query_scale)
        self._norm(spec.layer_norm, name)

    def _feed_forward(self, spec: Any, name: str) -> None:
        self._linear(spec.linear_0, name, "inner")
        self._linear(spec.linear_1, name, "outer")
        if self._arch.gated:
            self._linear(spec.linear_0_noact, name, "linear")
        self._norm(spec.layer_norm, name)

    def _linear(self, spec: Any, sublayer: str, *parts: str) -> None:
        """Fuses projections of one input into a matrix, (outputs, inputs)."""

        def fused(kind: str) -> np.ndarray:
            return np.hstack([self._for_every_head(sublayer, part, kind) for part in parts])

        spec.weight = np.ascontiguousarray(fused("kernel").T)
        if self._arch.use_bias:
            spec.bias = fused("bias")

    def _for_every_head(self, sublayer: str, part: str, kind: str) -> np.ndarray:
        """A key or a value that a group of heads shares is repeated for each of them."""
        arch, weight = self._arch, self._array(f"{sublayer}/{part}/{kind}")
        if part not in ("key", "value"):
            return weight
        heads = weight.reshape(*weight.shape[:-1], arch.key_heads, -1)
        heads = np.repeat(heads, arch.num_heads // arch.key_heads, axis=-2)
        return heads.reshape(*weight.shape[:-1], -1)

    def _norm(self, spec: Any, owner: str) -> None:
        spec.gamma = self._array(f"{owner}/norm/gamma")
        if self._arch.norm == "layer":
            spec.beta = self._array(f"{owner}/norm/beta")

    def _array(self, name: str) -> np.ndarray:
        """A copy, since quantising works in place."""
        return np.array(self._weights[name], np.float32)
