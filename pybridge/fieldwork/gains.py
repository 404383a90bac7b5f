"""How many of those who missed the last wave a contact list would have reached."""

import numpy as np
import pandas as pd

from pybridge.arrays import Mask
from pybridge.fieldwork.reasons import misses_in_a_row
from pybridge.panels import Panel
from pybridge.prediction.coming import ComingWave
from pybridge.prediction.metrics import GRID, Ranking


def within_reach(answered: Mask, missed: Mask, answered_within: int | None) -> Mask:
    """Mark those with fewer misses in a row than `answered_within`. With 0 or None, everybody is within reach."""
    return np.asarray(misses_in_a_row(answered, missed) < (answered_within or np.inf))


def gains_curves(
    panel: Panel, coming: ComingWave, answered: Mask, missed: Mask, answered_within: int | None
) -> pd.DataFrame:
    """Draw the gains of the latest ordinary wave, from the risks known before it.

    As on the list, people out of reach are passed over.

    `x` is the share of all invited members contacted and `y` the share of all misses reached, so `y` need not reach 1.
    `contacted` and `reached` are the same in people.
    """
    for wave in sorted(set(coming.past) & set(range(len(panel.waves))) - set(coming.shocks), reverse=True):
        known = coming.past[wave]
        reachable = within_reach(answered[known.people, :wave], missed[known.people, :wave], answered_within)
        listed = known.asked & reachable
        misses = known.missed[listed]
        if misses.all() or not misses.any():
            continue
        orders = {"recommended": known.risk, "missed-last": ~known.answered_last * 1.0, "by lot": 0 * known.risk}
        contacted = np.minimum(GRID * known.asked.sum(), listed.sum())
        curves = []
        for name, risk in orders.items():
            reached = Ranking.of(risk[listed], misses).gains(contacted / listed.sum()) * misses.sum()
            shares = {"x": GRID, "y": reached / known.missed[known.asked].sum()}
            names = {"learner": name, "wave": panel.waves[wave], "curve": "gains"}
            curves.append(pd.DataFrame(names | shares | {"contacted": contacted, "reached": reached}))
        return pd.concat(curves, ignore_index=True)
    return pd.DataFrame()
