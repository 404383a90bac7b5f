"""Forecasts on real panels, young and old. It uses only public functions, so it can measure an earlier release too.

    python -m benchmarks.forecasts FOLDER [--save FILE]

FOLDER holds the long files named in PANELS; docs/benchmarks/fieldwork.md says where they come from.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import pybridge
from pybridge.panels import Panel

#: Each panel's file, and its columns of ids, waves and response.
PANELS = {
    "TAPS": ("taps_monthly.sav", "wustlid", "wave", "responded"),
    "NLSY79": ("nlsy79.zsav", "id", "SurveyYear", "responded"),
    "NLSY97": ("nlsy97.dta", "id", "year", "responded"),
    "SOEP": ("soep_health.dta", "ID", "year"),
    "SCE": ("sce.dta", "id", "wave", "responded"),
    "Open Play diary": ("openplay_daily.dta", "id", "wave", "responded"),
    "Open Play fortnightly": ("openplay_fortnightly.dta", "id", "wave", "responded"),
    "GSS 2006": ("gss_panel_2006.sav", "firstid", "wave", "responded"),
    "GSS 2008 and 2010": ("gss_2008_2010.dta", "id", "wave", "responded"),
    "Illinois": ("illinois_wellness.dta", "id", "wave", "responded"),
}
HORIZON = 6
LEVEL = 0.9


def long_tables(folder: Path) -> dict[str, pd.DataFrame]:
    """Each panel's id, wave and responded. Where a missed wave has no row, responded is 1 throughout."""
    tables = {}
    for name, (file, *columns) in PANELS.items():
        table = pybridge.read_archive(next(folder.rglob(file))).to_frame(columns)
        tables[name] = table.set_axis(["id", "wave", "responded"][: len(columns)], axis=1)
    tables["SOEP"]["responded"] = 1
    # The same cohort without the two samples that it dropped: those interviewed in 1991, from then on.
    long = tables["NLSY79"]
    kept = long["id"].isin(long.query("wave == 1991 and responded == 1")["id"]) & (long["wave"] >= 1991)
    return tables | {"NLSY79 from 1991": long[kept]}


def without_returns(long: pd.DataFrame) -> pd.DataFrame:
    """The panel as it would be if nobody answered again after a miss."""
    place = long["wave"].rank(method="dense")
    waves_before = place - place.groupby(long["id"]).transform("min")
    answers = long["responded"].eq(1)[place.sort_values().index].groupby(long["id"]).cumsum()
    return long.assign(responded=(answers[long.index] == waves_before + 1) * 1)


def load(long: pd.DataFrame) -> Panel:
    if long["responded"].eq(1).all():
        return pybridge.load_panel(long[["id", "wave"]], id="id", wave="wave")
    return pybridge.load_panel(long, id="id", wave="wave", responded="responded")


def cuts(long: pd.DataFrame) -> Iterator[tuple[Panel, np.ndarray]]:
    """The file as it was after two, three and four waves, with how many of its people answered each wave after."""
    waves = sorted(long["wave"].unique())
    for length in range(2, min(5, len(waves))):
        so_far = long[long["wave"].isin(waves[:length])]
        counts = long[long["id"].isin(so_far["id"])].groupby("wave")["responded"].sum()
        yield load(so_far), counts.reindex(waves[length : length + HORIZON], fill_value=0).to_numpy()


def young_forecasts(long: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """The dates of the coming waves are not given."""
    for panel, actual in cuts(long):
        yield pybridge.forecast(panel, len(actual), level=LEVEL).table.assign(waves=len(panel.waves), actual=actual)


def all_forecasts(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """The young panels' forecasts, and under `waves` 0 each whole panel's track record from its third wave on."""
    parts = []
    for name, long in tables.items():
        parts += [table.assign(panel=name, returns=True) for table in young_forecasts(long)]
        parts += [table.assign(panel=name, returns=False) for table in young_forecasts(without_returns(long))]
        past = pybridge.forecast(load(long), HORIZON, level=LEVEL).past
        if len(past):
            parts.append(past.assign(panel=name, returns=True, waves=0))
    columns = ["panel", "returns", "waves", "ahead", "actual", "expected", "low", "high", "trend"]
    return pd.concat(parts, ignore_index=True).reindex(columns=columns)


def scored(forecasts: pd.DataFrame) -> pd.DataFrame:
    """In per cent of the actual count. The interval score is the width, and 20 times the distance of a miss."""
    actual, low, high = forecasts["actual"], forecasts["low"], forecasts["high"]
    outside = (low - actual).clip(lower=0) + (actual - high).clip(lower=0)
    figures = {
        "error": (forecasts["expected"] - actual).abs(),
        "trend's error": (forecasts["trend"] - actual).abs(),
        "width": high - low,
        "interval score": high - low + 2 / (1 - LEVEL) * outside,
    }
    return 100 * pd.DataFrame(figures).div(actual, axis=0).assign(covered=outside == 0)


def summary(forecasts: pd.DataFrame) -> str:
    scores = scored(forecasts)
    is_young = forecasts["waves"] > 0
    groupings = {
        "young, by length": (is_young, ["waves"]),
        "young, by length and returns": (is_young, ["waves", "returns"]),
        "young, by panel": (is_young, ["panel"]),
        "track records": (~is_young, ["panel"]),
        "all": (scores["width"] >= 0, [is_young.rename("young")]),
    }
    texts = []
    for title, (rows, keys) in groupings.items():
        grouped = scores[rows].groupby([forecasts[key] if isinstance(key, str) else key for key in keys], sort=False)
        texts.append(f"{title}\n{grouped.mean().assign(forecasts=grouped.size()).round(1).to_string()}")
    return "\n\n".join([*texts, f"all forecasts\n{scores.mean().round(1).to_string()}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--save", type=Path, help="A CSV file for every forecast.")
    given = parser.parse_args()
    forecasts = all_forecasts(long_tables(given.folder))
    if given.save:
        forecasts.to_csv(given.save, index=False)
    print(summary(forecasts))


if __name__ == "__main__":
    main()
