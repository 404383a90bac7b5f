"""Breiman's (2001) random forest for a binary outcome, grown on binned predictors.

People with the same predictors share a row, but each tree's bootstrap sample draws people, not rows. Splits follow
scikit-learn: the Gini criterion, √p candidate predictors, and the best leaf split first.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Floats, Ints
from pybridge.compiled import compiled

_BINS = 64
#: A bootstrap sample holds this share of the people, 1 − 1/e. A leaf of m people thus holds m / 0.632 draws.
_IN_BAG = 0.632
#: The fields of a node. Its right child follows its left one, and a leaf has a left child of 0.
_PREDICTOR, _LAST_LEFT_BIN, _LEFT_CHILD = 0, 1, 2
#: A tally is one integer, draws + misses × _MISS, so that one addition counts both.
_MISS = 2**32


@dataclass(frozen=True, eq=False)
class Forests:
    """One forest for each smallest leaf size."""

    #: For each predictor, the values that separate its bins.
    edges: list[Floats]
    #: Forest × tree × node × field.
    nodes: Ints
    #: Forest × tree × node: the tally of the node's draws.
    tallies: Ints

    @classmethod
    def grown(
        cls, x: Floats, missed: Floats, counts: Floats, leaf_sizes: Sequence[int], trees: int, leaves: int, seed: int
    ) -> Forests:
        """Grow the forests.

        Row i stands for `counts[i]` people with the outcome `missed[i]`, and `leaves` limits a tree.
        """
        edges = [_edges(column) for column in x.T]
        bin_counts = np.array([len(cuts) + 1 for cuts in edges])
        bins = _binned(x, edges)
        shape = (len(leaf_sizes), trees, 2 * leaves - 1)
        forests = cls(edges, np.zeros((*shape, 3), dtype=np.int32), np.zeros(shape, dtype=np.int64))
        row_of_person = np.repeat(np.arange(len(x)), counts.astype(int))
        tally_of_one_draw = 1 + missed.astype(np.int64) * _MISS
        random = np.random.default_rng(seed)
        for tree in range(trees):
            drawn = row_of_person[random.integers(len(row_of_person), size=len(row_of_person))]
            row_tallies = np.bincount(drawn, minlength=len(x)) * tally_of_one_draw
            in_bag = np.flatnonzero(row_tallies > 0).astype(np.uint32)
            for forest, leaf_size in enumerate(leaf_sizes):
                nodes = forests.nodes[forest, tree]
                tallies = forests.tallies[forest, tree]
                tallies[0] = row_tallies.sum()
                chances = random.random(shape[2] * len(edges))
                _grow(bins, bin_counts, in_bag.copy(), row_tallies, leaf_size / _IN_BAG, chances, nodes, tallies)
        return forests

    def predict(self, x: Floats, sizes: Sequence[int]) -> list[Floats]:
        """Forest by forest, the mean risk of its first so many trees."""
        bins = _binned(x, self.edges)
        risks = self.tallies // _MISS / np.maximum(self.tallies % _MISS, 1)
        means = []
        for forest_nodes, forest_risks in zip(self.nodes, risks, strict=True):
            totals = np.zeros(len(x))
            for tree, (nodes, node_risks) in enumerate(zip(forest_nodes, forest_risks, strict=True), 1):
                _add_risks(bins, nodes, node_risks, totals)
                if tree in sizes:
                    means.append(totals / tree)
        return means


def _edges(column: Floats) -> Floats:
    """Find the cuts between a predictor's bins: midway between its values, or at its quantiles if it has many."""
    ordered = np.sort(column)
    values = ordered[np.append(True, ordered[1:] > ordered[:-1])]
    if len(values) > _BINS:
        values = np.unique(ordered[np.linspace(0, len(ordered) - 1, _BINS).astype(int)])
    return np.asarray((values[:-1] + values[1:]) / 2)


def _binned(x: Floats, edges: Sequence[Floats]) -> Ints:
    """Give each value's bin, as predictor × row."""
    return np.array([np.searchsorted(cuts, column) for cuts, column in zip(edges, x.T, strict=True)], dtype=np.uint8)


