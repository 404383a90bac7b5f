"""Which waves may be learned from when a wave is predicted."""

from datetime import date

from dateutil.relativedelta import relativedelta

from pybridge.errors import InputError, listing, spell
from pybridge.panels import Panel

OWN = "own"


def outcome_waves(panel: Panel) -> list[int]:
    """The positions of the waves that have something before them and an outcome to use."""
    return [wave for wave in range(1, len(panel.waves)) if wave not in panel.skipped]


def available(source: Panel, target: Panel, rule: str, wave: int) -> tuple[int, ...]:
    """The source's waves whose outcomes a rule allows for the target's wave at this position."""
    if rule == OWN:
        return tuple(earlier for earlier in outcome_waves(source) if earlier < wave)
    start = _dates(target)[wave][0]
    if rule == "life-cycle":
        start = _dates(source)[0][0] + relativedelta(start, _dates(target)[0][0])
    # A wave's predictors hold the outcomes of all waves before it, so those must have ended too.
    ends = [end for _, end in _dates(source)]
    return tuple(earlier for earlier in outcome_waves(source) if max(ends[: earlier + 1]) < start)


def _dates(panel: Panel) -> list[tuple[date, date]]:
    if undated := [wave for wave in panel.waves if wave not in panel.dates]:
        raise InputError(
            "Training one panel on another needs fieldwork dates, "
            f"and {panel.name} has none for wave {listing(undated)}. "
            f"Give them with {spell('panel.dates')} or {spell('panel.fieldwork')}.",
            option="panel.dates",
        )
    return [panel.dates[wave] for wave in panel.waves]
