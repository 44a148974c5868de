"""The search in one call, for a `Transformer` or for a model of the user's own."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from keras_transformer.model.transformer import Transformer, check_backend_can_search

if TYPE_CHECKING:
    from keras_transformer.decoding import Hypotheses


def generate(
    model: Any,
    inputs: Any = None,
    *,
    end_id: int,
    start_id: int | None = None,
    max_length: Any = None,
    banned_ids: Sequence[int] = (),
    **options: Any,
) -> "Hypotheses":
    """The `ids` (rows, `n_best`, length) and `scores` that a search finds with the model.

    It needs the TensorFlow backend, and runs eagerly or inside a `tf.function`.

    Args:
        model: Anything with `start_decoding(inputs) -> (cache, context)` and
            `decode_step(ids, position, cache, context) -> (logits, cache)`.
        inputs: For `start_decoding`: an array with a row for each sentence, or a tuple or a
            dictionary of them. Without any, it gets the `prompt`.
        start_id, end_id: What began the decoder's input and ended its labels in training. A
            `prompt` needs no `start_id`.
        max_length: The most tokens in an output: one number, or one for each row. Only a
            `Transformer`'s beam search has a default.
        banned_ids: Are never emitted, as padding and the start are not.
        **options: Those of `decoding.beam_search`, such as `beam_size` and `prompt`. With a
            `sampler`, those of `decoding.sample`.
    """
    check_backend_can_search()
    from keras_transformer import decoding, engine

    options = {name: value for name, value in options.items() if value is not None}
    own = engine.OwnModel(model)
    if start_id is None and "prompt" not in options:
        raise ValueError("`generate` needs a `start_id`, or a `prompt` in its place.")
    ids: dict[str, Any] = {"start_id": start_id or 0, "end_id": end_id, "banned_ids": banned_ids}
    takes_ids = getattr(model.start_decoding, "__func__", None) is Transformer.start_decoding
    if takes_ids and not {"prefix", "prompt", "sampler"} & set(options):
        return model.generate(inputs, max_length=max_length, **ids, **options)
    if max_length is None:
        raise ValueError("`generate` needs a `max_length`: the most tokens in an output.")
    return own.search(inputs, rules=decoding.TokenRules(**ids), max_lengths=max_length, **options)
