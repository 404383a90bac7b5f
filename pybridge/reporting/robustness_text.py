"""The reply to a referee: what attrition does to a finding, and under which assumptions.

No sentence here says that there is no bias. Each says how much its assumptions allow.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pybridge.columns import show
from pybridge.reanalysis.check import RobustnessCheck
from pybridge.reanalysis.trials import TrialCheck
from pybridge.wording import amount, capitalised, counted, figures, fixed, p_phrase, p_text, percent, quoted, series

#: The paragraph speaks of at most this many terms. The table has all.
_MOST_TERMS = 3


@dataclass(frozen=True)
class TermFormat:
    """Formats one term's figures, all to the decimals that its standard error calls for."""

    error: float
    level: float

    def __call__(self, value: float) -> str:
        return figures([value], self.error, 2 if self.error >= 0.1 else 3)[0]

    def between(self, low: float, high: float) -> str:
        return f"{self(low)} to {self(high)}"

    def interval(self, low: float, high: float) -> str:
        return f"{amount(100 * self.level)}% CI {self.between(low, high)}"


def term_format(check: RobustnessCheck, place: int) -> TermFormat:
    return TermFormat(float(check.reweighting.table["std_error"].iloc[place]), check.options.level)


def reported(check: RobustnessCheck) -> list[int]:
    """Give the positions of the finding's terms that could be estimated."""
    return [place for place in check.model.focus if np.isfinite(check.reweighting.table["estimate"].iloc[place])]


def model_in_words(check: RobustnessCheck) -> str:
    """Describe the model, as in "a linear regression of “Income” at wave 2019"."""
    model = check.model
    first, last = (show(model.panel.waves[wave]) for wave in (model.waves[0], model.last))
    kind = "the mean" if not model.terms else "a logit" if model.is_logit else "a linear regression"
    outcome = quoted(model.outcome.label)
    return {
        "wave": f"{kind} of {outcome} at wave {last}",
        "pooled": f"{kind} of {outcome}, pooled over waves {first} to {last}",
        "change": f"{kind} of the change in {outcome} from wave {first} to wave {last}",
        "within": f"a regression of {outcome} with fixed effects for persons, over waves {first} to {last}",
    }[model.form]


def headline(check: RobustnessCheck) -> str:
    """Give the answer in one sentence: for a trial's arms, and otherwise for the finding's first term."""
    if not (terms := reported(check)):
        return "None of the finding's terms can be estimated."
    if not check.has_missing_cases:
        return "Nobody is missing from this model, so there is nothing to weight for."

    def answer(place: int) -> str:
        shown, row = term_format(check, place), check.reweighting.table.iloc[place]
        return (
            f"{_subject(check, place)} is {shown(row['estimate'])} "
            f"({shown.interval(row['conf_low'], row['conf_high'])}), against {shown(row['unweighted'])} among the "
            "complete cases"
        )

    return f"Weighted for attrition, {'; '.join(map(answer, terms if check.trial else terms[:1]))}."


def findings(check: RobustnessCheck) -> list[str]:
    """Write one short passage for each step of the check."""
    if not check.has_missing_cases:
        return [_missing(check), *(_unweighted(check, place) + "." for place in reported(check)[:_MOST_TERMS])]
    terms = reported(check)[:_MOST_TERMS]
    passages = [
        f"{_missing(check)} {_who_left(check)}",
        _first_wave(check, terms),
        " ".join(_weighted(check, place) for place in terms),
        " ".join(_tipping(check, place) for place in terms),
    ]
    if check.trial:
        passages += [_trial_tests(check.trial), " ".join(_bounds(check, check.trial))]
    return [passage.strip() for passage in passages if passage.strip()]


