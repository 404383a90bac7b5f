"""How often the hazard model's 95% intervals cover the truth, in simulated panels.

With --paper: the same for the adjusted difference in retention, and how often the tests of equal effects reject.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd

import pybridge
from benchmarks.hazard_designs import DESIGNS, RESPONDED, Design, long_file, recipe, simulate, true_effect

PEOPLE, NOISE, HORIZON = 1500, 20, 4
#: The people in the panel that gives the truth.
TRUTH = 400_000


def fits(design, runs, **options):
    for run in range(runs):
        random = np.random.default_rng([1, run])
        frame = long_file(simulate(design, PEOPLE, random), NOISE, random)
        frame["half"] = frame["id"] % 2  # which splits households
        yield pybridge.estimate_effects(
            pybridge.load_panel(frame, **recipe(design)), design.outcome, "treated", **options
        )


def summarised(rows, truth):
    table = pd.DataFrame(rows)
    covered = (table["conf_low"] <= truth) & (truth <= table["conf_high"])
    errors = table["estimate"] - truth
    return (
        f"truth {truth:.3f}, bias {errors.mean():+.3f}, sd {errors.std():.3f}, "
        f"mean SE {table['std_error'].mean():.3f}, coverage {covered.mean():.1%}"
    )


def effect(design: Design, runs: int) -> str:
    truth = true_effect(simulate(design, TRUTH, np.random.default_rng(0)))
    exclude = ["waves_away"] if design.outcome == "return" else []  # the true logit has no level for it
    return summarised([fit.table.iloc[0] for fit in fits(design, runs, exclude=exclude)], truth)


def true_differences(design: Design) -> dict[str, float]:
    """In points, between two panels of the same people: one all treated, and one all untreated."""
    shares = []
    for treatment in (1, 0):
        answered = simulate(design, TRUTH, np.random.default_rng(0), treatment).status[:, : HORIZON + 1] == RESPONDED
        shares.append(np.array([answered.all(axis=1).mean(), answered[:, -1].mean()]))
    return dict(zip(("no wave missed", "responding"), 100 * (shares[0] - shares[1]), strict=True))


def paper(runs: int) -> None:
    for name in ("unobserved frailty", "households"):
        found = pd.concat(fit.retention_difference for fit in fits(DESIGNS[name], runs))
        found = found[(found["time"] == HORIZON) & (found["adjustment"] == "adjusted")]
        for measure, truth in true_differences(DESIGNS[name]).items():
            print(f"{name}, {measure}: {summarised(found[found['measure'] == measure], truth)}", flush=True)
    no_effect = replace(DESIGNS["households"], effect=0.0)
    p_values = pd.DataFrame(
        {
            "subgroups": fit.by_group_tests["p_value"][0],
            "periods": fit.over_time_tests["p_value"][0],
            "trend": fit.over_time_tests["trend_p_value"][0],
        }
        for fit in fits(no_effect, runs, by="half")
    )
    print("Rejections at 5% with no effect:", (p_values < 0.05).mean().to_dict())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", default=list(DESIGNS))
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--paper", action="store_true")
    arguments = parser.parse_args()
    if arguments.paper:
        paper(arguments.runs)
    else:
        for name in arguments.designs:
            print(f"{name}: {effect(DESIGNS[name], arguments.runs)}", flush=True)
