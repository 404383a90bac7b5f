"""Attrition weights against the truth, against rivals, and against the clock.

python -m benchmarks.weights truth [--balance PYTHON]
python -m benchmarks.weights ranges
python -m benchmarks.weights errors
python -m benchmarks.weights resampled DATA
python -m benchmarks.weights held-out DATA
python -m benchmarks.weights speed DATA --rscript PATH
python -m benchmarks.weights release DATA
python -m benchmarks.weights size
"""

import argparse
import resource
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import pybridge
from benchmarks.real_panels import RECIPES, bare, with_recipe
from benchmarks.weights_designs import DESIGNS, UNSEEN
from pybridge.declarations.weights import AdjustmentOptions
from pybridge.features.groups import FEWEST_TO_ESTIMATE, groups_of_measure
from pybridge.features.known import on_joining
from pybridge.features.usable import MOST_CATEGORIES_USED
from pybridge.numerics.regression import fit_logit
from pybridge.panels.grids import latest
from pybridge.studies.request import Request
from pybridge.studies.study import Study
from pybridge.studies.weights import WeightingRun
from pybridge.weighting.balance import design_effect
from pybridge.weighting.cross_validation import CrossValidation, as_numbers
from pybridge.weighting.design import design_weights

HERE = Path(__file__).parent


def hand_made(simulation):
    """What an analyst would write: at each wave, a logit on the wave before's answers, among those who have answered
    all so far. Numbers enter as they are, and gaps get the mean and a flag."""
    frame = simulation.frame.set_index("pid")
    inverse = simulation.eligible * 1.0
    for wave in range(1, simulation.answered.shape[1]):
        rows = frame[frame["wave"] == wave].drop(columns="wave")
        rows = rows[inverse[rows.index] > 0]
        if rows.empty:
            continue
        numbers = pd.get_dummies(rows, drop_first=True, dtype=float)
        numbers = pd.concat([numbers.fillna(numbers.mean()), numbers.isna().add_suffix("_gap")], axis=1).astype(float)
        numbers = numbers.copy().assign(newcomer=(simulation.joined[rows.index] == wave - 1) * 1.0)
        numbers = numbers.loc[:, numbers.std() > 0]
        x = np.column_stack([np.ones(len(rows)), (numbers - numbers.mean()) / numbers.std()])
        stayed = simulation.answered[rows.index, wave]
        inverse[rows.index] *= stayed / expit(fit_logit(x, stayed * 1.0, np.ones(len(rows))).index).clip(1e-6)
    return inverse


def with_balance(python, simulations, penalties):
    """The balance package, from the respondents to the eligible, on the answers on joining."""
    with tempfile.TemporaryDirectory() as folder:
        for number, simulation in enumerate(simulations):
            first = simulation.frame.drop_duplicates("pid").drop(columns="wave").rename(columns={"pid": "id"})
            first = first.assign(responded=simulation.answered[:, -1], outcome=simulation.outcome)
            first[simulation.eligible].to_csv(Path(folder, f"{number:04d}.csv"), index=False)
        printed = subprocess.check_output(
            [python, HERE / "weights_balance.py", folder, str(penalties)], stderr=subprocess.DEVNULL
        )
    return np.array(printed.split(), dtype=float)


