"""Which variables the weights adjust for, and how firmly."""

from bisect import insort
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pybridge.arrays import Floats, Mask
from pybridge.features.groups import FEWEST_TO_ESTIMATE
from pybridge.numerics import matrix
from pybridge.numerics.selection import Selector
from pybridge.panels import Panel
from pybridge.weighting.interactions import interactions
from pybridge.weighting.leaving import LeavingEvidence, LeavingScreen
from pybridge.weighting.predictors import Auxiliary, Occasions, history

#: Of more candidates, only this many are kept: those that go most with leaving.
_MOST_KEPT = 400
#: The most occasions that the lassos see, evenly spread, and the most cells of occasions × variables.
_LASSO_ROWS = 20_000
_LASSO_CELLS = 2_500_000
_MOST_ACTING_ONCE = 5
#: The lassos' choices take at most this many columns.
_MOST_CHOSEN_COLUMNS = 150
#: The other variables add at most this many, and one for this many respondents. Their room does not depend on how many
#: were chosen, or one more choice would push a whole variable out of the weights.
_MOST_OTHER_COLUMNS = 100
_PEOPLE_A_COLUMN = 10
#: The ridge is the one of least error if the chosen columns explain as much of an outcome as they leave unexplained,
#: and all the others a tenth of that (Ben-Michael, Feller, Hirshberg and Zubizarreta 2021).
_UNCHOSEN_RIDGE = 10
#: The least ridge holds a total back as if one more respondent spoke against it, which spares tiny categories.
_LEAST_RIDGE = 1


@dataclass(frozen=True, eq=False)
class AuxiliarySelection:
    """The variables that the weights use: in full if they were chosen, and else in part, under a stronger ridge."""

    used: list[Auxiliary]
    #: The names of those that predict leaving or a key variable, and of the key variables among the candidates.
    chosen: frozenset[str]
    #: The chosen whose answers change. Each is used twice: as last known, and as on joining.
    changing: list[Auxiliary]
    #: How many columns all the candidates that were not chosen have.
    unchosen_width: int
    #: The candidates that were kept but are not used.
    unused: list[Auxiliary]
    candidate_count: int
    #: The names of those whose totals are met all but exactly.
    exact: frozenset[str] = frozenset()

    @property
    def answers(self) -> list[Auxiliary]:
        return [predictor for predictor in self.used if not predictor.is_history]

    @cached_property
    def chosen_columns(self) -> Mask:
        is_chosen = np.array([predictor.name in self.chosen for predictor in self.used], dtype=bool)
        return np.repeat(is_chosen, [predictor.width for predictor in self.used])

    def columns_shared_with(self, other: "AuxiliarySelection") -> Mask:
        is_shared = np.array([predictor in other.used for predictor in self.used], dtype=bool)
        return np.repeat(is_shared, [predictor.width for predictor in self.used])

    def ridge(self, predictors: Sequence[Auxiliary], variances: Floats) -> Floats:
        """Give the ridge for each column of these predictors, from the columns' variances."""
        scales = dict.fromkeys(self.chosen, self.chosen_columns.sum()) | dict.fromkeys(self.exact, 0)
        by_predictor = [scales.get(each.name, _UNCHOSEN_RIDGE * self.unchosen_width) for each in predictors]
        return np.asarray(_LEAST_RIDGE + np.repeat(by_predictor, [each.width for each in predictors]) * variances)

    def without(self, names: Collection[str]) -> "AuxiliarySelection":
        """Leave out these variables, which are named in lower case, and their crossings."""
        return replace(
            self,
            used=[each for each in self.used if not each.rests_on(names)],
            changing=[each for each in self.changing if not each.rests_on(names)],
        )

    def known_unasked(self) -> "AuxiliarySelection":
        """Keep the variables that are known even of those who never answered."""
        return self.without({predictor.name.casefold() for predictor in self.used if predictor.from_answers})

    def with_exact(self, predictors: Sequence[Auxiliary]) -> "AuxiliarySelection":
        """Add variables whose last known values are calibrated on at every step."""
        names = {each.name for each in predictors}
        return replace(
            self,
            used=[*self.used, *predictors],
            chosen=self.chosen | names,
            changing=[*self.changing, *predictors],
            exact=self.exact | names,
        )