def assumptions(check: RobustnessCheck) -> str:
    if not check.has_missing_cases:
        return ""
    within = " within each arm" * bool(check.trial)
    scores = "the model's scores (residual × regressor)" if check.model.terms else "the outcome"
    adjusted = [scores] * check.reweighting.has_scores + check.reweighting.adjusted_for
    including = f", including {series(adjusted)}" if adjusted else ""
    sentences = [
        f"The weights are inverse probabilities of staying, calibrated{within} on what was last known of each "
        f"person{including}. They remove the bias only if, given that, being missing does not depend on the unseen "
        f"answers, which no test can show. Standard errors come from {check.options.replicates} bootstrap "
        "replicates."
    ]
    if check.trial:
        low, high = map(amount, check.trial.scale)
        sentences.append(
            "Lee's bounds are for the people who would answer in either arm, and assume that assignment moves "
            f"everybody's response in one direction. Manski's assume only that the outcome lies from {low} to {high}. "
            "Both have Imbens–Manski intervals."
        )
        if _is_tightened(check.trial):
            names = series(quoted(each.label) for each in check.trial.baseline.prediction.answers.values())
            sentences.append(f"The tightened bounds also assume that treatment had not affected {names}.")
    return " ".join(sentences)


def paragraph(check: RobustnessCheck) -> str:
    return " ".join([*findings(check), assumptions(check)]).strip()


def table_for_print(check: RobustnessCheck) -> tuple[list[str], list[list[str]], str]:
    """Give the header, the rows and the note of the table for a paper. A row of one cell is a heading."""
    header = ["", "Estimate", "SE", f"{amount(100 * check.options.level)}% CI", "p"]
    rows: list[list[str]] = []
    for place in reported(check):
        rows += [[_heading(check, place)], *_term_rows(check, place)]
    if len(check.tests):
        tests = zip(check.tests["test"], check.tests["p_value"], strict=True)
        rows += [["Joint tests"], *([capitalised(name), "", "", "", p_text(p_value)] for name, p_value in tests)]
    return header, rows, f"{_missing(check)} {assumptions(check)}"


BOUND_NAMES = {"lee": "Lee's bounds", "lee-covariates": "Lee's bounds, tightened", "manski": "Manski's bounds"}


def bounds_of(check: RobustnessCheck, place: int) -> pd.DataFrame:
    """Pick the rows of the bounds that belong to one term."""
    if not check.trial:
        return pd.DataFrame(columns=["method"])
    bounds = check.trial.bounds[check.trial.bounds["term"] == check.model.names[place]]
    return bounds if _is_tightened(check.trial) else bounds[bounds["method"] != "lee-covariates"]


def _is_tightened(trial: TrialCheck) -> bool:
    """Say whether the baseline changed Lee's bounds for any arm."""
    ends = trial.bounds.set_index("method")[["low", "high", "conf_low", "conf_high"]]
    return not np.allclose(ends.loc[["lee"]], ends.loc[["lee-covariates"]])


def _heading(check: RobustnessCheck, place: int) -> str:
    model = check.model
    if not model.terms:
        return f"Mean change in {model.outcome.label}" if model.form == "change" else model.labels[0]
    term = model.terms[place]
    has_reference = term.reference and term.reference != "0" and len(term.parts) == 1 and term.unit == 1
    return f"{term.label} vs {term.reference}" if has_reference else term.label


def term_headings(check: RobustnessCheck) -> list[str]:
    return [_heading(check, place) for place in range(len(check.model.names))]


def _term_rows(check: RobustnessCheck, place: int) -> Iterator[list[str]]:
    shown = term_format(check, place)
    row = check.reweighting.table.iloc[place]
    unweighted = shown.between(row["unweighted_conf_low"], row["unweighted_conf_high"])
    yield [
        "Complete cases",
        shown(row["unweighted"]),
        shown(row["unweighted_std_error"]),
        unweighted,
        p_text(row["unweighted_p_value"]),
    ]
    weighted = shown.between(row["conf_low"], row["conf_high"])
    yield ["Weighted for attrition", shown(row["estimate"]), shown(row["std_error"]), weighted, p_text(row["p_value"])]
    difference = [shown(row["difference"]), shown(row["difference_std_error"]), "", p_text(row["difference_p_value"])]
    if "from_wave_sizes" in row:
        yield ["Difference due to the waves' sizes", shown(row["from_wave_sizes"]), "", "", ""]
    yield ["Difference due to who is missing", *difference]
    if (first := _first_row(check, place)) is not None:
        difference = [shown(first["difference"]), shown(first["std_error"]), "", p_text(first["p_value"])]
        yield ["First wave: stayers less everybody", *difference]
        if np.isfinite(first["gap"]):
            yield ["First wave: leavers less stayers", shown(first["gap"]), shown(first["gap_std_error"]), "", ""]
    if np.isfinite(needed := check.tipping["gap_needed"].iloc[place]):
        yield [f"Leavers less stayers needed to reach {amount(check.threshold)}", shown(needed), "", "", ""]
    scale = "" if check.bounds_are_on_same_scale else ", on the outcome at the last wave"
    for _, bound in bounds_of(check, place).iterrows():
        ends = [shown.between(bound["low"], bound["high"]), "", shown.between(bound["conf_low"], bound["conf_high"])]
        yield [BOUND_NAMES[bound["method"]] + scale, *ends, ""]


