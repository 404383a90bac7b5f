"""The allowance for slips: a few miscoded cells or stragglers must flip no decision."""

import numpy as np

from pybridge.arrays import Floats, Mask

#: The share of all rows in which a recoding may disagree with its source.
RECODING_SLIPS = 0.01
#: The share of the group concerned that may contradict when something was measured.
TIMING_SLIPS = 0.05
#: The Poisson log-likelihood ratio that rules out chance. It is reached if 15 cases are expected and none is seen,
#: which happens by chance in one of three million groups.
EVIDENCE = 15
#: No pattern in who answers is read from fewer people than this.
FEWEST_FOR_A_PATTERN = 30
#: Fewer people than this are not taken for a group that stops or joins together.
FEWEST_IN_A_GROUP = 20


def is_absent(observed: Floats, expected: Floats, slips: float) -> Mask:
    """Whether a kind of case does not occur: the count is within the slips, and too far below `expected` for chance."""
    log_ratio = np.log(np.maximum(expected, 1) / np.maximum(observed, 1))
    evidence = expected - observed - observed * log_ratio
    return np.asarray(are_slips(observed, expected, slips) & (evidence >= EVIDENCE))


def are_slips(observed: Floats, expected: Floats, slips: float) -> Mask:
    """Whether the count is at most that share of the expected one, allowing two standard deviations for chance."""
    allowed = slips * expected
    return np.asarray(observed <= allowed + 2 * np.sqrt(allowed))