def truth(given):
    """Errors are against the eligible sample's own mean."""
    print("design | bias left: true propensities, ours, logit, balance | RMSE: ours, logit, balance | ratio's SE")
    for name in given.only or DESIGNS:
        simulations = [
            DESIGNS[name](np.random.default_rng([given.seed, run]), given.people) for run in range(given.runs)
        ]
        errors = pd.DataFrame(
            {
                "none": np.average(each.outcome, weights=each.answered[:, -1]) - each.truth,
                "true": np.average(each.outcome, weights=each.true_weights) - each.truth,
                "ours": each.estimate(pybridge.weights(each.panel()).table) - each.truth,
                "logit": np.average(each.outcome, weights=hand_made(each)) - each.truth,
            }
            for each in simulations
        )
        if given.balance:
            some = simulations[: given.balance_runs]
            errors["balance"] = pd.Series(
                with_balance(given.balance, some, given.balance_penalties) - [each.truth for each in some]
            )
        left = (errors.mean() / errors["none"].mean()).drop("none")
        rmse = np.sqrt((errors**2).mean()).drop(["none", "true"])
        squares = errors[["ours", "logit"]] ** 2 / rmse[["ours", "logit"]] ** 2
        noise = (squares["ours"] - squares["logit"]).sem() / 2 * rmse["ours"] / rmse["logit"]
        figures = [*left.map("{:z.0%}".format), *rmse.map("{:.4f}".format), f"{noise:.2f}"]
        print(name, *figures, sep=" | ", flush=True)


def ranges(given):
    """How often the range holds the population's mean, where dropout depends on the unseen answer."""
    print("design | range holds | weighted 95% interval holds | mean width of each")
    for name in given.only or UNSEEN:
        rows = []
        for run in range(given.runs):
            frame, mean = UNSEEN[name](np.random.default_rng([given.seed, run]), given.people)
            panel = pybridge.load_panel(frame, id="pid", wave="wave")
            row = pybridge.attrition_bias(panel, "answer", replicates=50).table.iloc[-1]
            margin = 1.96 * row["std_error"]
            holds = [row["low"] <= mean <= row["high"], abs(row["weighted"] - mean) <= margin]
            rows.append([*holds, row["high"] - row["low"], 2 * margin])
        print(name, "{:.0%} | {:.0%} | {:.3f} | {:.3f}".format(*np.mean(rows, axis=0)), sep=" | ", flush=True)


def errors(given):
    """The replicates' standard error of a mean, against its spread over samples.

    That spread is the eligible sample's own, which is known, and what attrition adds, which alone is simulated.
    """
    print("design | design effect | standard error / spread | its simulation error | 95% intervals that hold the mean")
    for name in given.only or DESIGNS:
        rows = []
        for run in range(given.runs):
            simulation = DESIGNS[name](np.random.default_rng([given.seed, run]), given.people)
            result = pybridge.weights(simulation.panel(), replicates=50, seed=run)
            weights = result.table.filter(regex="^(weight|replicate_)").to_numpy()
            means = simulation.outcome[result.table["id"].astype(int)] @ weights / weights.sum(axis=0)
            own_variance = simulation.outcome[simulation.eligible].var() / simulation.eligible.sum()
            variance = np.mean((means[1:] - means[0]) ** 2)
            rows.append([means[0], variance, simulation.truth, own_variance, result.design_effect])
        estimates, variances, truths, own_variances, effects = np.array(rows).T
        squares = own_variances + (estimates - truths - np.mean(estimates - truths)) ** 2
        ratio = np.sqrt(variances.mean() / squares.mean())
        noise = ratio / 2 * pd.Series(variances / variances.mean() - squares / squares.mean()).sem()
        holds = np.mean(np.abs(estimates - truths.mean()) <= 1.96 * np.sqrt(variances))
        print(f"{name} | {effects.mean():.2f} | {ratio:.2f} | {noise:.2f} | {holds:.0%}", flush=True)


