"""The loops over a matrix's cells that numpy cannot express. `matrix.Matrix` describes the arrays.

They call none of numpy's reductions or searches, since numba's versions of those import scipy when they are loaded.
"""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from pybridge.arrays import Array, Floats, Ints, Mask
from pybridge.compiled import compiled

#: The most cells in a block.
CELLS = 64
#: This many vectors pass through the matrix together, at the price of one.
LANES = 4
_ROWS_IN_CACHE = 8192
#: Fewer additions than this take less time than waking a thread.
_WORTH_A_THREAD = 1_000_000


def in_parallel(work: Callable[[int, int], None], items: int, additions: int) -> None:
    """Call work(start, stop) on shares of range(items), one for each core. Results do not depend on the sharing."""
    allowed = os.environ.get("OMP_NUM_THREADS", "")  # joblib sets this in its workers
    cores = int(allowed) if allowed.isdecimal() else numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    threads = max(min(cores, items, additions // _WORTH_A_THREAD), 1)
    if threads == 1:
        return work(0, items)
    ends = [items * share // threads for share in range(threads + 1)]
    others = _pool(os.getpid()).map(work, ends[1:-1], ends[2:])
    work(0, ends[1])
    list(others)
    return None


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Threads are kept between calls. A forked process has none of its parent's, so each process has its own pool."""
    return ThreadPoolExecutor(os.cpu_count())


def aligned_zeros(*shape: int) -> Floats:
    """Make zeros whose lanes do not straddle cache lines, which saves the kernels a quarter of their time."""
    size = math.prod(shape)
    spare = np.zeros(size + LANES)
    start = -spare.ctypes.data // spare.itemsize % LANES
    return spare[start : start + size].reshape(shape)


def _lane_addition(_: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
    """target[at, :] += source[start, :] as one vector instruction. numba's own loop takes three times as long."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def row(place: int) -> Any:
            array = context.make_array(signature.args[place])(context, builder, arguments[place])
            rows = builder.bitcast(array.data, ir.VectorType(ir.DoubleType(), LANES).as_pointer())
            return builder.gep(rows, [arguments[place + 1]])

        total = builder.fadd(builder.load(row(0), align=8), builder.load(row(2), align=8))
        builder.store(total, row(0), align=8)

    return numba.void(target, numba.intp, source, numba.intp), generate


_add_lanes: Any = intrinsic(_lane_addition)


@compiled
def add_to_cells(codes: Array, values: Floats, sums: Floats, first: int, last: int) -> None:
    """sums[set, block, cell] += values[set, row] over the cell's rows, for blocks from `first` to before `last`.

    Reading a cell's number waits for the sums written before it. So two blocks take turns, and each gives the cells of
    eight rows as the bytes of one integer. That saves over a third of the plain loop's time.
    """
    in_pairs = last - (last - first) % 2
    for lanes in range(len(values)):
        for start in range(0, codes.shape[1], _ROWS_IN_CACHE):
            part = values[lanes, start : start + _ROWS_IN_CACHE]
            in_eights = len(part) - len(part) % 8
            for block in range(first, in_pairs, 2):
                ones = codes[block, start : start + in_eights].view(np.int64)
                others = codes[block + 1, start : start + in_eights].view(np.int64)
                one_sums = sums[lanes, block]
                other_sums = sums[lanes, block + 1]
                for eight in range(len(ones)):
                    one = ones[eight]
                    other = others[eight]
                    for byte in range(8):
                        _add_lanes(one_sums, one >> 8 * byte & 255, part, 8 * eight + byte)
                        _add_lanes(other_sums, other >> 8 * byte & 255, part, 8 * eight + byte)
            for block in range(first, last):  # the rows and the block that are left over
                cells = codes[block, start : start + len(part)]
                block_sums = sums[lanes, block]
                for row in range(in_eights if block < in_pairs else 0, len(part)):
                    _add_lanes(block_sums, cells[row], part, row)


@compiled
def add_to_rows(codes: Array, by_cell: Floats, sums: Floats, first: int, last: int) -> None:
    """sums[set, row] += by_cell[set, block, the row's cell] over all blocks, for rows from `first` to before `last`.

    Taking four blocks at a time saves a third of the plain loop's time.
    """
    in_fours = len(codes) - len(codes) % 4
    for lanes in range(len(sums)):
        for start in range(first, last, _ROWS_IN_CACHE):
            stop = min(start + _ROWS_IN_CACHE, last)
            part = sums[lanes, start:stop]
            for block in range(0, in_fours, 4):
                a = codes[block, start:stop]
                b = codes[block + 1, start:stop]
                c = codes[block + 2, start:stop]
                d = codes[block + 3, start:stop]
                four_values = by_cell[lanes, block : block + 4]
                for row in range(len(part)):
                    for cell in (np.intp(a[row]), CELLS + b[row], 2 * CELLS + c[row], 3 * CELLS + d[row]):
                        _add_lanes(part, row, four_values, cell)
            for block in range(in_fours, len(codes)):
                cells = codes[block, start:stop]
                block_values = by_cell[lanes, block]
                for row in range(len(cells)):
                    _add_lanes(part, row, block_values, cells[row])


@compiled
def cells_to_columns(table: Floats, block: Ints, sums: Floats) -> Floats:
    """Column × vector: Σ over cells of table[column, cell]·sums[set, the column's block, cell]."""
    result = np.empty((len(table), len(sums) * LANES))
    for lanes in range(len(sums)):
        for column in range(len(table)):
            block_sums = sums[lanes, block[column]]
            a = b = c = d = 0.0
            for cell in range(CELLS):
                value = table[column, cell]
                a += value * block_sums[cell, 0]
                b += value * block_sums[cell, 1]
                c += value * block_sums[cell, 2]
                d += value * block_sums[cell, 3]
            for lane, total in enumerate((a, b, c, d)):
                result[column, lanes * LANES + lane] = total
    return result


@compiled
def columns_to_cells(table: Floats, block: Ints, blocks: int, coefficients: Floats) -> Floats:
    """Set × block × lane × cell: Σ over the block's columns of table[column, cell]·coefficients[column, vector]."""
    by_cell = np.zeros((-(-coefficients.shape[1] // LANES), blocks, LANES, CELLS))
    for column in range(len(table)):
        for vector in range(coefficients.shape[1]):
            coefficient = coefficients[column, vector]
            if coefficient != 0:
                cells = by_cell[vector // LANES, block[column], vector % LANES]
                for cell in range(CELLS):
                    cells[cell] += coefficient * table[column, cell]
    return by_cell


@compiled
def rearranged(table: Floats, order: Ints, own_cell: Ints, owner: Ints) -> Floats:
    """The table's rows in `order`, indexed by the cells of their blocks in place of their owners' cells."""
    result = np.empty(table.shape)
    for column in range(len(table)):
        for cell in range(CELLS):
            result[column, cell] = table[order[column], own_cell[owner[column], cell]]
    return result


@compiled
def score_squares(
    codes: Array, block: Ints, centred: Floats, scores: Floats, vector: Ints, cluster: Ints, clusters: int
) -> Floats:
    """For each pair of a column x and a vector of scores s, compute Σ over clusters of (Σ x·s)².

    `block`, `centred` (the column's table) and `vector` have one entry a pair. `cluster` is empty without clusters.
    """
    squares = np.zeros(len(block))
    totals = np.zeros(clusters)
    for pair in range(len(block)):
        cells = codes[block[pair]]
        table = centred[pair]
        score = scores[vector[pair]]
        total = 0.0
        if len(cluster):
            totals[:] = 0
            for row in range(len(cells)):
                totals[np.uintp(cluster[row])] += table[cells[row]] * score[row]
            for value in totals:
                total += value**2
        else:
            for row in range(len(cells)):
                total += (table[cells[row]] * score[row]) ** 2
        squares[pair] = total
    return squares


@compiled
def look_up(cell_of_slot: Array, slots: Ints, cells: Array) -> Floats:
    """Set cells = cell_of_slot[slots], and return each cell's count."""
    counts = np.zeros((LANES, CELLS), dtype=np.int64)  # in turns, so that a count need not wait for the one before
    for row in range(len(slots)):
        cell = cell_of_slot[slots[row]]
        cells[row] = cell
        counts[row % LANES, cell] += 1
    totals: Floats = (counts[0] + counts[1] + counts[2] + counts[3]) * 1.0
    return totals


@compiled
def locate(values: Floats, edges: Floats, cells: Array, counts: Floats, sums: Floats) -> None:
    """Write each value's cell, which is the number of edges at or below it, and each cell's count and sum.

    Values that are not finite go to the cell after the last.
    """
    gap_cell = len(edges) + 1
    padded = np.full(CELLS, np.inf)
    padded[: len(edges)] = edges
    if len(edges) == 1:
        for row in range(len(values)):
            cells[row] = values[row] >= padded[0]
    else:
        for row in range(len(values)):
            cell = 0
            for half in (32, 16, 8, 4, 2, 1):  # a binary search without branches, which would be mispredicted
                cell += half * (values[row] >= padded[np.uintp(cell + half - 1)])
            cells[row] = cell
    for row in range(len(values)):
        value = values[row]
        cell = cells[row]
        if np.isfinite(value):
            sums[cell] += value
            counts[cell] += 1
        else:
            cells[row] = gap_cell
            counts[gap_cell] += 1


@compiled
def standardise(values: Floats, low: float, high: float) -> None:
    """Clip to `low` and `high` and scale to mean 0 and variance 1, in place. Values that are not finite become 0."""
    filled = np.isfinite(values)
    largest = 0.0
    for row in range(len(values)):
        value = min(max(values[row], low), high) if filled[row] else 0.0
        values[row] = value
        largest = max(largest, abs(value))
    total = 0.0
    count = 0
    for row in range(len(values)):
        value = values[row] / largest  # so that the squares cannot overflow
        values[row] = value
        total += value
        count += filled[row]
    mean = total / count
    squares = 0.0
    for row in range(len(values)):
        value = values[row] - mean if filled[row] else 0.0
        values[row] = value
        squares += value**2
    values *= 1 / np.sqrt(squares / len(values))


@compiled
def nonzero_pivots(gram: Floats, tolerance: float) -> Mask:
    """Mark the columns whose pivot does not vanish in Gaussian elimination, which overwrites `gram`."""
    size = len(gram)
    squares = np.array([gram[j, j] for j in range(size)])
    kept = np.zeros(size, dtype=np.bool_)
    for j in range(size):
        if squares[j] > 0 and gram[j, j] > tolerance * squares[j]:
            kept[j] = True
            for i in range(j + 1, size):
                share = gram[j, i] / gram[j, j]
                row = gram[i, i:]
                pivot_row = gram[j, i:]
                for k in range(size - i):
                    row[k] -= share * pivot_row[k]
    return kept
