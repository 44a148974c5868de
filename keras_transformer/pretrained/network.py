"""Their tensors as the weights of our `Transformer`."""

import functools
from typing import Any

import numpy as np

from keras_transformer.common.errors import InputError
from keras_transformer.model import Transformer
from keras_transformer.pretrained.family import OUTPUT, OUTPUT_BIAS, SOURCE, TARGET, Family, Tensors
from keras_transformer.pretrained.numbering import Side

# Lowers an id's logit until it takes no probability from the others. It is not -inf, because label
# smoothing averages over all the logits.
_OUT_OF_THE_SOFTMAX = 30.0


def check_tensors(stored: Tensors, family: Family) -> Tensors:
    """Refuses what is missing, left over or misshapen, and names `SOURCE` and its kin so."""
    _refuse("hold NaN or infinity in", [n for n, t in stored.items() if not np.isfinite(t).all()])
    family.adapt(stored)
    aliases = family.vocabulary_weights()
    found = {
        role: next((name for name in names if name in stored), names[0])
        for role, names in aliases.items()
    }
    target_shape = (family.target_vocab_size, family.d_model)
    role_shapes = {
        SOURCE: (family.vocab_size, family.d_model),
        TARGET: target_shape,
        OUTPUT: target_shape,
        OUTPUT_BIAS: (1, family.target_vocab_size),
    }
    shapes = {weight.theirs: weight.shape for weight in family.weights()}
    shapes |= {name: role_shapes[role] for role, name in found.items()}

    _refuse("lack", [name for name in shapes if name not in stored])
    expected = {*shapes, *(name for names in aliases.values() for name in names)}
    _refuse("have left over", [name for name in stored if name not in expected])
    for name, shape in shapes.items():
        if stored[name].shape != shape:
            raise InputError(
                f"{name} has the shape {stored[name].shape}, but config.json implies {shape}."
            )
    return stored | {role: stored[name] for role, name in found.items()}


def build_model(family: Family, tensors: Tensors, source: Side, target: Side) -> Transformer:
    """`tensors` come from `check_tensors`."""
    arguments = family.architecture()
    arguments["share_embeddings"] &= source.rows == target.rows and np.array_equal(
        tensors[SOURCE], tensors[TARGET]
    )
    arguments["tie_output"] &= np.array_equal(tensors[OUTPUT], tensors[TARGET])
    if not arguments["share_embeddings"]:
        arguments["target_vocab_size"] = len(target.rows)
    try:
        model = Transformer(len(source.rows), output_bias=True, dtype="float32", **arguments)
    except ValueError as error:
        raise InputError(f"The model's config.json cannot be followed: {error}") from error

    model.source_embedding.embeddings.assign(tensors[SOURCE][source.rows])
    model.target_embedding.embeddings.assign(tensors[TARGET][target.rows])
    model.logits.matrix.assign(tensors[OUTPUT][target.rows])
    model.logits.bias.assign(_output_bias(family, tensors, target))
    for weight in family.weights():
        variable, tensor = (
            functools.reduce(_part, weight.ours.split("."), model),
            tensors[weight.theirs],
        )
        variable.assign(
            (tensor.T if weight.ours.endswith("kernel") else tensor).reshape(variable.shape)
        )
    return model


def _output_bias(family: Family, tensors: Tensors, target: Side) -> np.ndarray:
    """Our added ids take no probability. Nor do their banned ones, if their search renormalises."""
    bias = tensors.get(OUTPUT_BIAS, np.zeros((1, family.target_vocab_size)))[0, target.rows]
    excluded = np.isin(target.rows, list(family.suppressed_ids)) & family.renormalize_logits
    excluded[target.copies] = True
    return bias - _OUT_OF_THE_SOFTMAX * excluded


def _part(owner: Any, name: str) -> Any:
    return owner[int(name)] if name.isdigit() else getattr(owner, name)


def _refuse(fault: str, names: list[str]) -> None:
    if names:
        more = f" and {len(names) - 5} more" if len(names) > 5 else ""
        raise InputError(f"The model's weights {fault} {', '.join(map(str, names[:5]))}{more}.")