def resampled(given):
    """On real panels, the replicates' standard errors against a bootstrap that repeats everything, selection included.

    The estimates are the means and the shares above 5% of all variables, as last known at the last wave.
    """
    print(
        "panel | estimates | replicates' standard error / the full bootstrap's: lowest, median, highest | 0.8 to 1.25"
    )
    for key in given.only or RECIPES:
        panel = with_recipe(key, given.path)
        measures = dict(panel.read())
        answers = np.column_stack(
            [
                values
                for each in measures.values()
                for category, values in as_numbers(each, latest(each.grid, len(panel.waves) - 1)).items()
                if not category or 0.05 < np.nanmean(values[panel.answered[:, -1]]) < 0.95
            ]
        )

        def means(people, panel=panel, measures=measures, answers=answers, **options):
            """(estimates, sets of weights) from a panel of these people."""
            person, wave = np.nonzero(panel.eligible[people])
            frame = pd.DataFrame({"pid": person, "wave": wave + 1, "responded": panel.answered[people][person, wave]})
            for name, each in measures.items():
                values = each.grid[people][person, wave]
                frame[name] = (
                    pd.Categorical(pd.Series(values).map("c{:g}".format, "ignore")) if each.categories else values
                )
            table = pybridge.weights(pybridge.load_panel(frame, id="pid", wave="wave"), **options).table
            weights = table.filter(regex="^(weight|replicate_)").to_numpy()
            own = answers[people[table["id"].astype(int)]]
            return np.nan_to_num(own).T @ weights / (np.isfinite(own).T @ weights)

        count = len(panel.ids)
        replicated = means(np.arange(count), replicates=500)
        std_errors = np.sqrt(np.mean((replicated[:, 1:] - replicated[:, :1]) ** 2, axis=1))
        draws = np.random.default_rng(given.seed).integers(count, size=(given.runs, count))
        spreads = np.hstack([means(people) for people in draws]).std(axis=1, ddof=1)
        ratios = std_errors[spreads > 0] / spreads[spreads > 0]
        close = np.count_nonzero((ratios >= 0.8) & (ratios <= 1.25))
        print(panel.name, len(ratios), *np.quantile(ratios, [0, 0.5, 1]).round(2), close, sep=" | ", flush=True)


def held_out(given):
    """The share of the mean standardised gap in the first answers that the last wave's weights remove.

    The variables are all but the demographics. First the weights have only the demographics. Then they are the default
    ones, without the variable that is judged and its recodings, as `attrition_bias` cross-validates.
    """
    print("panel | variables | mean gap | by chance | removed (design effect): demographics only | all but one")
    for key in given.only or RECIPES:
        panel = with_recipe(key, given.path)
        last = len(panel.waves) - 1
        measures = {
            name: measure
            for name, measure in panel.read(name for name, each in panel.columns.items() if not each.demographic)
            if len(measure.categories or ()) <= MOST_CATEGORIES_USED
        }

        def estimator(predictors, panel=panel):
            options = AdjustmentOptions(predictors=predictors)
            return WeightingRun.of(Request(Study(), panel), options, by=[], wave=None).weighting.estimator

        narrow = estimator(list(panel.demographics)).weigh(last)
        default = estimator([])
        wide = default.weigh(last)
        blind = CrossValidation(default, measures, len(measures)).weights(wide)
        people = wide.sample.people
        responded = wide.sample.responded
        gaps = {}
        for name, measure in measures.items():
            weights = np.zeros((4, len(people)))
            weights[0] = wide.base_weights
            weights[1:, responded] = [wide.base_weights[responded], narrow.final.full, blind[name]]
            for category, values in as_numbers(measure, on_joining(panel, measure.grid)).items():
                known = np.isfinite(values[people])
                values = values[people][known]
                if known[responded].sum() >= FEWEST_TO_ESTIMATE and np.ptp(values):
                    means = weights[:, known] @ values / weights[:, known].sum(axis=1)
                    chance = np.sqrt(2 / np.pi * (1 / known[responded].sum() - 1 / known.sum()))
                    gaps[name, category] = [*np.abs(means[1:] - means[0]) / values.std(), chance]
        before, first, second, chance = np.mean(list(gaps.values()), axis=0)
        print(
            f"{panel.name} | {len({name for name, _ in gaps})} | {before:.3f} | {chance:.3f} | "
            f"{1 - first / before:.0%} ({design_effect(narrow.final.full):.2f}) | "
            f"{1 - second / before:.0%} ({design_effect(wide.final.full):.2f})",
            flush=True,
        )