def _missing(check: RobustnessCheck) -> str:
    model = check.model
    eligible, complete, attrition, items = (
        int(check.missing[name].sum()) for name in ("eligible", "complete", "attrition", "item_nonresponse")
    )
    units = counted(eligible, "person" if len(check.missing) == 1 else "person-wave")
    control = f", with arm {quoted(check.trial.response['arm'][0])} as the control" if check.trial else ""
    opening = f"The model is {model_in_words(check)}{control}."
    if complete == eligible:
        return f"{opening} All {units} are complete cases, so there is no attrition to check."
    skipped = f", and {fixed(items, 0)} answered but lack one of the model's variables" if items else ""
    return (
        f"{opening} Of {units}, {fixed(complete, 0)} ({percent(complete / eligible)}) are complete cases; "
        f"{fixed(attrition, 0)} had left or missed {'the' if len(model.waves) == 1 else 'a'} wave{skipped}."
    )


def _who_left(check: RobustnessCheck) -> str:
    table, p_value = check.who_left.table, check.who_left.joint_p_value
    if not table["standardised_difference"].notna().any():
        return ""
    largest = table.iloc[int(table["standardised_difference"].abs().argmax())]
    size = float(largest["standardised_difference"])
    joint = "" if np.isnan(p_value) else f" (joint test of {counted(len(table), 'comparison')}, {p_phrase(p_value)})"
    return (
        f"In their first answers, the leavers differed most from the stayers in {quoted(largest['label'])}, where "
        f"they lay {fixed(abs(size), 2)} standard deviations {'higher' if size > 0 else 'lower'}{joint}."
    )


def _first_row(check: RobustnessCheck, place: int) -> "pd.Series[Any] | None":
    table = check.first_wave.table
    return table.iloc[place] if len(table) and np.isfinite(table["difference"].iloc[place]) else None


def _subject(check: RobustnessCheck, place: int) -> str:
    if not check.model.terms:
        return "the mean change" if check.model.form == "change" else "the mean"
    if check.trial and check.model.terms[place].variable == check.options.arm:
        return f"the effect of arm {quoted(check.trial.response['arm'][place + 1])}"
    return f"the coefficient of {quoted(_heading(check, place))}"


def _first_wave(check: RobustnessCheck, terms: list[int]) -> str:
    parts = []
    is_own_kind = check.has_first_wave_of_own_kind
    for place in terms:
        if (row := _first_row(check, place)) is not None:
            shown = term_format(check, place)
            subject = _subject(check, place) if is_own_kind or check.model.terms else "the mean"
            parts.append(
                f"{subject} was {shown(row['everybody'])} for everybody and {shown(row['stayers'])} for the later "
                f"stayers ({p_phrase(row['p_value'])} for the difference)"
            )
    if not parts:
        return ""
    opening = (
        "In the same model on each person's first answers" if is_own_kind else "For the first level of the outcome"
    )
    return f"{opening}, {'; '.join(parts)}."


def _unweighted(check: RobustnessCheck, place: int) -> str:
    shown, row = term_format(check, place), check.reweighting.table.iloc[place]
    unit = " in log-odds" * check.model.is_logit
    interval = shown.interval(row["unweighted_conf_low"], row["unweighted_conf_high"])
    return f"Among the complete cases, {_subject(check, place)} is {shown(row['unweighted'])}{unit} ({interval})"


