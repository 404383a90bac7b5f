"""pybridge beside its peers, each pair in one run: pyreadstat, hdm, DoubleML and a plain scikit-learn loop."""

import argparse
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat

import pybridge
from benchmarks.coverage import double_ml
from benchmarks.plain_loop import plain_loop
from benchmarks.timing import PYBRIDGE, process, python, ratio, rscript, seconds
from pybridge.archive.writing import labelled_file
from pybridge.declarations.backtest import STUDY_LEARNERS
from pybridge.effects.hdm import problem_of
from pybridge.examples import PANELS
from pybridge.examples.layouts import panel_files
from pybridge.examples.recruitment import STUDY, simulate
from pybridge.output import write_files
from pybridge.r.reference import ask_hdm
from pybridge.r.validation import validate


def wide_file(folder, suffix):
    frame = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (6000, 10_000), dtype=np.int8)).add_prefix("v")
    labels = {name: dict(enumerate("abcde", start=1)) | {-99: "Item nonresponse"} for name in frame}
    path = folder / f"wide{suffix}"
    if suffix == ".dta":
        frame.to_stata(path, version=118, value_labels=labels, write_index=False)
    else:
        pyreadstat.write_sav(frame, path, variable_value_labels=labels, row_compress=True)
    return path


def reading(folder, given):
    def time_file(path, whole_read):
        whole = seconds(lambda: whole_read(path), 1)
        ratio(f"{path.name}, codebook", whole, seconds(lambda: pybridge.read_archive(path).codebook, 1))
        for look in ("300 columns", "a second look"):
            ratio(
                f"{path.name}, {look}",
                whole,
                seconds(lambda: pybridge.read_archive(path).to_frame(f"v{33 * number}" for number in range(300)), 1),
            )

    time_file(wide_file(folder, ".dta"), pyreadstat.read_dta)
    time_file(wide_file(folder, ".sav"), pyreadstat.read_sav)


def recruitment_file(folder, seed, people=5908):
    frame, labels, values = simulate(seed, people)
    return write_files(folder, {f"study{people}.sav": labelled_file(frame, ".sav", "Simulated", labels, values)})[0]


def hdm(folder, given):
    """hdm gets a ready matrix. Our time includes deciding kinds, screening, bands and marginal effects."""
    path = recruitment_file(folder, given.seed)
    factors = [
        column.name for column in pybridge.read_archive(path).load(STUDY["treatments"]) if len(column.levels) < 6
    ]
    frame = pybridge.read_archive(path).frame.astype(dict.fromkeys(factors, "category"))
    fit = partial(pybridge.estimate_effects, frame, **STUDY)
    before, check = seconds(fit, 25), validate(frame, **STUDY)
    ours = (before + seconds(fit, 25)) / 2  # on both sides of hdm's run, since a shared machine's speed drifts
    print(check.verdict, "(a recording)" * check.recorded)
    ratio("hdm, published size", check.seconds["hdm"], ours)
    design = fit().design
    double_ml(design)  # pays for its imports
    ratio("DoubleML, published size", seconds(lambda: [double_ml(design, term) for term in range(26)], 1), ours)
    single = pybridge.estimate_effects(frame, "dropout", "online").design
    ratio(
        "DoubleML, one term",
        seconds(lambda: double_ml(single), 3),
        seconds(lambda: pybridge.estimate_effects(frame, "dropout", "online")),
    )

    treatments = " ".join(f"--treatment {name}" for name in STUDY["treatments"]) + "".join(
        f" --interaction {pair}" for pair in STUDY["interactions"]
    )
    command = [*PYBRIDGE, "effects", path, "--outcome", "dropout", *treatments.split(), "--out", folder / "out"]
    matrix = f"""d <- haven::zap_labels(haven::read_sav("{path.as_posix()}"))
        x <- model.matrix(~ online * (age + factor(education) + factor(living)) + female + foreign + willing +
                            factor(persuade) + factor(follow_up) + factor(likely), d)[, -1]
        x <- cbind(x, as.matrix(d[, -(1:12)]))
        stopifnot(ncol(x) == 329)"""
    script = f"""{matrix}
        t <- system.time(fit <- hdm::rlassologitEffects(x, d$dropout, index = 1:26))
        write.csv(confint(fit, joint = TRUE), "{folder.as_posix()}/r.csv")
        cat(t[3])"""
    whole, _, fitting = rscript(script)
    ratio("whole command against the R script", whole, statistics.median(process(*command)[0] for _ in range(5)))
    ratio(
        "the same without charts",
        whole,
        statistics.median(process(*command[:-1], folder / "csv", "--format", "csv")[0] for _ in range(5)),
    )
    first, *later = map(
        float,
        rscript(
            f"{matrix}; cat(replicate(6, system.time(pybridge::rlassologitEffects(x, d$dropout, index = 1:26))[3]))"
        )[2].split(),
    )
    ratio("from R, with the data's transfer", float(fitting), statistics.median(later))
    ratio("from R, the first call, which starts Python", float(fitting), first)