def select(
    panel: Panel,
    occasions: Occasions,
    candidates: Iterable[Auxiliary],
    keys: Sequence[Auxiliary],
    always: Collection[str],
    members: Mask,
) -> AuxiliarySelection:
    """Choose, over all waves, what predicts leaving and what predicts the next answer to a key variable.

    Only the answers of `members` count. The candidates named in `always` are chosen in any case.
    """
    screen = LeavingScreen(panel, replace(occasions, answered=occasions.answered & members[occasions.person]))
    always = {name.casefold() for name in always}
    ranked, widths = _ranked(screen, candidates, always)
    significant = 2 + np.log10(max(len(widths), 1))  # 1%, with Bonferroni's correction

    ranked = [(each.as_codes() if evidence.as_codes > significant else each, evidence) for each, evidence in ranked]
    predictors = [screen.with_dead_ends_merged(predictor) for predictor, _ in ranked]
    past = list(history(panel, occasions))
    merged_away = {each.name for each in predictors if each.is_merged_away}
    picked = _lasso_choices(screen, occasions, [*past, *predictors], keys)
    # A lasso over all waves can miss what matters at one wave only.
    acting_once = [
        predictor.name
        for predictor, evidence in ranked
        if evidence.in_one_wave > max(significant, evidence.over_all_waves) and predictor.name not in picked
    ]
    picked = picked.union(acting_once[:_MOST_ACTING_ONCE]) - merged_away

    answers = [each for each in predictors if each.name.casefold() in always]
    others = [each for each in predictors if each.name in picked and each not in answers]
    answers += _first_that_fit(others, _MOST_CHOSEN_COLUMNS)
    answers += interactions(screen, occasions, answers)
    changing = [each for each in answers if each.changes(occasions)]
    chosen = [each for each in past if each.name in picked]
    chosen += [*answers, *(each.as_on_joining(occasions) for each in changing)]
    chosen_names = frozenset(each.name for each in chosen)

    respondents = np.median(panel.answered[members].sum(axis=0))
    room = min(_MOST_OTHER_COLUMNS, respondents // _PEOPLE_A_COLUMN)
    unchosen = [each for each in predictors if each.name not in chosen_names]
    filling = _first_that_fit(unchosen, room)
    return AuxiliarySelection(
        used=chosen + filling,
        chosen=chosen_names,
        changing=changing,
        unchosen_width=sum(width for name, width in widths.items() if name not in chosen_names),
        unused=unchosen[len(filling) :],
        candidate_count=len(widths),
    )


def _ranked(
    screen: LeavingScreen, candidates: Iterable[Auxiliary], always: Collection[str]
) -> tuple[list[tuple[Auxiliary, LeavingEvidence]], dict[str, int]]:
    """Give the strongest candidates in order, and the widths of all."""

    def rank(pair: tuple[Auxiliary, LeavingEvidence]) -> tuple[bool, float]:
        return pair[0].name.casefold() not in always, -pair[1].strength

    ranked: list[tuple[Auxiliary, LeavingEvidence]] = []
    widths = {}
    for predictor in candidates:
        evidence = screen.evidence(predictor)
        widths[predictor.name] = predictor.width
        insort(ranked, (predictor, evidence), key=rank)
        del ranked[_MOST_KEPT:]
    return ranked, widths


def _first_that_fit(predictors: list[Auxiliary], columns: float) -> list[Auxiliary]:
    """Take the first few, with no more than this many columns."""
    return predictors[: np.count_nonzero(np.cumsum([each.width for each in predictors]) <= columns)]


def _lasso_choices(
    screen: LeavingScreen, occasions: Occasions, offered: list[Auxiliary], keys: Sequence[Auxiliary]
) -> set[str]:
    """Fit linear lassos on the answered occasions of all waves, with a dummy for each wave in every model."""
    if len(screen.rows) < FEWEST_TO_ESTIMATE or not offered:
        return set()
    most_rows = min(_LASSO_ROWS, _LASSO_CELLS // len(offered))
    taken = np.unique(np.linspace(0, len(screen.rows) - 1, most_rows).astype(int))
    rows = screen.rows[taken]
    wave = screen.wave[taken]
    columns = [
        matrix.Predictor(each.numbers_at(rows), "categories" if each.values is None else "number") for each in offered
    ]
    shapes = matrix.build_matrix([*columns, matrix.Predictor(wave * 1.0, "categories")], len(rows))
    is_wave = shapes.predictor == len(offered)
    selector = Selector(shapes, optional=np.flatnonzero(~is_wave), kept=np.flatnonzero(is_wave))

    chosen = selector.for_targets(screen.lost[taken], np.ones(len(rows)))
    next_rows = occasions.row[occasions.person[rows], wave + 1]
    names = {each.name.casefold() for each in offered}
    for key in keys:
        answers = key.codes[next_rows]
        known = (next_rows >= 0) & (answers < len(key.bands) - 1)
        predicts_itself = key.name.casefold() in names and (answers == key.codes[rows])[known].all()
        if known.sum() >= FEWEST_TO_ESTIMATE and key.width and not predicts_itself:
            # A number counts by its band, which no outlier can move far.
            targets = key.shapes[answers] if key.values is None else key.bands[answers, None] * 1.0
            chosen += selector.for_targets(targets, known * 1.0)
    return {offered[position].name for position in shapes.predictor[np.concatenate(chosen)] if position < len(offered)}
