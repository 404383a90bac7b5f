"""The loops that numpy cannot express. They see arrays only, and are compiled once an install."""

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.compiled import compiled


@compiled
def descend(gram: Floats, cross: Floats, penalty: Floats, beta: Floats, tolerance: float, most_sweeps: int) -> None:
    """Coordinate descent on ½ b'Gb − c'b + Σ penalty·|b|, in place, for each row of `cross`, `penalty` and `beta`."""
    size = len(gram)
    for target in range(len(beta)):
        b, slope = beta[target], cross[target].copy()
        for j in range(size):
            if b[j] != 0:
                for i in range(size):
                    slope[i] -= gram[j, i] * b[j]
        for _ in range(most_sweeps):
            moved = 0.0
            for j in range(size):
                pull = slope[j] + gram[j, j] * b[j]
                excess = abs(pull) - penalty[target, j]
                step = (np.copysign(excess, pull) / gram[j, j] if excess > 0 and gram[j, j] > 0 else 0.0) - b[j]
                if step != 0:
                    b[j] += step
                    moved += abs(step)
                    for i in range(size):
                        slope[i] -= gram[j, i] * step
            if moved < tolerance:
                break


@compiled
def independent(gram: Floats, tolerance: float) -> Mask:
    """Which columns add something to those before them: a Cholesky factorisation that skips vanishing pivots."""
    size = len(gram)
    rest, kept = gram.copy(), np.zeros(size, dtype=np.bool_)
    for j in range(size):
        if rest[j, j] > tolerance * gram[j, j] and gram[j, j] > 0:
            kept[j] = True
            for i in range(j + 1, size):
                share, row, pivot_row = rest[j, i] / rest[j, j], rest[i, i:], rest[j, i:]
                for k in range(size - i):
                    row[k] -= share * pivot_row[k]
    return kept


@compiled
def sum_rows(starts: Ints, rows: Ints, values: Floats) -> Floats:
    """For each indicator, the sum of `values` over its rows."""
    sums = np.zeros((len(starts) - 1, values.shape[1]))
    for j in range(len(sums)):
        at, end = starts[j], starts[j + 1]
        if values.shape[1] == 1:  # a loop over one column would cost more than its sum
            total = 0.0
            for row in rows[at:end]:
                total += values[np.uint32(row), 0]
            sums[j, 0] = total
            continue
        while at + 4 <= end:  # four rows at a time, so that the sums are loaded and stored less often
            a, b, c, d = np.uint32(rows[at]), np.uint32(rows[at + 1]), np.uint32(rows[at + 2]), np.uint32(rows[at + 3])
            for k in range(values.shape[1]):
                sums[j, k] += (values[a, k] + values[b, k]) + (values[c, k] + values[d, k])
            at += 4
        for row in rows[at:end]:
            for k in range(values.shape[1]):
                sums[j, k] += values[row, k]
    return sums


@compiled
def squares_about(numbers: Floats, means: Floats, like: Floats) -> Floats:
    """(x − mean)² in one pass, in the precision of `like`."""
    squares = np.empty(numbers.shape, dtype=like.dtype)
    for j in range(len(numbers)):
        for row in range(numbers.shape[1]):
            squares[j, row] = (numbers[j, row] - means[j]) ** 2
    return squares


@compiled
def cluster_squares(
    numbers: Floats, starts: Ints, rows: Ints, means: Floats, scores: Floats, cluster: Ints, totals: Floats
) -> Floats:
    """For each column x, Σ over clusters of (Σ (x − mean)·score)². `totals` are the scores' sums by cluster."""
    squares = np.zeros((len(means), scores.shape[1]))
    for j in range(len(means)):
        sums = -means[j] * totals
        if j < len(numbers):
            for row in range(len(scores)):
                for k in range(scores.shape[1]):
                    sums[cluster[row], k] += numbers[j, row] * scores[row, k]
        else:
            for row in rows[starts[j - len(numbers)] : starts[j - len(numbers) + 1]]:
                for k in range(scores.shape[1]):
                    sums[cluster[row], k] += scores[row, k]
        for group in range(len(sums)):
            for k in range(scores.shape[1]):
                squares[j, k] += sums[group, k] ** 2
    return squares
