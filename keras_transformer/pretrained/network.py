"""Their tensors as the weights of our `Transformer`."""

import dataclasses

import numpy as np

from keras_transformer.common.errors import InputError
from keras_transformer.model import Transformer
from keras_transformer.pretrained.family import OUTPUT, OUTPUT_BIAS, SOURCE, TARGET, Family, Tensors
from keras_transformer.pretrained.numbering import Side

# Lowers an id's logit until it takes no probability from the others. It is not -inf, because label
# smoothing averages over all the logits.
_OUT_OF_THE_SOFTMAX = 30.0
_BY_ID = (SOURCE, TARGET, OUTPUT, OUTPUT_BIAS)


def check_tensors(stored: Tensors, family: Family) -> Tensors:
    """Refuses what is missing, left over or misshapen, and gives the rest our names and shapes."""
    _refuse("hold NaN or infinity in", [n for n, t in stored.items() if not np.isfinite(t).all()])
    family.adapt(stored)
    shapes = dataclasses.replace(
        family.architecture(), share_embeddings=False, tie_output=False, output_bias=True
    ).weight_shapes()
    aliases = family.vocabulary_weights()
    aliases |= {name: [family.their_name(name)] for name in shapes if name not in _BY_ID}
    found = {
        ours: next(filter(stored.__contains__, names), names[0]) for ours, names in aliases.items()
    }
    _refuse("lack", [name for name in dict.fromkeys(found.values()) if name not in stored])
    _refuse("have left over", sorted(set(stored).difference(*aliases.values())))
    for ours, theirs in found.items():
        shape = shapes[ours][::-1] if ours.endswith("kernel") else shapes[ours]
        if stored[theirs].shape != (shape := (1, *shape) if ours == OUTPUT_BIAS else shape):
            raise InputError(
                f"{theirs} has the shape {stored[theirs].shape}, but config.json implies {shape}."
            )
    return {n: stored[t].T if n.endswith("kernel") else stored[t] for n, t in found.items()}


def build_model(family: Family, tensors: Tensors, source: Side, target: Side) -> Transformer:
    """`tensors` come from `check_tensors`, and are used up: a large model fills the memory."""
    theirs = family.architecture()
    is_shared = theirs.share_embeddings and source.rows == target.rows
    is_shared = is_shared and _are_equal(tensors[SOURCE], tensors[TARGET])
    ours = dataclasses.replace(
        theirs,
        vocab_size=len(source.rows),
        target_vocab_size=None if is_shared else len(target.rows),
        share_embeddings=is_shared,
        tie_output=theirs.tie_output and _are_equal(tensors[OUTPUT], tensors[TARGET]),
        output_bias=True,
    )
    try:
        model = Transformer(**vars(ours), dtype="float32")
    except ValueError as error:
        raise InputError(f"The model's config.json cannot be followed: {error}") from error

    weights = model.named_weights()
    rows = {SOURCE: source.rows, TARGET: target.rows, OUTPUT: target.rows}
    tensors[OUTPUT_BIAS] = _output_bias(family, tensors, target)
    for name in tensors.keys() - weights.keys():
        del tensors[name]
    for name in sorted(weights, key=rows.__contains__):  # The tables last, since they are copied.
        weights.assign(name, tensors.pop(name)[rows.get(name, ...)])
    return model


def _are_equal(one: np.ndarray, other: np.ndarray) -> bool:
    return one is other or np.array_equal(one, other)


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
