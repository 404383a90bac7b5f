"""A backtest's wave-by-wave figures, averaged so that models are compared on the same waves.

A target's own means depend on that panel alone: no source and no other learner changes them.
"""

import numpy as np
import pandas as pd

from pybridge.numerics.distributions import critical_value, two_sided_p
from pybridge.prediction.windows import OWN

#: One way to train for a target, and one learner trained that way.
_TRAINING = ["target", "source", "rule"]
_SERIES = [*_TRAINING, "learner"]
_MEANS = ["auroc", "auroc_respondents", "precision", "recall", "pr_auc", "brier"]
_COMPARISON = ["auroc_own", "vs_own", "conf_low", "conf_high"]
#: With fewer waves, their spread says too little, and the waves' sampling errors give the interval.
_FEWEST_FOR_A_T_TEST = 3


def averaged_waves(metrics: pd.DataFrame) -> pd.DataFrame:
    """For each way to train, the waves that its means cover: those at which it and the target both had training data.

    Whichever never had any is not asked for it.
    """
    tasks = metrics.drop_duplicates([*_TRAINING, "wave"])
    tasks = tasks[(tasks["missed"] > 0) & (tasks["missed"] < tasks["n"])]
    is_trained = tasks["training_waves"] > 0
    is_ever_trained = is_trained.groupby([tasks[key] for key in _TRAINING]).transform("any")
    tasks = tasks[is_trained | ~is_ever_trained]
    return tasks[[*_TRAINING, "wave"]].merge(tasks.loc[tasks["rule"] == OWN, ["target", "wave"]])


def by_learner(metrics: pd.DataFrame) -> pd.DataFrame:
    """Average each learner's best setting over the waves. Where there is none, `note` says why.

    Choosing the setting in hindsight flatters the study's learners a little, and never `recommended`.
    """
    shared = metrics.merge(averaged_waves(metrics))
    shared = shared.assign(note=shared["note"].where(shared["note"] != ""))
    groups = shared.groupby([*_SERIES, "setting"], sort=False)
    table = groups[_MEANS].mean().assign(waves=groups.size())
    if "vs_recommended" in shared:
        # A t-test over waves.
        gap = groups["vs_recommended"].mean()
        std_error = groups["vs_recommended"].sem().replace(0, np.nan)
        table["vs_recommended"] = gap
        table["p_vs_recommended"] = two_sided_p((gap / std_error).to_numpy(), table["waves"].to_numpy() - 1)
    note = groups["note"].first().fillna("")
    table = table.where(note == "", axis=0)
    table = table.assign(waves=table["waves"].fillna(0).astype(int), note=note).reset_index()
    table = _best_settings(table)
    return table.assign(setting=table["setting"].where(table["note"] == "", ""))


def _best_settings(means: pd.DataFrame) -> pd.DataFrame:
    best = means.assign(auroc=means["auroc"].fillna(0)).groupby(_SERIES, sort=False)["auroc"].idxmax()
    return means.loc[best].reset_index(drop=True)


def transfer_by_wave(metrics: pd.DataFrame, means: pd.DataFrame) -> pd.DataFrame:
    """Each borrowed model beside the same learner trained on the target's own waves, each in its best setting.

    `averaged` is false at a first wave, where the target had nothing of its own to learn from.
    """
    borrowed = metrics[(metrics["rule"] != OWN) & metrics["auroc"].notna()].merge(means[[*_SERIES, "setting"]])
    borrowed = borrowed.merge(averaged_waves(metrics).assign(averaged=True), how="left")
    borrowed["averaged"] = borrowed["averaged"].notna()
    own = metrics.loc[metrics["rule"] == OWN, ["target", "learner", "setting", "wave", "auroc", "auroc_std_error"]]
    # The own model's setting is chosen as the borrowed one's was: on the waves that are averaged.
    pairs = borrowed[[*_SERIES, "wave", "averaged"]].merge(own)
    own_means = pairs["auroc"].where(pairs["averaged"]).groupby([pairs[key] for key in (*_SERIES, "setting")]).mean()
    pairs = pairs.merge(_best_settings(own_means.reset_index())[[*_SERIES, "setting"]])
    table = borrowed.merge(pairs.drop(columns="averaged"), on=[*_SERIES, "wave"], how="left", suffixes=("", "_own"))

    table["vs_own"] = table["auroc"] - table["auroc_own"]
    # Only the recommended model has DeLong's paired error. Taking two models as independent overstates it.
    table["std_error"] = np.hypot(table["auroc_std_error"], table["auroc_std_error_own"])
    if "vs_recommended_std_error" in table:
        table["std_error"] = table["vs_recommended_std_error"].where(
            table["learner"] == "recommended", table["std_error"]
        )
    margin = critical_value(0.95) * table["std_error"]
    table = table.assign(conf_low=table["vs_own"] - margin, conf_high=table["vs_own"] + margin)
    return table[[*_SERIES, "wave", "training_waves", "auroc", *_COMPARISON, "std_error", "averaged"]]


def with_own_beside(means: pd.DataFrame, by_wave: pd.DataFrame) -> pd.DataFrame:
    """The means, with the target's own AUROC on the same waves beside each borrowed model's."""
    rows = by_wave[by_wave["averaged"]]
    groups = rows.assign(variance=rows["std_error"] ** 2).groupby(_SERIES, sort=False)
    table = groups[["auroc_own", "vs_own"]].mean()
    waves = groups.size()
    over_waves = groups["vs_own"].sem().mul(critical_value(0.95, np.maximum(waves.to_numpy() - 1.0, 1)))
    within_waves = critical_value(0.95) * np.sqrt(groups["variance"].sum()) / waves
    margin = over_waves.where(waves >= _FEWEST_FOR_A_T_TEST, within_waves)
    table = table.assign(conf_low=table["vs_own"] - margin, conf_high=table["vs_own"] + margin)
    means = means.merge(table.reset_index(), how="left")
    return means[[*means.columns.drop("note"), "note"]]


def transfer(means: pd.DataFrame) -> pd.DataFrame:
    """The borrowed models' rows of the means."""
    borrowed = means[means["rule"] != OWN].reset_index(drop=True)
    return borrowed.reindex(columns=[*_SERIES, "setting", "auroc", *_COMPARISON, "waves", "note"])
