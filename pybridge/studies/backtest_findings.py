"""A backtest's findings: how well nonresponse could be foreseen, and whether borrowing from other panels helped."""

import pandas as pd

from pybridge.columns import show
from pybridge.declarations.backtest import LEARNER_TITLES, RULE_TITLES
from pybridge.wording import capitalised, counted, fixed, interval, quoted, series, signed

_SERIES = ["target", "source", "rule", "learner"]
_MOST_WAVES_NAMED = 6


def how_well(own_means: pd.DataFrame) -> list[str]:
    """Say how well the recommended model did from the targets' own waves, or without it the best learner."""
    if own_means.empty:
        return []
    learner = leading_learner(own_means)
    rows = own_means[own_means["learner"] == learner]
    if len(rows) > 1:
        aurocs = series(f"{fixed(row['auroc'], 3)} in {row['target']}" for _, row in rows.iterrows())
        return [f"From each panel's own waves, {_named(learner)} had a mean AUROC of {aurocs}; 0.5 is chance."]
    row = rows.iloc[0]
    sentence = (
        f"In {row['target']}, {_named(learner)} had a mean AUROC of {fixed(row['auroc'], 3)} over "
        f"{counted(row['waves'], 'wave')}"
    )
    if pd.notna(row["auroc_respondents"]):
        sentence += f", and of {fixed(row['auroc_respondents'], 3)} among those who had answered the wave before"
    return [f"{sentence}; 0.5 is chance, and 1 is perfect."]


def leading_learner(means: pd.DataFrame) -> str:
    """Name the learner that the findings tell of: the recommended model, or else the one with the best AUROC."""
    if (means["learner"] == "recommended").any():
        return "recommended"
    return str(means.groupby("learner", sort=False)["auroc"].mean().idxmax())


def on_borrowing(transfer: pd.DataFrame, by_wave: pd.DataFrame) -> list[str]:
    """Say whether borrowing helped, in which waves, and what it gave before the target had an outcome."""
    if by_wave.empty:
        return ["Nothing could be borrowed: under these rules, no source had an outcome before any tested wave."]
    compared = transfer.dropna(subset="vs_own")
    if compared.empty:
        return _at_the_start(by_wave)
    pairings = compared[compared["learner"] == leading_learner(compared)]
    best = pairings.loc[[pairings["conf_low"].fillna(-1).idxmax()]]
    waves = by_wave[by_wave["averaged"]].merge(best[_SERIES])
    others = by_wave[by_wave["averaged"] & (by_wave["learner"] != best["learner"].item())]
    in_which_waves = " ".join([*_in_which_waves(waves), *_gains_of_other_learners(others)])
    sentences = [_verdict(best.iloc[0], pairings), in_which_waves, *_at_the_start(by_wave[~by_wave["averaged"]])]
    return list(filter(None, sentences))


def _verdict(best: pd.Series, pairings: pd.DataFrame) -> str:
    """Say whether borrowing helped. `best` is the pairing of source, rule and target with the surest gain."""
    helped = int((pairings["conf_low"] > 0).sum())
    if helped:
        verdict = "Borrowing helped" + f" in {helped} of {len(pairings)} pairings" * (len(pairings) > 1)
    elif (pairings["conf_high"] < 0).all():
        verdict = "Borrowing did worse than a panel's own waves"
    else:
        verdict = "Borrowing brought no clear gain"
    opening = f"In the strongest of the {len(pairings)} pairings, " if len(pairings) > 1 else ""
    sentence = (
        f"{opening}{_named(best['learner'])}, {_trained_on(best)}, had a mean AUROC of {fixed(best['auroc'], 3)} in "
        f"{best['target']} over {counted(best['waves'], 'wave')}, against {fixed(best['auroc_own'], 3)} without "
        f"borrowing: a difference of {signed(best['vs_own'], 3)} "
        f"({interval(best['conf_low'], best['conf_high'], decimals=3)})."
    )
    return f"{verdict}. {capitalised(sentence)}"


def _in_which_waves(waves: pd.DataFrame) -> list[str]:
    def at(rows: pd.DataFrame) -> str:
        if rows.empty:
            return "no wave"
        gain = signed(rows["vs_own"].mean(), 3)
        if len(rows) == 1:
            return f"wave {show(rows['wave'].item())} ({gain})"
        if len(rows) > _MOST_WAVES_NAMED:
            return f"{len(rows)} of the {len(waves)} waves ({gain} on average)"
        return f"waves {series(map(show, rows['wave']))} ({gain} on average)"

    if len(waves) < 2:
        return []
    better = waves[waves["conf_low"] > 0]
    worse = waves[waves["conf_high"] < 0]
    if better.empty and worse.empty:
        return ["At no single wave did the two differ by more than chance."]
    return [f"That borrowed model was clearly better at {at(better)}, and clearly worse at {at(worse)}."]


def _gains_of_other_learners(rows: pd.DataFrame) -> list[str]:
    gains = rows[rows["conf_low"] > 0]
    if gains.empty:
        return [] if rows.empty else ["The other learners gained clearly from borrowing at no wave."]
    most = gains.iloc[int(gains["vs_own"].argmax())]
    return [
        f"Among the other learners, {_named(most['learner'])} gained most: {signed(most['vs_own'], 3)} at wave "
        f"{show(most['wave'])} of {most['target']}, when {_trained_on(most)}."
    ]


def _at_the_start(rows: pd.DataFrame) -> list[str]:
    """Say what the borrowed models in `rows` gave before a target had training data of its own."""
    if rows.empty:
        return []
    rows = rows.merge(rows.drop_duplicates("target")[["target", "wave"]])
    if rows["target"].nunique() > 1:
        where = f"Before they had an outcome of their own to learn from, {series(rows['target'].unique())} got"
    else:
        where = f"At wave {show(rows['wave'].iloc[0])}, with no outcome of its own yet, {rows['target'].iloc[0]} got"
    low, high = fixed(rows["auroc"].min(), 3), fixed(rows["auroc"].max(), 3)
    aurocs = f"an AUROC of {low}" if low == high else f"AUROCs from {low} to {high}"
    sentence = f"{where} {aurocs} from borrowed models"
    unaided = rows.dropna(subset="auroc_own").drop_duplicates("target")["auroc_own"]
    if unaided.empty:
        return [f"{sentence}; without a source, these learners give nothing then."]
    return [f"{sentence}, and {fixed(unaided.mean(), 3)}{' on average' * (len(unaided) > 1)} from the starting model."]


def _trained_on(row: pd.Series) -> str:
    return f"trained on {row['source']} with {RULE_TITLES[row['rule']].lower()}"


def _named(learner: str) -> str:
    """Name a learner as it stands within a sentence."""
    if learner in ("recommended", "pretrained"):
        return f"the {LEARNER_TITLES[learner].lower()}"
    if learner == "missed-last":
        return f"the rule {quoted(LEARNER_TITLES[learner].lower())}"
    return LEARNER_TITLES[learner].lower() if learner in LEARNER_TITLES else quoted(learner)
