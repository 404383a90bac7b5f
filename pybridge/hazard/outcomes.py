"""The outcomes that a panel has by name, as person × wave grids. A column is the wave at which the event happens."""

from dataclasses import dataclass

import numpy as np

from pybridge.archive import Dataset
from pybridge.arrays import Ints, Mask
from pybridge.declarations.effects import EffectsOptions
from pybridge.errors import InputError, listing, nearest, spell
from pybridge.panels import Panel
from pybridge.panels.nonresponse import Nonresponse, gives_reasons
from pybridge.panels.status import Status

#: Name -> the kind of nonresponse, and how a label calls it.
KINDS = {
    "refusal": (Nonresponse.REFUSAL, "Refused"),
    "noncontact": (Nonresponse.NONCONTACT, "Not reached at"),
    "break_off": (Nonresponse.BREAK_OFF, "Broke off"),
    "other": (Nonresponse.OTHER, "Other nonresponse at"),
    "unknown_eligibility": (Nonresponse.UNKNOWN_ELIGIBILITY, "Eligibility unknown at"),
}
NAMES = ("dropout", "attrition", "return", *KINDS)
#: The waves for which someone must have stayed away to have left for good, where the panel has no exit rule.
FOLLOW_UP = 3


@dataclass(frozen=True, eq=False)
class PanelOutcome:
    """An event in a panel, with who can have it and where it can be seen."""

    name: str
    label: str
    #: Who is at risk, in words that complete "among".
    among: str
    #: Person × wave: whether it can be told if the event happened. All other cells are censored.
    observed: Mask
    happened: Mask
    #: Person × wave: in the state from which the event can happen at the next wave.
    exposed: Mask
    #: Whether someone can have the event again.
    recurs: bool = True
    notes: tuple[str, ...] = ()

    @property
    def at_risk(self) -> Mask:
        """Person × wave, for all waves but the last: exposed at this wave, and observed at the next."""
        at_risk = self.exposed[:, :-1] & self.observed[:, 1:]
        if not self.recurs:
            at_risk &= ~np.logical_or.accumulate(self.happened & self.exposed_before, axis=1)[:, :-1]
        return at_risk

    @property
    def exposed_before(self) -> Mask:
        """Person × wave: exposed at any earlier wave."""
        before = np.zeros_like(self.exposed)
        before[:, 1:] = np.logical_or.accumulate(self.exposed, axis=1)[:, :-1]
        return before


def named_outcome(panel: Panel, name: str, misses: int | None = None) -> PanelOutcome:
    """Give the outcome of this name, or refuse if the panel cannot have it."""
    name = name.casefold()
    if name not in NAMES:
        raise InputError(
            f"Over a panel's waves the outcome is a kind of participation, not '{name}'. "
            f"{nearest(name, NAMES)} For an answer that people gave, use the analysis robustness, which allows for "
            f"attrition, or name the wave whose respondents to use with {spell('effects.at_wave')}.",
            option="effects.outcome",
        )
    if len(panel.waves) < 2:
        raise InputError(
            f"{panel.name} has one wave, so nobody has had the chance to drop out. Add a later wave's file, or give a "
            "table that holds the outcome as a column."
        )
    if name == "dropout":
        return dropout(panel)
    if name == "attrition":
        return attrition(panel, misses)
    return returning(panel) if name == "return" else competing(panel, name)


def dropout(panel: Panel) -> PanelOutcome:
    """Define the event that a respondent misses the next wave, whether or not they return later."""
    observed = panel.at_risk & _counted(panel)
    return PanelOutcome(
        "dropout", "Missed the next wave", "each wave's respondents", observed, panel.missed & observed, panel.answered
    )


