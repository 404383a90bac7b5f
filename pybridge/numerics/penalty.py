"""Plug-in penalties (Belloni, Chernozhukov and Wei 2016): a threshold times the standard deviation of a column's score.

The threshold thus reads as a z value, and weights and clusters enter through the standard deviation.
"""

from statistics import NormalDist

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.numerics import kernels
from pybridge.numerics.lasso import mark_largest
from pybridge.numerics.matrix import Matrix

#: The robust standard deviation is worked out once a column's slope reaches this share of its penalty.
_WITHIN_REACH = 0.8


def treatment_threshold(rows: int, columns: int) -> float:
    """1.1·Φ⁻¹(1 − 0.05/max(n, p·log n)), which all but never lets in a column by chance."""
    return 1.1 * NormalDist().inv_cdf(1 - 0.05 / max(rows, columns * np.log(rows)))


def outcome_threshold(columns: int) -> float:
    """Φ⁻¹(1 − 1/(2p)), which lets in about one by chance: a missed predictor costs more than a needless one."""
    return NormalDist().inv_cdf(1 - 0.5 / max(columns, 2))


class PlugInPenalty:
    """The lasso's penalty for each pair of a column and a target.

    The standard deviation of Σ x·score is the larger of the robust form, √Σ_clusters (Σ x·score)², and the
    homoskedastic form, sd(x)·√Σ score². The robust form alone is near zero for a rare dummy whose rows happen to agree.
    It is also the costly one, and matters only where a slope comes near its penalty, so it is worked out only there.
    """

    def __init__(self, matrix: Matrix, thresholds: Floats, weights: Floats, cluster: Ints | None, targets: int) -> None:
        """`thresholds` has one entry for each column. It is infinite for a column that may not be chosen."""
        self._matrix = matrix
        self._cluster = np.empty(0, dtype=np.intp) if cluster is None else cluster.astype(np.intp)
        self._clusters = int(self._cluster.max(initial=-1)) + 1
        self._means, variances = matrix.means_and_variances(weights)
        self._deviations = np.sqrt(np.maximum(variances, 1e-12))
        self._thresholds = np.where(variances > 1e-12, thresholds, np.inf)
        #: Column × target: the standard deviation over its homoskedastic form, as last worked out.
        self._inflation = np.ones((len(matrix), targets))

    def set_scores(self, scores: Floats, which: Ints, least_norm: float) -> None:
        """Base the penalties on these scores, which are weight × residual (target × row) for the targets in `which`."""
        self._scores = np.ascontiguousarray(scores)
        self._which = which
        self._norms = np.maximum(np.sqrt(np.einsum("ij,ij->i", scores, scores)), least_norm)
        self._is_current = np.zeros((len(self._matrix), len(which)), dtype=bool)
        #: Column × target in `which`: the penalties.
        self.values = np.outer(self._thresholds * self._deviations, self._norms) * self._inflation[:, which]

    def forget_scores(self) -> None:
        """Free the scores, which are as large as the targets."""
        del self._scores

    def update(self, slopes: Floats, most: int) -> Mask:
        """Compute the robust deviations of each target's `most` steepest slopes.

        Returns the pairs whose slope exceeds a penalty that is not yet robust.
        """
        closeness = np.where(self._is_current, 0, np.abs(slopes) / self.values)
        self._compute_robust(mark_largest(closeness, _WITHIN_REACH, most))
        return np.asarray((closeness > 1) & ~self._is_current)

    def update_all(self) -> None:
        """Compute the robust deviations of all columns that may be chosen."""
        self._compute_robust(np.isfinite(self._thresholds)[:, None] & ~self._is_current)

    def _compute_robust(self, wanted: Mask) -> None:
        columns, targets = np.nonzero(wanted)
        matrix = self._matrix
        centred = matrix.table[columns] - self._means[columns, None]
        squares = np.empty(len(columns))

        def work(first: int, last: int) -> None:
            part = slice(first, last)
            squares[part] = kernels.score_squares(
                matrix.codes,
                matrix.block[columns[part]],
                centred[part],
                self._scores,
                targets[part].copy(),
                self._cluster,
                self._clusters,
            )

        kernels.in_parallel(work, len(columns), len(columns) * matrix.height)
        homoskedastic = self._deviations[columns] * self._norms[targets]
        inflation = np.maximum(np.sqrt(squares) / homoskedastic, 1)
        self._inflation[columns, self._which[targets]] = inflation
        self.values[columns, targets] = self._thresholds[columns] * homoskedastic * inflation
        self._is_current |= wanted
