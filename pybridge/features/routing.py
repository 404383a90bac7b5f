"""Controls whose gaps give a treatment away together, as when modules are dealt out by ballot and form."""

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.features.recodings import with_categories
from pybridge.numerics.algebra import side_by_side
from pybridge.numerics.groups import crossed
from pybridge.numerics.lasso import LinearLassos
from pybridge.numerics.matrix import Matrix
from pybridge.numerics.shapes import Shape

ROUTED = "has gaps that, with those of other columns, determine the treatment"

#: Gaps that explain this share of a category in a lasso are worth testing.
_REVEALED = 0.8
#: The correlation with the category at which a gap may be one of them.
_RELATED = 0.1
#: Of the largest share that any gap has in revealing it.
_LARGE_SHARE = 0.2
#: A gap that explains this share of the category by itself does most of the revealing.
_LEADING = 0.5
#: A gap follows from the routes through the questionnaire if they explain this share of it.
_FOLLOWS = 0.9
_MOST_ROUTES = 40


def routed_controls(matrix: Matrix, in_category: Mask, correlations: Floats, ignored: Mask) -> list[int]:
    """The predictors whose gaps determine who is in a category, and those whose gaps follow from theirs and from it.

    Other gaps that merely go with it, such as questions for internet users under an online mode, may be confounders.
    `correlations` are the matrix columns' with the category, and `ignored` marks the predictors not to be judged.
    """
    least = max(_RELATED, 5 / np.sqrt(matrix.height))  # five standard errors, in a small sample
    flags = np.flatnonzero((matrix.shape == Shape.GAP) & ~ignored[matrix.predictor])
    related = flags[np.abs(correlations[flags]) > least]
    found = np.empty(0, dtype=int)
    while len(related) > 1 and len(revealing := _revealing(matrix, flags, in_category * 1.0, correlations, least)):
        gaps = matrix.take(revealing)
        # One gap that comes close by itself is a near copy. Gaps that come close only together show a design.
        leads = np.max(correlations[revealing] ** 2) > _LEADING
        if leads and not with_categories(_patterns(gaps) * 1.0, in_category * 1).determines[0]:
            break
        pattern = _patterns(side_by_side(gaps, in_category[:, None]))
        frequent = np.argsort(-np.bincount(pattern), kind="stable")[:_MOST_ROUTES]
        routes = (pattern == frequent[:, None]).T * 1.0
        sums = matrix.cross(routes - routes.mean(axis=0))[related]
        explained = np.sum(sums**2 / routes.sum(axis=0), axis=1)
        follow = related[explained > _FOLLOWS * matrix.height * matrix.variances[related]]
        if not len(follow):
            break
        found = np.union1d(found, follow)
        flags = np.setdiff1d(flags, follow)
        related = np.setdiff1d(related, follow)
    return list(matrix.predictor[found].tolist())


def _patterns(dummies: Floats) -> Ints:
    """Number each row's combination of the dummies."""
    return crossed(*(dummies.T > 0))


def _revealing(matrix: Matrix, flags: Ints, target: Floats, correlations: Floats, least: float) -> Ints:
    """The flags that have a large share in a lasso that all but reproduces the target."""
    lasso = LinearLassos(matrix.subset(flags), np.empty(0, dtype=int), target[:, None], np.ones(matrix.height))
    only = np.zeros(1, dtype=int)
    deviations = np.sqrt(matrix.variances[flags])
    lasso.fit(least * matrix.height * target.std() * deviations[:, None], only)
    if lasso.refit_scores(only).var() >= (1 - _REVEALED) * target.var():
        return flags[:0]
    # Pratt's measure: standardised coefficient × correlation.
    in_play = flags[lasso.working]
    shares = np.abs(lasso.beta[:, 0] * deviations[lasso.working] * correlations[in_play])
    return np.asarray(in_play[shares > _LARGE_SHARE * shares.max(initial=0)])