@compiled
def _grow(
    bins: Ints,
    bin_counts: Ints,
    rows: Ints,
    row_tallies: Ints,
    fewest_draws: float,
    chances: Floats,
    nodes: Ints,
    tallies: Ints,
) -> None:
    """Fill in one tree's `nodes` and `tallies`, of which the root's is given. `chances` are uniform random numbers.

    Each node's rows are a stretch of `rows`, from its start to its end.
    """
    spare = np.empty_like(rows)
    starts = np.zeros(len(nodes), dtype=np.int64)
    ends = np.full(len(nodes), len(rows))
    gains = np.zeros(len(nodes))
    left_tallies = np.zeros(len(nodes), dtype=np.int64)
    predictors = np.arange(len(bins))
    histograms = np.empty((int(np.sqrt(len(predictors))), _BINS), dtype=np.int64)
    examined = 0
    grown = 1
    while grown < len(nodes):
        for node in range(examined, grown):
            draws = tallies[node] % _MISS
            if draws < 2 * fewest_draws or tallies[node] // _MISS in (0, draws):
                continue
            # Candidates are drawn √p at a time, until one of them varies within the node.
            for first in range(0, len(predictors), len(histograms)):
                candidates = predictors[first : first + len(histograms)]
                _draw_candidates(predictors[first:], len(candidates), chances[node * len(predictors) + first :])
                _tally(bins, candidates, rows[starts[node] : ends[node]], row_tallies, histograms)
                any_varies = False
                for place, predictor in enumerate(candidates):
                    histogram = histograms[place, : bin_counts[predictor]]
                    gain, last_left_bin, left_tally, varies = _best_cut(histogram, tallies[node], fewest_draws)
                    any_varies |= varies
                    if gain > gains[node]:
                        gains[node] = gain
                        left_tallies[node] = left_tally
                        nodes[node, _PREDICTOR] = predictor
                        nodes[node, _LAST_LEFT_BIN] = last_left_bin
                if any_varies:
                    break
        examined = grown
        best = int(gains.argmax())
        if gains[best] == 0:
            return
        gains[best] = 0
        nodes[best, _LEFT_CHILD] = grown
        tallies[grown] = left_tallies[best]
        tallies[grown + 1] = tallies[best] - left_tallies[best]
        _divide(bins, nodes[best], rows, spare, starts, ends, best)
        grown += 2


@compiled
def _draw_candidates(predictors: Ints, count: int, chances: Floats) -> None:
    """Bring a random choice of `count` to the front, by the first steps of a Fisher-Yates shuffle."""
    for place in range(count):
        other = place + int(chances[place] * (len(predictors) - place))
        predictors[place], predictors[other] = predictors[other], predictors[place]


@compiled
def _tally(bins: Ints, candidates: Ints, rows: Ints, row_tallies: Ints, histograms: Ints) -> None:
    """Candidate × bin: the tally of some rows. Three candidates in one pass take half as long as in three."""
    histograms[:] = 0
    in_threes = len(candidates) // 3 * 3
    for place in range(0, in_threes, 3):
        first = bins[candidates[place]]
        second = bins[candidates[place + 1]]
        third = bins[candidates[place + 2]]
        three = histograms[place : place + 3]
        for row in rows:
            tally = row_tallies[row]
            three[0, first[row]] += tally
            three[1, second[row]] += tally
            three[2, third[row]] += tally
    for place in range(in_threes, len(candidates)):
        values = bins[candidates[place]]
        histogram = histograms[place]
        for row in rows:
            histogram[values[row]] += row_tallies[row]


@compiled
def _best_cut(histogram: Ints, total: int, fewest_draws: float) -> tuple[float, int, int, bool]:
    """The largest fall in Gini impurity, its last left bin and left tally, and whether the predictor varies at all.

    The fall is proportional to n_L n_R (p_L − p_R)² / n = (m_L n − m n_L)² / (n n_L n_R), for n draws and m misses.
    """
    draws = float(total % _MISS)
    misses = float(total // _MISS)
    best_gain = 0.0
    best_bin = 0
    best_left = 0
    left = 0
    for last_left_bin, tally in enumerate(histogram):
        if tally == total:
            return 0.0, 0, 0, False
        left += tally
        left_draws = float(left % _MISS)
        if tally and fewest_draws <= left_draws <= draws - fewest_draws:
            gain = (left // _MISS * draws - misses * left_draws) ** 2 / (draws * left_draws * (draws - left_draws))
            if gain > best_gain:
                best_gain = gain
                best_bin = last_left_bin
                best_left = left
    return best_gain, best_bin, best_left, True


@compiled
def _divide(bins: Ints, fields: Ints, rows: Ints, spare: Ints, starts: Ints, ends: Ints, node: int) -> None:
    """Share a node's stretch of rows between its children. Each row is written to both sides, to spare a branch."""
    own_rows = rows[starts[node] : ends[node]]
    values = bins[fields[_PREDICTOR]]
    last_left_bin = fields[_LAST_LEFT_BIN]
    left = np.uint64(0)
    right = np.uint64(0)
    for row in own_rows:
        own_rows[left] = row
        spare[right] = row
        goes_left = np.uint64(values[row] <= last_left_bin)
        left += goes_left
        right += np.uint64(1) - goes_left
    right_rows = own_rows[left:]
    for place in range(right):
        right_rows[place] = spare[place]
    child = fields[_LEFT_CHILD]
    starts[child] = starts[node]
    ends[child] = starts[node] + np.int64(left)
    starts[child + 1] = ends[child]
    ends[child + 1] = ends[node]


@compiled
def _add_risks(bins: Ints, nodes: Ints, risks: Floats, totals: Floats) -> None:
    """Send all rows down one tree, and add their leaves' risks to `totals`. A parent comes before its children."""
    rows = np.arange(len(totals)).astype(np.uint32)
    spare = np.empty_like(rows)
    starts = np.zeros(len(nodes), dtype=np.int64)
    ends = np.zeros(len(nodes), dtype=np.int64)
    ends[0] = len(rows)
    for node in range(len(nodes)):
        if nodes[node, _LEFT_CHILD]:
            _divide(bins, nodes[node], rows, spare, starts, ends, node)
        else:
            for row in rows[starts[node] : ends[node]]:
                totals[row] += risks[node]