def attrition(panel: Panel, misses: int | None) -> PanelOutcome:
    """Define the event of leaving for good, or of missing `misses` waves in a row. It is dated at the first absence.

    A wave counts only if enough waves follow it, whatever the person did. Keeping those who are seen to answer, while
    the absent are still in doubt, would make the last waves look safer than they are.
    """
    asked = followed(panel)
    waves_left = np.cumsum(asked[:, ::-1], axis=1)[:, ::-1]
    longest = int(waves_left[:, 1:][panel.answered[:, :-1]].max(initial=1))
    if misses and misses > longest:
        raise InputError(
            f"Nobody is followed for {misses} waves after an answer; the most is {longest}. Lower "
            f"{spell('effects.misses')}.",
            option="effects.misses",
            value=longest,
        )
    follow_up = misses or max(min(panel.recipe.exit_after or FOLLOW_UP, longest), 1)
    observed = asked & (waves_left >= follow_up)
    if misses:
        absent = _misses_ahead(panel.answered, asked) >= misses
        label = f"Left, or missed {misses} waves in a row" if misses > 1 else "Left, or missed a wave"
    else:
        absent = ~np.logical_or.accumulate(panel.answered[:, ::-1], axis=1)[:, ::-1]
        label = "Left for good"
    meaning = "" if misses else "Leaving for good means never answering again in these data. "
    note = f"{meaning}An absence counts only if it could be followed for {follow_up} waves; later ones are censored."
    among = "each wave's respondents who had not left before" if misses else "each wave's respondents"
    notes = (note,) if follow_up > 1 else ()
    return PanelOutcome(
        "attrition", label, among, observed, absent & observed, panel.answered, recurs=False, notes=notes
    )


def returning(panel: Panel) -> PanelOutcome:
    """Define the event that a former respondent who missed a wave answers the next."""
    has_answered = np.logical_or.accumulate(panel.answered, axis=1)
    away = (panel.status == Status.NOT_RESPONDED) & has_answered
    observed = panel.invited & _counted(panel)
    among = "former respondents who missed a wave and were invited again"
    return PanelOutcome("return", "Answered the next wave", among, observed, panel.answered & observed, away)


def competing(panel: Panel, name: str) -> PanelOutcome:
    """Define one kind of nonresponse as the event, against a response.

    With the other kinds censored, a binary logit estimates that kind's equation of the multinomial logit (Begg and
    Gray 1984), which is the usual model for competing events in discrete time (Allison 1982).
    """
    kind, verb = KINDS[name]
    if kind not in panel.nonresponse_kinds:
        known = [other for other, (its_kind, _) in KINDS.items() if its_kind in panel.nonresponse_kinds]
        cause = f"The recipe does not say which status codes mean {name}"
        remedy = f"List them under {spell('panel.status.kinds')}"
        if not panel.recipe.status.column:
            cause = f"No status column tells {name} from other misses"
            remedy = f"Name one with {spell('panel.status.column')} and its codes with {spell('panel.status.kinds')}"
        raise InputError(
            f"{cause}. {remedy}, or choose {listing(['dropout', 'attrition', 'return', *known], len(NAMES))}.",
            option="effects.outcome",
            value="dropout",
        )
    counted = _counted(panel) & np.array([gives_reasons(kinds) for kinds in panel.nonresponse.T])
    happened = (panel.nonresponse == kind) & counted
    observed = happened | (panel.answered & counted)
    note = f"This compares {name} with a response. Other misses, and waves without reasons for a miss, are censored."
    return PanelOutcome(
        name, f"{verb} the next wave", "each wave's respondents", observed, happened, panel.answered, notes=(note,)
    )


def followed(panel: Panel) -> Mask:
    """Person × wave: invited, or gone although the design would have invited them."""
    planned = np.column_stack([panel.planned(wave) for wave in range(len(panel.waves))])
    return np.asarray(panel.eligible & planned & _counted(panel))


def waves_away(panel: Panel) -> Ints:
    """Person × wave: the waves missed since the last answer, this one included."""
    missed = np.cumsum(panel.missed, axis=1)
    return np.asarray(missed - np.maximum.accumulate(np.where(panel.answered, missed, 0), axis=1))


def _misses_ahead(answered: Mask, asked: Mask) -> Ints:
    """Person × wave: the misses from this wave on, up to the next answer. Waves without an invitation are passed."""
    ahead = np.zeros((len(asked), asked.shape[1] + 1), dtype=int)
    for wave in reversed(range(asked.shape[1])):
        ahead[:, wave] = np.where(answered[:, wave], 0, ahead[:, wave + 1] + asked[:, wave])
    return ahead[:, :-1]


def _counted(panel: Panel) -> Mask:
    """For each wave, whether the recipe lets its outcome count."""
    return ~np.isin(np.arange(len(panel.waves)), list(panel.skipped))


def needs_waves(table: Dataset, options: EffectsOptions) -> bool:
    """Whether the outcome is none of the table's own, but one that a panel has by name."""
    outcome = options.outcome
    return outcome.casefold() in NAMES and outcome not in table and outcome not in options.variables
