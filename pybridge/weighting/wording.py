"""What the weights did, in words."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from pybridge.columns import show
from pybridge.errors import spell
from pybridge.features.decisions import Decision
from pybridge.features.groups import FEWEST_TO_ESTIMATE
from pybridge.features.known import cohort_numbers, on_joining
from pybridge.features.usable import future_notes
from pybridge.panels import Panel
from pybridge.weighting.balance import coverage_discount, design_effect, row_names
from pybridge.weighting.design import nonresponse_in, unused_design_weights
from pybridge.weighting.estimator import WaveWeights, WeightEstimator
from pybridge.weighting.predictors import share_between_groups
from pybridge.weighting.preparation import Auxiliaries
from pybridge.weighting.sample import respondents
from pybridge.weighting.tables import Weighting, WeightTables
from pybridge.wording import amount, capitalised, counted, percent, quoted, series

#: A share that is off by more than this after weighting is named.
_NOTABLE_ERROR = 0.02
#: A predictor that goes with more than this share of the adjustments' variance is named.
_NOTABLE_SHARE = 0.05


def method(raked: bool, replicates: int, has_households: bool) -> list[str]:
    paragraphs = [
        "At each wave, those who answered again were weighted up to stand for similar people who never did. A logit "
        "and a calibration judged who is similar, from each person's last known answers and response history. Lassos "
        "chose the variables that predict leaving or a key variable. Large adjustments may be trimmed, and the weights "
        "were then calibrated to the eligible sample's distributions on joining. They assume that leaving does not "
        "depend on anything unobserved."
    ]
    if raked:
        paragraphs.append("Last, the weights were raked to known totals, by each respondent's latest answers.")
    if has_households:
        paragraphs.append(
            "In the cross-sectional weights, the members of a sampled household share their weights with those who "
            "moved in (Lavallée's weight sharing). A household's weight is the sum of its respondents' cross-sectional "
            "weights, divided by the number of its eligible people."
        )
    if replicates:
        paragraphs.append(
            f"The {counted(replicates, 'replicate')} of the weights follow Rao and Wu's bootstrap, with the same draws "
            "at every wave, so that they give the error of a change too. Each repeats every calibration"
            f"{' and the raking' * raked}. A variance is the mean squared difference between the replicates' estimates "
            "and the full sample's."
        )
    return paragraphs


def findings(weighting: Weighting, tables: WeightTables) -> Iterator[str]:
    """Describe the last weighted wave."""
    panel = weighting.estimator.panel
    wave = panel.waves[weighting.waves[-1]]
    row = tables.waves.iloc[-1]
    answered = "wave" if weighting.since is None else f"every wave from {show(panel.waves[weighting.since])} to"
    has_outsiders = len(respondents(panel, weighting.waves[-1], weighting.since)) > row["respondents"]
    before = f", against {row['design_effect_before']:.2f} with the design weights" * (panel.weight is not None)
    yield (
        f"The {counted(row['respondents'], 'sample member' if has_outsiders else 'person')} who answered {answered} "
        f"{show(wave)} stand for {row['eligible']:,.0f} eligible people. With the weights they are about as precise as "
        f"{row['effective_size']:,.0f} unweighted ones: the design effect is {row['design_effect']:.2f}{before}."
    )
    if margins := tables.last.margins:
        yield (
            f"The weights were raked to the known totals of {series(each.label for each in margins)}, "
            f"and add up to {amount(row['sum_of_weights'], 7)}."
        )
    balance = tables.balance
    yield from _balance_findings(balance[balance["wave"] == wave] if "wave" in balance else balance, wave)


def _balance_findings(balance: pd.DataFrame, wave: object) -> Iterator[str]:
    raked = "raked" in balance and bool(balance["raked"].any())
    rows = balance[~balance["raked"]] if raked else balance
    after = "before_raking" if raked else "after"
    stage = " before raking" * raked
    if not rows["gap_before"].any():
        return
    goal = "each group's eligible sample" if "group" in rows else "the eligible sample"
    for kind, own in (("used", rows[rows["used"]]), ("unused", rows[~rows["used"]])):
        if len(own):
            gaps = own[["gap_before", f"gap_{after}"]].abs().mean()
            yield (
                f"In the {counted(own['variable'].nunique(), f'{kind} variable')}, the mean gap to {goal} at wave "
                f"{show(wave)} went from {gaps.iloc[0]:.3f} to {gaps.iloc[1]:.3f} standard deviations{stage}."
            )
    shares = rows[rows["category"] != ""]
    errors = (shares[after] - shares["eligible"]).abs() * coverage_discount(shares) ** 2
    off = shares.loc[errors[errors > _NOTABLE_ERROR].nlargest(3).index]
    named = [
        f"{name} ({percent(eligible)} of the eligible, {percent(weighted)} after weighting)"
        for name, eligible, weighted in zip(row_names(off), off["eligible"], off[after], strict=True)
    ]
    if named:
        yield f"Still furthest out of balance{stage}, by the answers on joining: {'; '.join(named)}."


def waves_named(waves: Collection[object]) -> str:
    return f"wave{'s' * (len(waves) > 1)} {series(map(show, waves))}"


def opening_notes(panel: Panel, last_wave: int) -> list[str]:
    """Give the panel's notes, without the warnings on later waves."""
    later = set(panel.warnings()) - set(panel.warnings(range(last_wave + 1)))
    return [note for note in panel.notes if note not in later]


