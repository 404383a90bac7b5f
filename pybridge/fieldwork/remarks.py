"""Notes that several of the fieldwork analyses give."""

from collections.abc import Mapping

from pybridge.columns import show
from pybridge.errors import spell
from pybridge.features.decisions import Decision
from pybridge.panels import Panel
from pybridge.prediction.shocks import shock_notes
from pybridge.wording import quoted


def unfinished_wave(panel: Panel, shocks: Mapping[int, float]) -> list[str]:
    """Say so if the last wave looks unfinished. `panel` holds the closed waves."""
    last = len(panel.waves) - 1
    if last not in shocks or panel.with_open_wave:
        return []
    return [
        f"Wave {show(panel.waves[last])} looks unfinished: it has {shocks[last]:.0%} fewer respondents than usual, so "
        f"it is treated as a passing shock. If it is still in the field, say so with {spell('panel.open_wave', True)}."
    ]


def earlier_shocks(panel: Panel, shocks: Mapping[int, float]) -> list[str]:
    """Tell of the passing shocks before the last wave, which has a note of its own. `panel` includes any open wave."""
    return shock_notes(panel, {wave: share for wave, share in shocks.items() if wave < len(panel.waves) - 1})


def waves_ahead(count: int) -> str:
    return "1 wave ahead" if count == 1 else f"{count} waves ahead"


def as_sentence(decision: Decision) -> str:
    """A decision that bears on the result, for its notes."""
    subject = f"{quoted(decision.column)} is " if decision.column else ""
    remedy = f"; {spell(decision.option)} changes that" if decision.option else ""
    return f"{subject}{decision.decision}, because {decision.reason}{remedy}."
