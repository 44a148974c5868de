"""The tokenised corpus as the other trainers take it, and the arithmetic that it needs."""

import json

import numpy as np

from benchmarks.speed.rows import Job

Pair = tuple[list[int], list[int]]  # The target has both its start and its end token.
Batch = tuple[np.ndarray, np.ndarray, np.ndarray]  # Source, decoder input, labels.


def sorted_batches(job: Job) -> list[Batch]:
    """A round's batches: a typical one from each equal part of the whole corpus sorted by length.

    Each has as many real tokens as one of ours, and no more padding than its longest pair needs.
    """
    # Sources go up and down in turn, so that neighbours stay alike where the target's length steps.
    pairs = sorted(_pairs(job), key=lambda p: (len(p[1]), len(p[0]) * (-1) ** len(p[1])))
    lengths = _lengths(pairs)
    totals = np.cumsum(lengths.max(axis=1))
    bounds = np.searchsorted(totals, np.arange(0, totals[-1], job.row.batch))
    # Of each batch: its source tokens, its target tokens and its pairs.
    sizes = np.column_stack([np.add.reduceat(lengths, bounds)[:-1], np.diff(bounds)])
    batches = []
    for part in np.array_split(np.arange(len(sizes)), job.row.calls):
        # Only target tokens count, so a batch with unusually long sources would be unfair.
        typical = part[np.abs(sizes[part] / sizes[part].mean(axis=0) - 1).sum(axis=1).argmin()]
        batches.append(_padded(pairs[bounds[typical] : bounds[typical + 1]]))
    return batches


def bucketed_batches(job: Job, step: int = 2) -> list[Batch]:
    """As `sorted_batches`, with one shape for each bucket of `step` lengths, as XLA needs."""
    pairs = _pairs(job)
    sizes = _lengths(pairs).max(axis=1)
    widths, in_order = -(-sizes // step) * step, np.argsort(sizes)
    totals = np.cumsum(sizes[in_order])
    middles = (np.arange(job.row.calls) + 0.5) / job.row.calls * totals[-1]
    batches = []
    for width in widths[in_order[np.searchsorted(totals, middles)]]:
        bucket = np.flatnonzero(widths == width)
        rows = round(job.row.batch / sizes[bucket].mean())
        batches.append(_padded([pairs[i] for i in bucket[:rows]], width))
    return batches


def flops_per_target_token(job: Job) -> float:
    """In the matrix products of an update with no padding. The backward pass counts double."""
    source, target = _lengths(_pairs(job)).T
    d_model, d_ff = job.shape["d_model"], job.shape["d_ff"]
    projections = 6 * d_model**2 * (source + target)  # Self-attention has 4 a side, and cross 2.
    feed_forward = 2 * d_model * d_ff * (source + target)
    attention = 2 * d_model * (source**2 + target**2 + source * target)
    logits = d_model * job.row.vocab_size * target
    products = job.shape["num_layers"] * (projections + feed_forward + attention) + logits
    return float(3 * 2 * products.sum() / target.sum())


def _pairs(job: Job) -> list[Pair]:
    return json.loads((job.folder / "ids.json").read_text())


def _lengths(pairs: list[Pair]) -> np.ndarray:
    return np.array([(len(source), len(target) - 1) for source, target in pairs], np.int64)


def _padded(pairs: list[Pair], width: int = 0) -> Batch:
    def matrix(rows: list[list[int]]) -> np.ndarray:
        columns = width or max(map(len, rows))
        return np.array([row + [0] * (columns - len(row)) for row in rows], np.int32)

    sources, targets = zip(*pairs, strict=True)
    return (
        matrix(list(sources)),
        matrix([target[:-1] for target in targets]),
        matrix([target[1:] for target in targets]),
    )