def speed(given):
    """All waves of TAPS with 200 replicates, against a logit and a calibration for each wave and replicate in R.

    Both get the same variables: the recipe's demographics, and then all that the default weights use.
    """
    panel = with_recipe("taps_monthly", given.path)
    used = set(pybridge.weights(panel).balance.query("used")["variable"])  # this also loads the compiled code
    everything = {name: each for name, each in (panel.demographics | dict(panel.read())).items() if each.label in used}
    for predictors, measures in ((list(panel.demographics), panel.demographics), (None, everything)):
        start = time.process_time()
        pybridge.weights(with_recipe("taps_monthly", given.path), wave="all", replicates=200, predictors=predictors)
        ours = time.process_time() - start

        columns = {"design": design_weights(panel, panel.eligible.any(axis=1)), "joined": panel.joined}
        for name, measure in measures.items():
            codes = groups_of_measure(measure, on_joining(panel, measure.grid)).with_unknown().positions
            # R's calibration fails on a category that a replicate leaves empty, so rare ones join the largest.
            sizes = np.bincount(codes)
            codes = np.where(sizes[codes] < 50, sizes.argmax(), codes)
            if np.ptp(codes):
                columns[f"x_{name}"] = [f"c{code}" for code in codes]
        status = np.where(panel.eligible, panel.answered * 1.0, np.nan)
        table = pd.DataFrame(columns).join(pd.DataFrame(status).add_prefix("wave_"))
        with tempfile.TemporaryDirectory() as folder:
            table.to_csv(Path(folder, "panel.csv"), index=False)
            command = [given.rscript, HERE / "weights_survey.R", Path(folder, "panel.csv"), str(given.r_replicates)]
            theirs = float(subprocess.check_output(command)) * 200 / given.r_replicates
        print(
            f"{len(measures)} variables | {ours:.1f} s | survey {theirs:.0f} s | ratio {theirs / ours:.1f}", flush=True
        )


def release(given):
    """A whole release with the default 100 replicates, unsaved, from files of which only the keys are named."""
    print("panel | people | waves | CPU seconds: bias, release, release with all earlier waves published")
    pybridge.weights(bare("openplay_fortnightly", given.path))  # loads the compiled code
    for key in given.only or RECIPES:
        panel = bare(key, given.path)
        release = partial(pybridge.release, panel, no_design_weight=True)
        table = release().table
        published = table[table["wave"] != panel.waves[-1]]
        times = []
        for analysis in (partial(pybridge.attrition_bias, panel), release, partial(release, previous=published)):
            start = time.process_time()
            analysis()
            times.append(f"{time.process_time() - start:.1f}")
        print(panel.name, f"{len(panel.ids):,}", len(panel.waves), *times, sep=" | ", flush=True)


def size(given):
    """100,000 people × 20 waves × 100 replicates, saved as CSV."""
    simulation = DESIGNS["returners"](np.random.default_rng(given.seed), 100_000, waves=20)
    start = time.process_time()
    result = pybridge.weights(simulation.panel(), wave="all", replicates=100)
    spent = time.process_time() - start
    with tempfile.TemporaryDirectory() as folder:
        result.save(folder, ["csv"])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{len(result.table):,} rows | {spent:.0f} CPU seconds | peak {peak:.2f} GB, with simulating and saving")


if __name__ == "__main__":
    parts = {
        part.__name__.replace("_", "-"): part
        for part in (truth, ranges, errors, resampled, held_out, speed, release, size)
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("path", nargs="?", help="the folder that holds the real panels' files")
    parser.add_argument("--only", nargs="+", help="some of the designs or panels")
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--people", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--balance", help="a Python that has the balance package")
    parser.add_argument("--balance-runs", type=int, default=10)
    parser.add_argument("--balance-penalties", type=int, default=250, help="how many it tries; 250 is its default")
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--r-replicates", type=int, default=200, help="with fewer, R's time is scaled up to 200")
    arguments = parser.parse_args()
    parts[arguments.part](arguments)
