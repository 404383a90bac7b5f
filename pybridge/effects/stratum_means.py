"""Each term's mean within the strata, as one more candidate control (Mundlak 1978).

A treatment is often assigned with chances that differ by stratum. Among many small strata a lasso finds only a few
dummies, and the rest confound. The one column of means does the work of all the dummies.
"""

from collections.abc import Iterator

import numpy as np

from pybridge.arrays import Floats
from pybridge.columns import Variable
from pybridge.effects.candidates import Candidate
from pybridge.effects.terms import Term
from pybridge.numerics.distributions import chi2_p

#: Means that differ by chance alone would only take variation from the term.
_SIGNIFICANCE = 0.01


def stratum_means(name: str, strata: Floats, terms: list[Term]) -> Iterator[Candidate]:
    """Yield a candidate for each term whose mean differs between the strata, which the column `name` holds."""
    _, stratum, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    for term in terms if len(sizes) > 2 else ():
        values = term.column()
        means = (np.bincount(stratum, values) / sizes)[stratum]
        statistic = len(values) * means.var() / (values.var() or 1)
        if chi2_p(statistic, len(sizes) - 1) < _SIGNIFICANCE:
            yield Candidate(Variable(f"mean of {term.name} by {name}"), factors=(name,), product=means)