def notes(weighting: Weighting, tables: WeightTables) -> Iterator[str]:
    estimator = weighting.estimator
    yield from _published_notes(weighting)
    yield from selection_notes(estimator, weighting.predictors)
    yield from _group_notes(estimator, tables.last)
    yield from _outsider_notes(weighting)
    yield from _cohort_notes(estimator.panel, tables.last)
    yield from _spread_notes(estimator, tables.last)
    yield from _trimming_notes(estimator, tables)
    yield from _raking_notes(tables.last)
    if "longitudinal_respondents" in tables.waves and (tables.waves["longitudinal_respondents"] == 0).any():
        lacking = tables.waves.loc[tables.waves["longitudinal_respondents"] == 0, "wave"]
        yield f"Too few answered every wave up to {series(map(show, lacking))}, so the longitudinal weight is 0 there."
    if estimator.design.draws.size and (lone := estimator.design.sampling.lone_strata):
        yield f"There is a single cluster in {counted(lone, 'stratum')}. It counts twice or not at all in a replicate."


def adjusted_for(estimator: WeightEstimator) -> list[str]:
    """Give the labels of the variables that the weights of any group adjust for in full."""
    labels = []
    for selection in (group.selection for group in estimator.groups):
        own = {each.name for each in (*selection.answers, *selection.changing)}
        if any(each.name not in own for each in selection.used):
            labels.append("the response history")
        labels += [each.label for each in selection.answers if each.name in selection.chosen and not each.parts]
    return list(dict.fromkeys(labels))


def selection_notes(estimator: WeightEstimator, predictors: Auxiliaries) -> Iterator[str]:
    yield from _design_notes(estimator)
    in_full = adjusted_for(estimator)
    answers = [each for group in estimator.groups for each in group.selection.answers]
    used = {each.label for each in answers if not each.parts and not each.is_merged_away}
    in_part = f", and in part for {counted(len(used - set(in_full)), 'other')}" if used - set(in_full) else ""
    where = ", in one group or more," * (len(estimator.groups) > 1)
    yield (
        f"Of {counted(predictors.selection.candidate_count, 'variable')}, the weights adjust in full{where} for "
        f"{series(in_full, 8) or 'none'}{in_part}."
    )
    if checked := predictors.checked:
        subject = "it is a key variable" if len(checked) == 1 else "they are key variables"
        yield f"The study checks {series(checked, 15)} for bias, so {subject} of the weights."
    yield from future_notes(predictors.decisions)


def decisions(estimator: WeightEstimator, predictors: Auxiliaries) -> Iterator[Decision]:
    panel = estimator.panel
    yield from predictors.decisions
    keys = {key.name for key in predictors.keys}
    for selection in (group.selection for group in estimator.groups):
        for each in selection.answers:
            for lost, kept in each.merged:
                yield Decision(each.name, f"“{lost}” merged with “{kept}”", "nobody with that value answers again")
            if each.name in selection.chosen:
                reason = (
                    "it is a demographic or key variable"
                    if each.name in keys
                    else "it predicts leaving or a key variable"
                )
                yield Decision(each.name, "adjusted for in full", reason, "weights.predictors")
    if households := estimator.design.households:
        column = panel.recipe.household[0]
        if households.moved_in.any():
            reason = "they entered a household that was drawn before, or have a design weight of 0"
            yield Decision(column, "people who moved in share their household's weight", reason, "panel.household")
        if households.came_of_age.any():
            reason = "they were listed before they were first asked, or entered at the panel's lowest age"
            yield Decision(column, "people who came of age are sample members", reason, "panel.household")


