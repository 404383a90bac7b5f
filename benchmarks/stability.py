"""Whether names, slips and odd small groups change what pybridge decides. The covariates are real.

python -m benchmarks.stability DATA_FOLDER [--runs 5]
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import pybridge

MISLEADING = ["income_growth", "weight", "stratum", "psu", "party_id", "age", "sex", "future", "status", "wt", "year"]
MISCODED = 0.005
ODD_GROUP = 0.01

#: File -> the outcome of a plain table or the keys of a panel, and the treatments, which are tried one at a time.
STUDIES = {
    "gss_2018_wide.dta": ("responded_next", ["marital_1b", "race_1b", "age_1b", "mode_1b"]),
    "anes_2016_wide.sav": ("V160502", ["V160501", "V161267", "V161268"]),
    "soep_health.dta": ({"id": "ID", "wave": "year"}, ["hhkids", "female"]),
    "taps_monthly.sav": ({"id": "wustlid", "wave": "wave", "responded": "responded"}, ["ppnet", "AGE"]),
    "gss_2008_2010.dta": ({"id": "id", "wave": "wave", "responded": "responded"}, ["sex"]),
    "openplay_fortnightly.dta": ({"id": "id", "wave": "wave", "responded": "responded"}, ["age"]),
}


@dataclass(frozen=True)
class Study:
    frame: pd.DataFrame
    #: The outcome of a plain table, or the keys of a panel.
    keys: str | dict
    treatment: str

    @property
    def is_panel(self):
        return isinstance(self.keys, dict)

    @property
    def controls(self):
        taken = [*(self.keys.values() if self.is_panel else [self.keys]), self.treatment]
        return [name for name in self.frame if name not in taken]

    def opened(self, frame):
        return pybridge.load_panel(frame, **self.keys) if self.is_panel else frame

    def fit(self, data, **options):
        return pybridge.estimate_effects(data, "dropout" if self.is_panel else self.keys, self.treatment, **options)


def renamed(study, random):
    """Each control under a misleading word and some letters, which make no series of waves."""
    letters = random.choice(list("bcdfghjklmnpqrsvxz"), (len(study.controls), 6))
    names = [f"{''.join(own)}_{random.choice(MISLEADING)}" for own in letters]
    plain = [word for word in MISLEADING if word not in study.frame.columns.str.casefold()][: len(names)]
    names[: len(plain)] = plain
    return study.frame.rename(columns=dict(zip(study.controls, random.permutation(names), strict=True)))


def miscoded(frame, names, random):
    """Some cells of each column are overwritten with those of other rows."""
    frame = frame.copy()
    for name in names:
        rows = np.arange(len(frame))
        slips = random.choice(len(frame), round(MISCODED * len(frame)), replace=False)
        rows[slips] = random.choice(len(frame), len(slips))
        frame[name] = frame[name].array.take(rows)
    return frame


def controls_miscoded(study, random):
    return miscoded(study.frame, study.controls, random)


def treatment_miscoded(study, random):
    return miscoded(study.frame, [study.treatment], random)


def with_odd_group(study, random):
    """A few more people, who skip half of the questions and all leave at once."""
    frame = study.frame
    if study.is_panel:
        person, wave = study.keys["id"], study.keys["wave"]
        first = frame[frame[wave] == frame[wave].drop_duplicates().sort_values().iloc[0]]
        group = first.sample(round(ODD_GROUP * frame[person].nunique()), random_state=random)
        group[person] = frame[person].max() + 1 + np.arange(len(group))
    else:
        group = frame.sample(round(ODD_GROUP * len(frame)), random_state=random).assign(**{study.keys: 0.0})
    skipped = random.choice(study.controls, len(study.controls) // 2, replace=False)
    for name in skipped:
        group[name] = group[name].mask(np.ones(len(group), dtype=bool))
    return pd.concat([frame, group], ignore_index=True)


CHANGES = [controls_miscoded, treatment_miscoded, with_odd_group]


def decided(fit):
    """Which columns are no candidates, and when the controls are taken."""
    return {*fit.left_out["column"], *fit.design.sampled_by.values(), fit.sample.timing_text}


def numbers(study, frame):
    data = study.opened(frame)
    found = [study.fit(data).table["estimate"]]
    if study.is_panel:
        found += [
            pybridge.weights(data, replicates=0).table["weight"],
            pybridge.score(data).table["risk"].sort_values(),
        ]
    return np.concatenate(found)


def after_renaming(study, random):
    """The largest change in any estimate, weight or risk."""
    return np.nanmax(np.abs(numbers(study, renamed(study, random)) - numbers(study, study.frame)))


def after_changes(study, runs, random):
    """For each change and run: the decisions that flipped, and the terms' shifts beyond a refit's, in errors."""
    data = study.opened(study.frame)
    clean = study.fit(data)
    chosen = {name for model in clean.models for name in model.variables} & set(study.controls)
    same = {"controls": [f"{name[:-1]}?" if study.is_panel else name for name in sorted(chosen)]}

    def beyond_refit(fit, data):
        return fit.table.set_index("term")["estimate"] - study.fit(data, **same).table.set_index("term")["estimate"]

    before = beyond_refit(clean, data)
    for change in CHANGES:
        for _ in range(runs):
            data = study.opened(change(study, random))
            fit = study.fit(data)
            shifts = (beyond_refit(fit, data) - before) / clean.table.set_index("term")["std_error"]
            yield change.__name__, decided(fit) ^ decided(clean), shifts.abs().dropna()


def frame_of(path):
    """With the missing codes blanked, and categories as such."""
    data = pybridge.read_archive(path)
    columns = data.load(data.names)
    categorical = [column.name for column in columns if column.kind == "categorical" and len(column.levels) > 2]
    return data.frame.astype(dict.fromkeys(categorical, "category"))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    rows = []
    for file, (keys, treatments) in STUDIES.items():
        if arguments.only not in file:
            continue
        frame = frame_of(next(arguments.folder.rglob(file)))
        if isinstance(keys, dict):
            frame = frame.astype({name: float for name in keys.values() if frame[name].dtype == "category"})
        for place, treatment in enumerate(treatments):
            study = Study(frame, keys, treatment)
            random = np.random.default_rng(place)
            print(f"{file} {treatment}: renaming changes at most {after_renaming(study, random):.1g}", flush=True)
            for change, flipped, shifts in after_changes(study, arguments.runs, random):
                rows.append((file, change, len(study.controls), len(flipped), shifts.tolist()))
                if flipped:
                    print(f"  {change} flips {sorted(flipped)}", flush=True)
    table = pd.DataFrame(rows, columns=["file", "change", "decisions", "flipped", "shifts"])
    summary = table.groupby(["file", "change"], sort=False).agg(
        runs=("flipped", "size"),
        decisions=("decisions", "sum"),
        flipped=("flipped", "sum"),
        median_shift=("shifts", lambda shifts: np.median(np.concatenate(shifts.tolist()))),
    )
    print(summary.round(2).to_string())


if __name__ == "__main__":
    main()
