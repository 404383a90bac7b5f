"""The check against R's hdm on real tables and panels, each with several random sets of controls."""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

import pybridge
from benchmarks import real_panels

#: File -> outcome, and the treatments to draw from.
TABLES = {
    "anes_2016_wide.sav": ("V160502", ["V160501", "V161004", "V161342", "V161267"]),
    "gss_2018_wide.dta": ("responded_next", ["sex_1b", "race_1b", "age_1b", "mode_1b", "ballot_1b"]),
    "pension_401k.dta": ("pira", ["e401", "marr", "age"]),
}
#: A panel is cut to its first waves and some of its columns, since hdm is slow.
_MOST_PERSON_WAVES = 12_000
_MOST_COLUMNS = 20


def some(random, names, most):
    return random.choice(names, random.integers(1, min(most, len(names)) + 1), replace=False).tolist()


def table_checks(folder, random, sets):
    """Neighbouring columns share filters and recode each other, so the controls are a run of them."""
    for name, (outcome, treatments) in TABLES.items():
        data = pybridge.read_archive(next(Path(folder).rglob(name)))
        for _ in range(sets):
            start = random.integers(len(data.names) - 8)
            controls = data.names[start : start + random.integers(8, 30)]
            others = [other for other in data.names if other not in controls]
            yield name, data, {"outcome": outcome, "treatments": some(random, treatments, 2), "exclude": others}


def panel_checks(folder, random):
    for key in real_panels.RECIPES:
        panel = real_panels.with_recipe(key, folder)
        rows_so_far = np.cumsum(panel.answered.sum(axis=0))[:-1]
        last = panel.waves[max(int(np.searchsorted(rows_so_far, _MOST_PERSON_WAVES)) - 1, 0)]
        treatments = [name for name in ("age", "sex") if name in panel.demographics] or ["waves_missed"]
        others = random.permutation(list(panel.columns))[_MOST_COLUMNS:].tolist()
        yield key, panel, {"treatments": some(random, treatments, 2), "to_wave": last, "exclude": others}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--sets", type=int, default=12, help="sets of controls for each table")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    random = np.random.default_rng(arguments.seed)
    verdicts = Counter()
    for checks in (table_checks(arguments.folder, random, arguments.sets), panel_checks(arguments.folder, random)):
        for name, data, options in checks:
            try:
                verdict = pybridge.validate(data, **{"outcome": "dropout"} | options).verdict
            except pybridge.InputError as refusal:
                verdict = f"Refused: {refusal}"
            verdicts[verdict.partition(":")[0]] += 1
            print(name, options["treatments"], verdict, flush=True)
    print(dict(verdicts))
