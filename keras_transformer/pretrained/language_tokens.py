"""For mBART-50, M2M-100 and NLLB: a token names the source's language, and one the target's."""

from collections.abc import Sequence

from keras_transformer.common.directions import Directions
from keras_transformer.pretrained.family import Family, Reading
from keras_transformer.pretrained.numbering import Side
from keras_transformer.pretrained.tokens import Tokens

SUBWORDS = "sentencepiece.bpe.model"


def side_with(
    languages: Sequence[str], tokens: Tokens, model: Family, start: int | None = None
) -> Side:
    """The tokens of `languages` follow the subwords, unless the files number them."""
    tokens.append([*languages, tokens.config.mask_token])
    marked = {token.content for token in tokens.added.values() if token.special}
    special = {*languages, *marked, *tokens.config.additional_special_tokens}
    return tokens.side(model, special, start=start, has_words=False)


def between_any(codes: Sequence[str], template: str, tokens: Tokens, model: Family) -> Reading:
    """`template` makes a token of a code."""
    code_of = {template.format(code): code for code in codes}
    side = side_with(list(code_of), tokens, model)
    # The tokenizer always stores a source language, which says nothing unless it has a target too.
    source, target = tokens.config.src_lang, tokens.config.tgt_lang
    source = source if target else None
    if model.forced_bos_token_id is not None:
        target = code_of.get(side.piece(model.forced_bos_token_id) or "", target)
    cue = template.format("{source}"), template.format("{target}")
    return Reading(side, side, [Directions(tuple(codes), tuple(codes), *cue)], (source, target))
