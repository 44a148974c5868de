"""Their tensors as the weights of our `Transformer`."""

import dataclasses

import numpy as np

from keras_transformer.architecture import STACKS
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
    model = family.architecture()
    target_shape = (model.output_size, model.d_model)
    role_shapes = {
        SOURCE: (model.vocab_size, model.d_model),
        TARGET: target_shape,
        OUTPUT: target_shape,
        OUTPUT_BIAS: (1, model.output_size),
    }
    shapes = {
        family.their_name(name): shape[::-1] if name.endswith("kernel") else shape
        for name, shape in model.weight_shapes().items()
        if name.startswith(STACKS)
    }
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
    theirs = family.architecture()
    is_shared = theirs.share_embeddings and source.rows == target.rows
    is_shared = is_shared and np.array_equal(tensors[SOURCE], tensors[TARGET])
    ours = dataclasses.replace(
        theirs,
        vocab_size=len(source.rows),
        target_vocab_size=None if is_shared else len(target.rows),
        share_embeddings=is_shared,
        tie_output=theirs.tie_output and np.array_equal(tensors[OUTPUT], tensors[TARGET]),
        output_bias=True,
    )
    try:
        model = Transformer(**ours.arguments(), dtype="float32")
    except ValueError as error:
        raise InputError(f"The model's config.json cannot be followed: {error}") from error

    weights = model.named_weights()
    tables = {"source/table": SOURCE, "target/table": TARGET, "output/table": OUTPUT}
    for name in weights:
        if role := tables.get(name):
            weights.assign(name, tensors[role][(source if role == SOURCE else target).rows])
        elif name == "output/bias":
            weights.assign(name, _output_bias(family, tensors, target))
        else:
            tensor = tensors[family.their_name(name)]
            weights.assign(name, tensor.T if name.endswith("kernel") else tensor)
    return model


def _output_bias(family: Family, tensors: Tensors, target: Side) -> np.ndarray:
    """Our added ids take no probability. Nor do their banned ones, if their search renormalises."""
    bias = tensors.get(OUTPUT_BIAS, np.zeros((1, len(tensors[OUTPUT]))))[0, target.rows]
    excluded = np.isin(target.rows, list(family.suppressed_ids)) & family.renormalize_logits
    excluded[target.copies] = True
    return bias - _OUT_OF_THE_SOFTMAX * excluded


def _refuse(fault: str, names: list[str]) -> None:
    if names:
        more = f" and {len(names) - 5} more" if len(names) > 5 else ""
        raise InputError(f"The model's weights {fault} {', '.join(map(str, names[:5]))}{more}.")
