"""Their tensors as the weights of our `Transformer`."""

import operator
from collections.abc import Iterator

import keras
import numpy as np

from keras_transformer.common.errors import InputError
from keras_transformer.layers import PositionEncoding
from keras_transformer.model import Transformer
from keras_transformer.pretrained.config import ModelConfig
from keras_transformer.pretrained.numbering import Side
from keras_transformer.pretrained.tensors import Tensors

_SHARED = "model.shared.weight"
_SOURCE = "model.encoder.embed_tokens.weight"
_TARGET = "model.decoder.embed_tokens.weight"
_OUTPUT = "lm_head.weight"
_OUTPUT_BIAS = "final_logits_bias"
_POSITIONS = ("model.encoder.embed_positions.weight", "model.decoder.embed_positions.weight")

_ATTENTIONS = {"self_attn": "self_attention", "encoder_attn": "memory_attention"}
_PROJECTIONS = {"q": "query", "k": "key", "v": "value", "out": "output"}

# Lowers the logit of an id that we added, so that it takes no probability from theirs. It is not
# -inf, because label smoothing averages over all the logits.
_COPY_PENALTY = 30.0


def check_tensors(stored: Tensors, config: ModelConfig) -> Tensors:
    """Refuses what is missing, left over or misshapen, and puts tied matrices under each name."""
    tensors = dict(stored)
    for name, twins in _twins(config).items():
        if found := [twin for twin in (name, *twins) if twin in stored]:
            tensors[name] = stored[found[0]]

    d_model, target_size = config.d_model, config.target_vocab_size
    shapes: dict[str, tuple[int, ...]] = {
        _SOURCE: (config.vocab_size, d_model),
        _TARGET: (target_size, d_model),
        _OUTPUT: (target_size, d_model),
        _OUTPUT_BIAS: (1, target_size),
    }
    for stack, number, name, _, shape in _sublayers(config):
        prefix = f"model.{stack}.layers.{number}.{name}"
        shapes |= {f"{prefix}.weight": shape, f"{prefix}.bias": shape[:1]}
    optional = {*_POSITIONS, *([_SHARED] if config.share_encoder_decoder_embeddings else [])}

    _refuse("lack", [name for name in shapes if name not in tensors])
    _refuse("have left over", [name for name in tensors if name not in {*shapes, *optional}])
    for name, shape in shapes.items():
        if tensors[name].shape != shape:
            raise InputError(
                f"{name} has the shape {tensors[name].shape}, but config.json implies {shape}."
            )
    _refuse("hold NaN or infinity in", [n for n, t in stored.items() if not np.isfinite(t).all()])
    for name in _POSITIONS:
        if name in tensors and not _are_sinusoids(tensors[name], d_model):
            raise InputError(f"{name} does not hold Marian's sinusoids.")
    return tensors


def build_model(config: ModelConfig, tensors: Tensors, source: Side, target: Side) -> Transformer:
    """`tensors` come from `check_tensors`. Matrices stay tied only if they are in fact equal."""
    source_matrix, target_matrix = tensors[_SOURCE][source.rows], tensors[_TARGET][target.rows]
    output_matrix = tensors[_OUTPUT][target.rows]
    shared = (
        config.share_encoder_decoder_embeddings
        and source.rows == target.rows
        and np.array_equal(source_matrix, target_matrix)
    )
    tied = config.tie_word_embeddings and np.array_equal(output_matrix, target_matrix)
    model = Transformer(
        len(source.rows),
        target_vocab_size=None if shared else len(target.rows),
        num_layers=config.encoder_layers,
        num_decoder_layers=config.decoder_layers,
        d_model=config.d_model,
        num_heads=config.encoder_attention_heads,
        d_ff=config.encoder_ffn_dim,
        activation=config.activation_function,
        dropout=config.dropout,
        attention_dropout=config.attention_dropout,
        ffn_dropout=config.activation_dropout,
        share_embeddings=shared,
        tie_output=tied,
        output_bias=True,
        scale_embeddings=config.scale_embedding,
        position_layout="halves",
        dtype="float32",
    )
    model.source_embedding.embeddings.assign(source_matrix)
    model.target_embedding.embeddings.assign(target_matrix)
    model.logits.matrix.assign(output_matrix)
    output_bias = tensors[_OUTPUT_BIAS][0, target.rows]
    output_bias[target.copies] -= _COPY_PENALTY
    model.logits.bias.assign(output_bias)

    for stack, number, name, path, shape in _sublayers(config):
        layer = operator.attrgetter(path)(getattr(model, stack).blocks[number])
        prefix = f"model.{stack}.layers.{number}.{name}"
        weight, bias = (layer.gamma, layer.beta) if len(shape) == 1 else (layer.kernel, layer.bias)
        weight.assign(tensors[f"{prefix}.weight"].T.reshape(weight.shape))
        bias.assign(tensors[f"{prefix}.bias"].reshape(bias.shape))
    return model


def _twins(config: ModelConfig) -> dict[str, list[str]]:
    """A file may hold a tied matrix once, under any of its names."""
    if not config.share_encoder_decoder_embeddings:
        return {_TARGET: [_OUTPUT], _OUTPUT: [_TARGET]} if config.tie_word_embeddings else {}
    if not config.tie_word_embeddings:
        return {_SOURCE: [_SHARED], _TARGET: [_SHARED]}
    return {name: [_SHARED, _SOURCE, _TARGET, _OUTPUT] for name in (_SOURCE, _TARGET, _OUTPUT)}


def _sublayers(config: ModelConfig) -> Iterator[tuple[str, int, str, str, tuple[int, ...]]]:
    """For each linear map and norm: its stack, its layer, their name, ours, and their shape."""
    d_model, d_ff = config.d_model, config.encoder_ffn_dim
    for stack, layers, attentions in [
        ("encoder", config.encoder_layers, ["self_attn"]),
        ("decoder", config.decoder_layers, ["self_attn", "encoder_attn"]),
    ]:
        for n in range(layers):
            for theirs in attentions:
                ours = _ATTENTIONS[theirs]
                for short, long in _PROJECTIONS.items():
                    names = f"{theirs}.{short}_proj", f"{ours}.{long}_projection"
                    yield stack, n, *names, (d_model, d_model)
                yield stack, n, f"{theirs}_layer_norm", f"{ours}_residual.norm", (d_model,)
            yield stack, n, "fc1", "feed_forward.inner", (d_ff, d_model)
            yield stack, n, "fc2", "feed_forward.outer", (d_model, d_ff)
            yield stack, n, "final_layer_norm", "feed_forward_residual.norm", (d_model,)


def _are_sinusoids(table: np.ndarray, d_model: int) -> bool:
    if table.shape[1:] != (d_model,):
        return False
    ours = PositionEncoding(layout="halves", dtype="float32")(keras.ops.zeros((1, *table.shape)))
    return np.allclose(table, ours[0], atol=0.01)  # The table may have been stored in 16 bits.


def _refuse(fault: str, names: list[str]) -> None:
    if names:
        more = f" and {len(names) - 5} more" if len(names) > 5 else ""
        raise InputError(f"The model's weights {fault} {', '.join(map(str, names[:5]))}{more}.")