def real(folder, given):
    """hdm can need many minutes for one treatment here, so it is stopped after a while, for a lower bound."""

    def time_file(path, outcome, treatments):
        data = pybridge.read_archive(path)
        problem = problem_of(pybridge.estimate_effects(data, outcome, treatments, method="hdm").design)
        ours, start = seconds(lambda: pybridge.estimate_effects(data, outcome, treatments)), time.perf_counter()

        def check_clock():
            if time.perf_counter() - start > given.patience + 10:  # R's start and the transfer are not hdm's time
                raise TimeoutError

        try:
            ratio(f"hdm, {data.name} {problem.x.shape}", ask_hdm(problem, check_clock)["seconds"][0], ours)
        except TimeoutError:
            ratio(f"hdm, {data.name} {problem.x.shape}, stopped unfinished", given.patience, ours)

    for path, outcome, *treatments in given.real:
        time_file(path, outcome, treatments)


def growth(folder, given):
    small, large = (simulate(given.seed, people)[0] for people in (5908, 59_080))
    times = [seconds(lambda frame=frame: pybridge.estimate_effects(frame, **STUDY)) for frame in (small, small, large)]
    ratio("effects at ten times the rows", times[2], times[1])
    code = "import pybridge; from benchmarks.designs import huge; pybridge.estimate_effects(*huge())"
    print("effects at 100,000 × 2,000, with making the data: {:.1f} s, {:.2f} GB".format(*python(code)[:2]), flush=True)
    for people in (15_000, 150_000):
        code = (
            f"import pybridge; from benchmarks.designs import long_panel; pybridge.backtest(long_panel({people}, 40))"
        )
        print(
            "default backtest, {:,} people × 40 waves: {:.0f} s, {:.2f} GB".format(people, *python(code)[:2]),
            flush=True,
        )


def scikit_learn(folder, given):
    def simulated(name, scale):
        return pybridge.load_panel(write_files(folder / f"{name}{scale}", panel_files(name, scale, given.seed))[-1])

    def side_by_side(what, panels, **options):
        runs = []
        ours = seconds(
            lambda: runs.append(pybridge.backtest(panels[0], panels[1:], learners=STUDY_LEARNERS, **options)), 1
        )
        ratio(what, seconds(lambda: runs.append(plain_loop(runs[0].experiment)), 1), ours)
        means = {
            "pybridge": runs[0].table.groupby("learner")["auroc"].mean(),
            "scikit-learn": runs[1].groupby("learner")["auroc"].mean(),
        }
        print(pd.DataFrame(means).round(4), flush=True)

    side_by_side(
        f"five panels at {given.scale:g} of their size, all pairs",
        [simulated(name, given.scale) for name in PANELS],
        all_pairs=True,
        waves=given.waves,
    )
    side_by_side("one panel of 5,000 people × 21 waves", [simulated("gesis", 1)])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (reading, hdm, real, growth, scikit_learn)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--real", nargs="+", action="append", default=[], metavar="FILE OUTCOME TREATMENT")
    parser.add_argument("--scale", type=float, default=0.2, help="of the five panels; the plain loop needs hours at 1")
    parser.add_argument("--patience", type=float, default=60, help="seconds for hdm on a real file")
    parser.add_argument("--waves", type=int, default=12)
    parser.add_argument("--seed", type=int, default=1, help="for simulated inputs that nothing was tuned to")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in given.only:
            parts[name](Path(folder), given)
