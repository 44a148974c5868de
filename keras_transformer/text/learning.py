"""Learns a SentencePiece model from text."""

import collections
import io
import itertools
import random
from collections.abc import Iterable

import sentencepiece

from keras_transformer.common.errors import InputError
from keras_transformer.text.cleaning import as_strings, one_line

_FIXED_PIECES = 4 + 256  # Padding, unknown, start and end, and a piece for every byte.
_LEAST_COVERAGE = 0.98  # SentencePiece accepts no less.


def learn(texts: Iterable[str], vocab_size: int, model_type: str, max_texts: int) -> bytes:
    sample = _sample(texts, max_texts)
    for start in range(0, len(sample), 10_000):
        chunk = as_strings(list(sample[start : start + 10_000]))
        sample[start : start + 10_000] = [line.decode() for line in one_line(chunk).numpy()]
    if not any(sample):
        raise InputError("There is no text to learn a vocabulary from.")
    coverage = _coverage(sample, vocab_size)
    model = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=filter(None, sample),
            model_writer=model,
            model_type=model_type,
            vocab_size=vocab_size,
            hard_vocab_limit=False,  # A small corpus gets the vocabulary that it supports.
            character_coverage=coverage,
            byte_fallback=True,
            normalization_rule_name="identity",  # `one_line` has normalised, and will in the graph.
            max_sentence_length=2**16,
            pad_id=0,
            unk_id=1,
            bos_id=2,
            eos_id=3,
            minloglevel=2,
        )
    except (RuntimeError, ValueError) as error:
        raise InputError(
            f"Cannot learn a vocabulary of {vocab_size} from this text: {error}"
        ) from error
    return model.getvalue()


def _sample(texts: Iterable[str], size: int) -> list[str]:
    """An even sample, always the same one, in memory that does not follow the corpus."""
    remaining = iter(texts)
    sample = list(itertools.islice(remaining, size))
    chance = random.Random(0)
    for seen, text in enumerate(remaining, size + 1):
        if (place := int(chance.random() * seen)) < size:
            sample[place] = text
    return sample


def _coverage(sample: list[str], vocab_size: int) -> float:
    """The share of characters that get a piece. The rarest are left to bytes if room is short."""
    counts: collections.Counter[str] = collections.Counter()
    for text in sample[:: len(sample) // 100_000 + 1]:
        counts.update(" " + text)
    shares = list(itertools.accumulate(n / counts.total() for _, n in counts.most_common()))
    needed = _FIXED_PIECES + sum(share < _LEAST_COVERAGE for share in shares) + 1
    if vocab_size < needed:
        raise InputError(
            f"A vocabulary of {vocab_size} is too small: bytes, special tokens and this text's "
            f"common characters take about {needed}."
        )
    room = (vocab_size - _FIXED_PIECES) // 2
    return 0.99999 if room >= len(shares) else max(shares[max(room - 1, 0)], _LEAST_COVERAGE)
