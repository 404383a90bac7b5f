"""The term that the controls change most, if they change one enough to alter what a reader would conclude."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pybridge.effects.attribution import OTHERS

#: A change is large if it is this share of the larger of the two estimates, and an unadjusted standard error too.
_LARGE_SHARE = 1 / 3
#: Of all that moves the term its way, controls are named until they make this share, and none for less than the next.
_ENOUGH = 0.8
_SLIGHT = 0.07
_MOST_NAMED = 4


@dataclass(frozen=True)
class LargeChange:
    term: str
    #: The controls that make it, the largest first. There are none if it is spread thinly over many.
    controls: list[str]
    #: Their share in the contributions that point the way of the change.
    share: float
    #: How many further terms are changed much.
    further: int


def large_change(table: pd.DataFrame, moved_by: pd.DataFrame, level: float) -> LargeChange | None:
    """Only the controls' contributions count, since a logit's change of scale alters no conclusion."""
    of_controls = moved_by[(moved_by["source"] != "") | (moved_by["control"] == OTHERS)]
    by_controls = of_controls.groupby("term")["contribution"].sum()
    terms = table.set_index("term").loc[by_controls.index]
    sizes = terms[["estimate", "unadjusted"]].abs().max(axis=1)
    change = np.minimum((terms["estimate"] - terms["unadjusted"]).abs(), by_controls.abs())
    in_errors = change / terms["unadjusted_std_error"]
    either_is_clear = terms[["p_value", "unadjusted_p_value"]].min(axis=1) < 1 - level
    is_large = either_is_clear & (change >= _LARGE_SHARE * sizes) & (in_errors >= 1)
    if not is_large.any():
        return None
    term = str(in_errors[is_large].idxmax())
    contributions = of_controls[of_controls["term"] == term].set_index("control")["contribution"]
    its_way = (contributions * np.sign(by_controls[term])).clip(lower=0)
    shares = (its_way / its_way.sum()).drop(OTHERS, errors="ignore").nlargest(_MOST_NAMED)
    named = shares[(shares >= _SLIGHT) & (shares.cumsum() - shares < _ENOUGH)]
    return LargeChange(term, named.index.tolist(), float(named.sum()), int(is_large.sum()) - 1)
