"""The allowance for slips: a few miscoded cells or stragglers must flip no decision."""

import numpy as np

from pybridge.arrays import Floats, Mask

#: The share of all rows in which a recoding may disagree with its source.
RECODING_SLIPS = 0.01
#: The share of the group concerned that may contradict when something was measured.
TIMING_SLIPS = 0.05
#: The log-likelihood ratio that rules out chance. No case where 15 are expected happens once in three million groups.
EVIDENCE = 15
#: A pattern in who answers is not read from fewer people, and a group that stops or joins is no smaller.
FEWEST_FOR_A_PATTERN = 30
FEWEST_IN_A_GROUP = 20


def is_absent(observed: Floats, expected: Floats, slips: float) -> Mask:
    """Whether the cases that were observed are mere slips, where so many were expected that this is no chance."""
    log_ratio = np.log(np.maximum(expected, 1) / np.maximum(observed, 1))
    evidence = expected - observed - observed * log_ratio
    return np.asarray(are_slips(observed, expected, slips) & (evidence >= EVIDENCE))


def are_slips(observed: Floats, expected: Floats, slips: float) -> Mask:
    """Whether the count is at most that share of the expected one, allowing two standard deviations for chance."""
    allowed = slips * expected
    return np.asarray(observed <= allowed + 2 * np.sqrt(allowed))