def _design_notes(estimator: WeightEstimator) -> Iterator[str]:
    panel = estimator.panel
    if panel.weight is None:
        unused = unused_design_weights(panel)
        seen = f", although {series(unused, last='or')} looks like one" if unused else ""
        yield f"No design weight was named{seen}, so everybody starts from 1. Name one with {spell('panel.weight')}."
    elif clause := nonresponse_in(panel, on_joining(panel, panel.weight)):
        yield f"{panel.recipe.weight[0]} is no design weight, since {clause}. It is taken to adjust for them already."


def _published_notes(weighting: Weighting) -> Iterator[str]:
    published = weighting.published
    panel = weighting.estimator.panel
    kept = [wave for wave in weighting.waves if weighting.is_published(wave)]
    if published is None or not kept:
        return
    new = [panel.waves[wave] for wave in weighting.waves if wave not in kept]
    made = f"Only those of {waves_named(new)} are new, and made as described here" if new else "No wave is new"
    yield f"The published weights of {counted(len(kept), 'wave')} are kept as they were. {made}."
    unweighted = sum(
        len(np.setdiff1d(respondents(panel, wave, weighting.since), published.person[published.rows(wave)]))
        for wave in kept
    )
    if unweighted:
        yield f"The published waves now have {counted(unweighted, 'more answer')}, for which there is no row."
    if gone := published.table["id"][published.person < 0].nunique():
        yield f"The published rows hold {counted(gone, 'person')} who cannot be found in the panel."


def _group_notes(estimator: WeightEstimator, wave: WaveWeights) -> Iterator[str]:
    if len(estimator.groups) == 1:
        return
    sample = wave.sample
    present = [group for group in estimator.groups if group.members[sample.people].any()]
    counts = {quoted(group.name): np.count_nonzero(group.members[wave.respondents]) for group in present}
    yield f"The weights are made within {counted(len(present), 'group')}: {series(counts, 8)}."
    if empty := [name for name, count in counts.items() if not count]:
        yield f"Nobody in {series(empty)} answered, so nobody stands for them."
    if few := [name for name, count in counts.items() if 0 < count < FEWEST_TO_ESTIMATE]:
        yield f"Fewer than {FEWEST_TO_ESTIMATE} people answered in {series(few)}, too few to adjust for much."


def _outsider_notes(weighting: Weighting) -> Iterator[str]:
    """Tell of the last wave's respondents who were not drawn."""
    panel = weighting.estimator.panel
    design = weighting.estimator.design
    people = respondents(panel, weighting.waves[-1], weighting.since)
    at_wave = f"At wave {show(panel.waves[weighting.waves[-1]])}"
    outsiders = int((design.weights[people] == 0).sum())
    if households := design.households:
        if moved_in := int(households.moved_in[people].sum()):
            outsiders -= moved_in
            alone = np.count_nonzero(households.without_hosts(panel, weighting.waves[-1])[people])
            unless = f", but for {alone:,} who no longer live with a sample member" if alone else ""
            yield (
                f"{at_wave}, {counted(moved_in, 'respondent')} had moved into a sampled household. Their weight is 0, "
                f"and their cross_sectional_weight is a share of the household's{unless}."
            )
        if came_of_age := int(households.came_of_age[people].sum()):
            yield (
                f"{at_wave}, {counted(came_of_age, 'respondent')} had come of age in a sampled household. They add to "
                "the population, and inherit the household's design weight unless they have their own."
            )
        if households.renumbered:
            yield (
                f"The newcomers of {waves_named([panel.waves[wave] for wave in households.renumbered])} have the "
                "numbers of so many earlier households that they are taken for a new sample."
            )
    if outsiders:
        yield f"{at_wave}, {counted(outsiders, 'respondent')} had a design weight of 0, and so stood for nobody."


