"""Lengths, duplicates and examples of a stream of pairs, gathered in one pass."""

import random
from array import array
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

_EXAMPLES = 5


@dataclass(frozen=True)
class PairStatistics:
    """`lengths` maps a measure, such as "source words", to its median, 95th percentile and most."""

    duplicates: int
    identical_sides: int
    lengths: dict[str, list[int]]
    examples: list[tuple[str, str]]


def describe_pairs(pairs: Iterable[tuple[str, str]]) -> PairStatistics:
    """Keeps eight bytes for each pair, to find duplicates."""
    measures = ["source characters", "target characters", "source words", "target words"]
    histograms: list[Counter[int]] = [Counter() for _ in measures]
    hashes = array("q")
    identical_sides = 0
    examples: list[tuple[str, str]] = []
    chance = random.Random(0)
    for count, pair in enumerate(pairs, 1):
        hashes.append(hash(pair))
        identical_sides += pair[0] == pair[1]
        for side, text in enumerate(pair):
            histograms[side][len(text)] += 1
            histograms[2 + side][len(text.split())] += 1
        # The first pair shows a misread header; a reservoir of the rest shows a slip.
        if count <= _EXAMPLES:
            examples.append(pair)
        elif chance.random() * (count - 1) < _EXAMPLES - 1:
            del examples[chance.randrange(1, _EXAMPLES)]
            examples.append(pair)
    ordered = np.frombuffer(hashes, dtype=np.int64)
    ordered.sort()
    return PairStatistics(
        duplicates=int(np.count_nonzero(ordered[1:] == ordered[:-1])),
        identical_sides=identical_sides,
        lengths={m: _quantiles(h) for m, h in zip(measures, histograms, strict=True) if h},
        examples=examples,
    )


def _quantiles(histogram: Counter[int]) -> list[int]:
    lengths, counts = list(histogram), list(histogram.values())
    return np.quantile(lengths, [0.5, 0.95, 1], weights=counts, method="inverted_cdf").tolist()
