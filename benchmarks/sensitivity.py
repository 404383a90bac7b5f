"""The sensitivity analysis against PySensemakr, and its bounds under a planted confounder, on simulated data."""

import argparse

import numpy as np
import pandas as pd
from scipy.special import expit

import pybridge


def planted(random, rows, logit, times=1.0):
    """A table without its confounder, which is `times` as strong as the control x0. And the true effect."""
    x = random.standard_normal((rows, 30))
    hidden = np.sqrt(times) * random.standard_normal(rows)
    treated = (0.4 * (x[:, 0] + hidden) + 0.2 * x[:, 1] + random.standard_normal(rows) > 0) * 1.0
    index = -1.5 + 0.4 * (x[:, 0] + hidden) + 0.3 * x[:, 2]
    if logit:
        outcome = (random.random(rows) < expit(index + 0.3 * treated)) * 1.0
        effect = 100 * np.mean(expit(index + 0.3) - expit(index))
    else:
        outcome, effect = index + 0.3 * treated + random.standard_normal(rows), 0.3
    return pd.DataFrame(x).add_prefix("x").assign(treated=treated, y=outcome), effect


def bounds_hold(logit, times, assumed, runs):
    rows = []
    for run in range(runs):
        frame, effect = planted(np.random.default_rng(run), 4000, logit, times)
        model = "logit" if logit else "linear"
        fit = pybridge.estimate_effects(frame, "y", "treated", model=model, benchmark_times=assumed)
        low, high = fit.table.loc[0, ["ame_low", "ame_high"] if logit else ["conf_low", "conf_high"]]
        row = fit.sensitivity.iloc[0]
        rows.append(
            {
                "truth": effect,
                "estimate": row["estimate"],
                "lower bound": row["bound_low"],
                "its margin": row["bound_low"] - row["bound_conf_low"],
                "plain interval covers": low <= effect <= high,
                "bounds' interval covers": row["bound_conf_low"] <= effect <= row["bound_conf_high"],
            }
        )
    table = pd.DataFrame(rows)
    return table.mean().round(3).to_dict() | {
        "1.96 sd of the bound": round(1.96 * float(table["lower bound"].std()), 3)
    }


def against_pysensemakr(frame, outcome, treatment, controls, benchmark, times):
    """Our figures and theirs, for least squares on all the controls."""
    import sensemakr
    import statsmodels.api as sm

    options = {"model": "linear", "controls": controls, "keep": controls, "benchmark": benchmark}
    ours = pybridge.estimate_effects(frame, outcome, treatment, benchmark_times=times, **options).sensitivity.iloc[0]
    # PySensemakr adds an intercept of its own, and a second one makes its regression singular. So the data are centred.
    centred = frame - frame.mean()
    regression = sm.OLS(centred[outcome], centred[[treatment, *controls]])
    regression.df_resid = len(frame) - len(controls) - 2
    model = regression.fit()
    theirs = sensemakr.Sensemakr(model, treatment, benchmark_covariates=[benchmark], kd=times)
    figures, bounds = theirs.sensitivity_stats, theirs.bounds.iloc[0]
    towards_zero = "low" if ours["estimate"] > 0 else "high"
    expected = {
        "robustness_value": figures["rv_q"],
        "partial_r2": figures["r2yd_x"],
        "r2_treatment": bounds["r2dz_x"],
        "r2_outcome": bounds["r2yz_dx"],
        f"bound_{towards_zero}": bounds["adjusted_estimate"],
        # These two rest on the standard error, where ours is the larger of the classical and the robust one.
        "robustness_value_interval": figures["rv_qa"],
        "adjusted_std_error": bounds["adjusted_se"],
    }
    return pd.DataFrame({"ours": ours[list(expected)], "theirs": expected}).astype(float)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--pysensemakr", action="store_true", help="compare with that package, which must be installed")
    arguments = parser.parse_args()
    if arguments.pysensemakr:
        frame, _ = planted(np.random.default_rng(0), 500, logit=False)
        for benchmark, times in ((["x0"], 1), (["x0", "x1"], 2)):
            table = against_pysensemakr(frame, "y", "treated", ["x0", "x1", "x2", "x3"], benchmark, times)
            print(table.assign(difference=table["ours"] - table["theirs"]).to_string(float_format="{:.12g}".format))
    else:
        for logit in (False, True):
            for times, assumed in ((1, 1), (2, 2), (2, 1)):
                found = bounds_hold(logit, times, assumed, arguments.runs)
                print(
                    f"{'logit' if logit else 'linear'}, {times} times as strong, {assumed} assumed: {found}", flush=True
                )