def _cohort_notes(panel: Panel, wave: WaveWeights) -> Iterator[str]:
    cohorts = panel.cohorts
    sums = np.bincount(cohort_numbers(panel)[wave.respondents], wave.before_raking.full, len(cohorts))
    present = [(cohort, total) for cohort, total in zip(cohorts, sums, strict=False) if total > 0]
    combined = [(cohort, total) for cohort, total in present if cohort.same_population]
    if len(combined) > 1:
        whole = sum(total for _, total in combined)
        rule = "their effective sizes" if any(cohort.share is None for cohort, _ in combined) else "the given shares"
        shares = series((f"{cohort.name} ({total / whole:.1%})" for cohort, total in combined), 10)
        yield f"Cohorts of the same population are combined by {rule}: {shares}."
    if panel.weight is None and len(combined) < 2:
        return  # the weights add up to the eligible people, whom the findings count
    total = f"{amount(sums.sum(), 7)}{' before raking' * bool(wave.margins)}"
    if len(present) > max(len(combined), 1):
        which = "The other cohorts" if len(combined) > 1 else "The cohorts"
        yield (
            f"{which} keep their own design totals, and the weights add up to {total}. If each was weighted to the "
            "same population, that counts it more than once; say so with "
            f"{spell('panel.cohorts.same_population', True)}."
        )
    elif not wave.margins:
        yield f"The weights add up to {total}."


def _spread_notes(estimator: WeightEstimator, wave: WaveWeights) -> Iterator[str]:
    """Say which predictors the design effect is paid for."""
    sample = wave.sample
    if not wave.is_new:
        return
    logs = np.log(wave.before_raking.full / wave.base_weights[sample.responded])
    if logs.var() < 0.01:
        return
    occasions = estimator.occasions
    shares: dict[str, float] = {}
    for predictor in (each for group in estimator.groups for each in group.selection.used):
        latest = occasions.row[wave.respondents, sample.wave]
        rows = latest if predictor.is_history else occasions.joining[wave.respondents]
        share = share_between_groups(logs[:, None], predictor.band_at(rows))
        shares[predictor.label] = max(share, shares.get(predictor.label, 0))
    largest = sorted(shares, key=shares.__getitem__, reverse=True)[:3]
    if named := [f"{name} (R² = {shares[name]:.2f})" for name in largest if shares[name] > _NOTABLE_SHARE]:
        yield f"The attrition adjustments vary most with {series(named)}."


def _trimming_notes(estimator: WeightEstimator, tables: WeightTables) -> Iterator[str]:
    wave = tables.last
    done = []
    if len(caps := wave.caps_reached):
        count = "One adjustment is" if len(caps) == 1 else f"{len(caps):,} adjustments are"
        done.append(f"{count} capped at {series(map(amount, np.unique(caps)), last='or')} times the cohort's median")
    if shrinkages := {name: share for name, fit in wave.fits.items() if (share := fit.trimming.shrinkage)}:
        in_all = len(shrinkages) == len(wave.fits)
        subject = "all adjustments" if in_all else f"the adjustments in {series(map(quoted, shrinkages))}"
        shares = series(map(percent, sorted(set(shrinkages.values()))), last="or")
        done.append(f"{subject} are shrunk by {shares} towards the cohort's mean")
    if done and wave.untrimmed is not None:
        before = f"{design_effect(wave.untrimmed):.2f}"
        after = f"{design_effect(wave.before_raking.full):.2f}"
        reason = ", which has the least estimated error" * (estimator.cap is None and not wave.margins)
        effect = f" That takes the design effect{' before raking' * bool(wave.margins)} from {before} to {after}."
        sentence = ", and ".join(done)
        yield f"{capitalised(sentence)}{reason}.{effect * (before != after)}"
    earlier = tables.waves.iloc[:-1]
    if len(waves := earlier.loc[(earlier["capped"] > 0) | (earlier["shrinkage"] > 0), "wave"]):
        yield f"Adjustments are {'also ' * bool(done)}capped or shrunk at {waves_named(waves)}."


def _raking_notes(wave: WaveWeights) -> Iterator[str]:
    weights = wave.final.full
    for margin in wave.margins:
        totals = margin.totals
        whole = 1 if totals.are_shares else weights.sum()
        if abs(totals.sum / whole - 1) > 1e-9:
            given = amount(totals.sum, 10)
            yield f"The totals of {margin.label} add up to {given}, taken as a rounded {amount(whole, 10)}."
        if share := margin.sums(weights)[-1] / weights.sum():
            who = " or ".join(["unknown", *map(quoted, margin.exempt)])
            yield (
                f"Respondents whose {margin.label} is {who} need no total, and keep their {percent(share, 1)} of the "
                "weights. The other categories reach their shares among the rest, and so fall short of their totals by "
                "as much."
            )
