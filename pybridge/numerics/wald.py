"""Wald's test that several estimates are all 0."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import fdtrc

from pybridge.arrays import Floats
from pybridge.numerics.algebra import independent
from pybridge.numerics.distributions import chi2_p

#: An estimate of which the earlier ones leave less than this share of the variance adds nothing to the test.
_REDUNDANT = 1e-8


@dataclass(frozen=True)
class Wald:
    """The statistic χ² = b'V⁻¹b, for k estimates b with the covariance V."""

    #: NaN if there is nothing to test.
    chi2: float
    #: k
    count: int

    @classmethod
    def of(cls, estimates: Floats, covariance: Floats) -> Self:
        """Leave out the estimates that are NaN, have no variance, or follow from those before them."""
        tested = np.flatnonzero(np.isfinite(estimates) & (covariance.diagonal() > 0))
        if not len(tested):
            return cls(np.nan, 0)
        tested = tested[independent(covariance[np.ix_(tested, tested)], _REDUNDANT)]
        chi2 = estimates[tested] @ np.linalg.solve(covariance[np.ix_(tested, tested)], estimates[tested])
        return cls(float(chi2), len(tested))

    def as_f(self, freedom: float) -> tuple[float, float]:
        """Give F and its denominator's degrees of freedom, for a covariance that was estimated with ν of them.

        χ²·(ν − k + 1)/(νk) is F(k, ν − k + 1), which is Hotelling's correction as survey software applies it. Both
        are NaN if ν is too small for k estimates.
        """
        denominator = freedom - self.count + 1
        if not self.count or denominator <= 0:
            return np.nan, np.nan
        return self.chi2 * denominator / (freedom * self.count), denominator

    def p_value(self, freedom: float = np.inf) -> float:
        """Give the p-value: from χ² if the covariance is known, and otherwise from F."""
        if np.isinf(freedom):
            return chi2_p(self.chi2, self.count) if self.count else np.nan
        ratio, denominator = self.as_f(freedom)
        return float(fdtrc(self.count, denominator, ratio))
