"""On real panels, given as recipes: the recommended model with each panel left out of pre-training, and the weights."""

import argparse
import logging
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import pybridge
from pybridge.declarations.backtest import STUDY_LEARNERS
from pybridge.weighting import baseline
from pybridge.weighting.balancing import design_effect


def prediction(panel, model):
    """Means from the second predicted wave to the 20th. The study's best is the best of all settings, in hindsight."""
    table = pybridge.backtest(panel, model=model, waves=20).table
    means = (
        table[table["wave"] != table["wave"].iloc[0]]
        .groupby(["learner", "setting"])[["auroc", "auroc_respondents"]]
        .mean()
    )
    rows = {name: means.loc[name].max() for name in ("missed-last", "pretrained", "recommended")} | {
        "study's best": means.loc[list(STUDY_LEARNERS)].max()
    }
    return pd.DataFrame(rows)


def scores_equal_backtest(path, panel):
    last = (
        pybridge.backtest(panel, learners="recommended")
        .predictions.query("learner == 'recommended'")
        .groupby("wave")
        .get_group(panel.waves[-1])
    )
    scores = pybridge.score(pybridge.load_panel(path, waves=panel.waves[:-1])).table
    return scores.set_index("id")["risk"].to_dict() == last.set_index("id")["risk"].to_dict()


def weighting(panel):
    """Weights may use the demographics; the recipe's paradata are held out. Bias is the mean standardised gap."""
    from balance import Sample

    logging.getLogger("balance").setLevel(logging.ERROR)
    people = baseline.eligible(panel, len(panel.waves) - 1)

    def on_joining(measures):
        columns = {name: pd.Series(baseline.on_joining(panel, found.grid)[people]) for name, found in measures.items()}
        return pd.DataFrame(
            {
                name: values.map(str, na_action="ignore") if measures[name].categories else values
                for name, values in columns.items()
            }
        )

    used, held, design = (
        on_joining(panel.demographics),
        on_joining(panel.paradata),
        baseline.design_weights(panel, people)[people],
    )
    ours = (
        pybridge.weights(panel, predictors=list(used))
        .table.set_index("id")["weight"]
        .reindex(panel.ids[people])
        .fillna(0)
        .to_numpy()
    )
    everyone, theirs = used.assign(id=np.arange(len(used)).astype(str), weight=design), np.zeros(len(used))
    with warnings.catch_warnings(action="ignore"):
        theirs[ours > 0] = (
            Sample.from_frame(everyone[ours > 0]).set_target(Sample.from_frame(everyone)).adjust().df["weight"]
        )

    def bias(variables, weights):
        numbers = pd.get_dummies(variables, dtype=float)
        means = [
            numbers.mul(each, axis=0).sum() / numbers.notna().mul(each, axis=0).sum() for each in (weights, design)
        ]
        return ((means[0] - means[1]) / numbers.std()).abs().mean()

    figures = {
        name: [
            *(1 - bias(variables, weights) / bias(variables, design * (ours > 0)) for variables in (used, held)),
            design_effect(weights[ours > 0]),
        ]
        for name, weights in (("pybridge", ours), ("balance", theirs))
    }
    return pd.DataFrame(figures, index=["bias removed, used", "bias removed, held out", "design effect"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="+")
    recipes = parser.parse_args().recipes
    with tempfile.TemporaryDirectory() as folder:
        pybridge.train_model(
            [pybridge.load_panel(path, exit_after=6, paradata=[]) for path in recipes],
            model := Path(folder, "model.json"),
        )
        for path in recipes:
            panel = pybridge.load_panel(path)
            print(f"\n{panel.name}\n{prediction(panel, model).round(4)}\n{weighting(panel).round(3)}")
            print("score equals the backtest:", scores_equal_backtest(path, panel), flush=True)