def _weighted(check: RobustnessCheck, place: int) -> str:
    shown, row = term_format(check, place), check.reweighting.table.iloc[place]
    tested = "the difference" + ", apart from that of later waves being smaller" * ("from_wave_sizes" in row)
    test = "" if np.isnan(row["difference_p_value"]) else f"; {p_phrase(row['difference_p_value'])} for {tested}"
    interval = shown.interval(row["conf_low"], row["conf_high"])
    return f"{_unweighted(check, place)}, and with attrition weights it is {shown(row['estimate'])} ({interval}{test})."


def _tipping(check: RobustnessCheck, place: int) -> str:
    """Say how far the leavers would have to differ to overturn the finding.

    Every gap is the leavers' value less the stayers', so that the needed, the assumed and the observed one compare.
    """
    shown, row = term_format(check, place), check.tipping.iloc[place]
    if np.isnan(row["gap_assumed"]):
        return ""

    def gap(column: str) -> str:
        return f"{shown(abs(row[column]))} {'higher' if row[column] > 0 else 'lower'}"

    seen = ""
    if np.isfinite(row["first_wave_gap"]) and check.has_first_wave_of_own_kind:
        seen = (
            f", and in the first answers it was {gap('first_wave_gap')} (SE {shown(row['first_wave_gap_std_error'])})"
        )
    subject, among = _subject(check, place), "among the leavers than among the stayers"
    if np.isnan(check.threshold):
        return (
            f"The weights imply that {subject} is {gap('gap_assumed')} {among}{seen}. Each unit by which the leavers "
            f"really lie above what the weights imply raises the mean by {fixed(row['missing_share'], 2)}."
        )
    estimate, threshold = check.reweighting.table.iloc[place], amount(check.threshold)
    if estimate["conf_low"] <= check.threshold <= estimate["conf_high"]:
        needed = f"For its interval to exclude {threshold}, {subject} would have to be "
        needed += f"{gap('gap_needed_for_interval')} {among}."
    else:
        needed = f"To be {threshold} overall, {subject} would have to be {gap('gap_needed')} {among}, or "
        needed += f"{gap('gap_needed_for_interval')} for its interval to reach {threshold}."
    return f"{needed} The weights imply that it is {gap('gap_assumed')}{seen}."


def _trial_tests(trial: TrialCheck) -> str:
    rates = zip(trial.response["arm"], trial.response["response_rate"], strict=True)
    sentence = (
        f"The outcome is known for {series((f'{percent(rate, 1)} of arm {quoted(arm)}' for arm, rate in rates), 20)}"
    )
    differential = trial.tests["differential attrition"]
    sentence += "." if np.isnan(differential) else f" (differential attrition, {p_phrase(differential)})."
    if trial.baseline.decision:
        sentence += " The arms already differed in their first answers, which are therefore not taken as a baseline."
    if "selective attrition" not in trial.tests:
        return sentence
    what = "the first answer to the outcome" if trial.baseline.outcome else "the outcome as predicted at baseline"
    return (
        f"{sentence} The test of selective attrition, which compares the arms on {what} among stayers and among "
        f"leavers, gives {p_phrase(trial.tests['selective attrition'])}."
    )


def _bounds(check: RobustnessCheck, trial: TrialCheck) -> Iterator[str]:
    for place in range(min(len(trial.response) - 1, _MOST_TERMS)):
        shown = term_format(check, place)
        ends = {}
        for _, row in bounds_of(check, place).iterrows():
            interval = shown.interval(row["conf_low"], row["conf_high"])
            ends[row["method"]] = f"{shown.between(row['low'], row['high'])} ({interval})"
        tightened = ends.get("lee-covariates", ends["lee"])
        with_covariates = f", or {tightened} when tightened by covariates" if tightened != ends["lee"] else ""
        scale = "" if check.bounds_are_on_same_scale else ", as a difference in the outcome at the last wave,"
        yield (
            f"Lee's bounds on {_subject(check, place)}{scale} are {ends['lee']}{with_covariates}; "
            f"Manski's are {ends['manski']}."
        )
