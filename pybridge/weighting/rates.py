"""AAPOR's outcome rates (Standard Definitions, 10th edition), retention, and the flows between waves."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints, Mask
from pybridge.features.known import answered_on_joining
from pybridge.panels import Nonresponse, Panel, Status
from pybridge.panels.nonresponse import gives_reasons

#: Where a person stands at a wave, in the order in which the chart stacks them.
STATES = ("answered", "missed", "not invited", "left the panel", "out of scope")
NEW = "not yet joined"
RESPONSE_RATES = ("rr1", "rr2", "rr3", "rr4", "rr5", "rr6")
COOPERATION_RATES = ("coop1", "coop2", "coop3", "coop4")
REFUSAL_RATES = ("ref1", "ref2", "ref3")
CONTACT_RATES = ("con1", "con2", "con3")
RETENTION = ("retention", "cumulative_retention", "unbroken_retention")


def available_rates(panel: Panel) -> list[str]:
    """List the rates that the panel's codes can give."""
    kinds = set(panel.nonresponse_kinds)
    rates = list(RESPONSE_RATES)
    if Nonresponse.NONCONTACT in kinds and Nonresponse.REFUSAL in kinds:
        rates += COOPERATION_RATES
    if Nonresponse.REFUSAL in kinds:
        rates += REFUSAL_RATES
    if Nonresponse.NONCONTACT in kinds:
        rates += CONTACT_RATES
    return [*rates, *RETENTION]


def rates_table(panel: Panel, groups: Ints, names: list[str], design_weights: Floats | None) -> pd.DataFrame:
    """Give a row for each wave and group that has anybody to count. `groups` has each person's position in `names`."""
    rates = available_rates(panel)
    counts = _sums(panel, groups, len(names), np.ones(len(groups)))
    keys = pd.MultiIndex.from_product([panel.waves, names], names=["wave", "group"]).to_frame(index=False)
    # Where a wave's misses have no reasons, every one of them would pass for a noncontact.
    has_reasons = np.repeat([gives_reasons(kinds) for kinds in panel.nonresponse.T], len(names))

    def rates_of(sums: pd.DataFrame) -> pd.DataFrame:
        table = _rates(sums)
        table.loc[~has_reasons, [*COOPERATION_RATES, *REFUSAL_RATES, *CONTACT_RATES]] = np.nan
        return table[rates]

    parts = [keys, counts[_shown(panel)].astype(int), rates_of(counts)]
    if design_weights is not None:
        parts.append(rates_of(_sums(panel, groups, len(names), design_weights)).add_suffix("_weighted"))
    return pd.concat(parts, axis=1)[counts["eligible"] + counts["ineligible"] > 0].reset_index(drop=True)


def _shown(panel: Panel) -> list[str]:
    kinds = ["refusal", "noncontact", "other", "unknown_eligibility", "unspecified"] if panel.nonresponse_kinds else []
    return ["eligible", "issued", "responded", "complete", "partial", "not_responded", *kinds, "ineligible"]


def _cases(panel: Panel) -> Iterator[dict[str, Mask]]:
    """Say for each wave who is counted under each heading."""
    answered_first = answered_on_joining(panel)
    all_eligible = panel.eligible
    ever_missed = np.zeros(len(panel.ids), dtype=bool)
    answered_before = np.zeros(len(panel.ids), dtype=bool)
    member_before = np.zeros(len(panel.ids), dtype=bool)
    for wave in range(len(panel.waves)):
        status = panel.status[:, wave]
        kind = panel.nonresponse[:, wave]
        answered = panel.answered[:, wave]
        eligible = all_eligible[:, wave]
        ever_missed = ever_missed | (eligible & ~answered)
        started = eligible & answered_first
        yield {
            "eligible": eligible,
            "issued": answered | panel.missed[:, wave],
            "responded": answered,
            "complete": status == Status.RESPONDED,
            "partial": status == Status.PARTIAL,
            "not_responded": panel.missed[:, wave],
            "refusal": (kind == Nonresponse.REFUSAL) | (kind == Nonresponse.BREAK_OFF),
            "noncontact": kind == Nonresponse.NONCONTACT,
            "other": kind == Nonresponse.OTHER,
            "unknown_eligibility": kind == Nonresponse.UNKNOWN_ELIGIBILITY,
            "unspecified": kind == Nonresponse.UNSPECIFIED,
            "ineligible": (status == Status.INELIGIBLE) & member_before,
            "answered_before": answered_before & eligible,
            "answered_both": answered_before & answered,
            "started": started,
            "started_and_answered": started & answered,
            "never_missed": started & ~ever_missed,
        }
        answered_before = answered
        member_before = eligible | (status == Status.NOT_INVITED)


