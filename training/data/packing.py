"""Lays several pairs side by side in each row, so that next to no position is padding."""

import numpy as np


def assign_rows(lengths: np.ndarray, rows: int) -> np.ndarray:
    """A row for each of `lengths` (pairs, 2), such that the rows fill evenly on both sides.

    Longest first, each pair goes to the row whose fuller side it would leave least full. Then
    pairs are swapped out of the fullest rows, since those set the width of all.
    """
    sizes = lengths / lengths.sum(axis=0)
    fill = np.zeros((rows, 2))
    row_of = np.empty(len(lengths), np.int64)
    for pair in np.argsort(-sizes.sum(axis=1), kind="stable"):
        after = fill + sizes[pair]
        row_of[pair] = row = np.maximum(after[:, 0], after[:, 1]).argmin()
        fill[row] = after[row]

    for _ in range(2 * rows):
        fullest = int(fill.argmax()) // 2
        inside = np.flatnonzero(row_of == fullest)
        change = sizes[None, :, :] - sizes[inside, None, :]
        worst = np.maximum(fill[fullest] + change, fill[row_of] - change)
        worst = np.maximum(worst[..., 0], worst[..., 1])
        place, other = divmod(int(worst.argmin()), len(sizes))
        if worst[place, other] >= fill[fullest].max() - 1e-12:
            break
        fill[fullest] += change[place, other]
        fill[row_of[other]] -= change[place, other]
        row_of[inside[place]], row_of[other] = row_of[other], fullest
    return row_of


def widths(lengths: np.ndarray, row_of: np.ndarray) -> tuple[int, int]:
    """The fullest row's tokens, on the source side and on the target side."""
    source, target = (int(np.bincount(row_of, side).max()) for side in lengths.T)
    return source, target


def lay_out(
    sequences: list[np.ndarray], row_of: np.ndarray, shape: tuple[int, int], first: int, last: int
) -> tuple[np.ndarray, np.ndarray]:
    """Ids and segment numbers of that shape. Each sequence is led by `first` or followed by `last`.

    One of those two is 0, for none.
    """
    ids, segments = np.zeros(shape, np.int32), np.zeros(shape, np.int32)
    used, count = [0] * shape[0], [0] * shape[0]
    for sequence, row in zip(sequences, row_of.tolist(), strict=True):
        start, stop = used[row], used[row] + len(sequence) + 1
        if first:
            ids[row, start], ids[row, start + 1 : stop] = first, sequence
        else:
            ids[row, start : stop - 1], ids[row, stop - 1] = sequence, last
        used[row], count[row] = stop, count[row] + 1
        segments[row, start:stop] = count[row]
    return ids, segments