def _sums(panel: Panel, groups: Ints, count: int, weights: Floats) -> pd.DataFrame:
    """Add up the weights, in a row for each wave and group and a column for each heading."""
    by_wave = [
        {heading: np.bincount(groups[who], weights[who], count) for heading, who in cases.items()}
        for cases in _cases(panel)
    ]
    return pd.DataFrame({heading: np.concatenate([sums[heading] for sums in by_wave]) for heading in by_wave[0]})


def _rates(sums: pd.DataFrame) -> pd.DataFrame:
    """Work out the rates from the weighted counts. One whose denominator is 0 is empty."""
    complete = sums["complete"]  # I
    responded = sums["responded"]  # I + P
    refusal = sums["refusal"]  # R
    unknown = sums["unknown_eligibility"]  # UH + UO
    issued = sums["issued"]  # I + P + R + NC + O + UH + UO
    known_eligible = issued - unknown
    # A miss for which the codes give no reason is no known contact.
    contacted = responded + refusal + sums["other"]
    # AAPOR's e by proportional allocation: the unknown are eligible as often as the cases that were resolved.
    eligibility = known_eligible / (known_eligible + sums["ineligible"])
    estimated_eligible = known_eligible + (eligibility * unknown).fillna(0)
    return pd.DataFrame(
        {
            "rr1": complete / issued,
            "rr2": responded / issued,
            "rr3": complete / estimated_eligible,
            "rr4": responded / estimated_eligible,
            "rr5": complete / known_eligible,
            "rr6": responded / known_eligible,
            "coop1": complete / contacted,
            "coop2": responded / contacted,
            "coop3": complete / (responded + refusal),
            "coop4": responded / (responded + refusal),
            "ref1": refusal / issued,
            "ref2": refusal / estimated_eligible,
            "ref3": refusal / known_eligible,
            "con1": contacted / issued,
            "con2": contacted / estimated_eligible,
            "con3": contacted / known_eligible,
            "retention": sums["answered_both"] / sums["answered_before"],
            "cumulative_retention": sums["started_and_answered"] / sums["started"],
            "unbroken_retention": sums["never_missed"] / sums["started"],
        }
    )


def flows_table(panel: Panel) -> pd.DataFrame:
    """Count the people who went from each state at the wave before to each state at a wave."""
    conditions = [
        panel.answered,
        panel.status == Status.NOT_RESPONDED,
        panel.status == Status.NOT_INVITED,
        panel.status == Status.EXITED,
        panel.status != Status.NOT_RECRUITED,
    ]
    names = [*STATES, NEW]
    states = np.select(conditions, np.arange(len(STATES), dtype=np.int8), np.int8(len(STATES)))
    before = np.full(len(states), len(STATES))
    rows: list[dict[str, Any]] = []
    for wave, now in zip(panel.waves, states.T, strict=True):
        counts = np.bincount(before * len(names) + now, minlength=len(names) ** 2).reshape(len(names), -1)
        rows += [
            {"wave": wave, "from": names[origin], "to": names[destination], "people": counts[origin, destination]}
            for origin, destination in np.argwhere(counts[:, : len(STATES)])
        ]
        before = now.astype(int)
    return pd.DataFrame(rows)
