"""Every analysis through Python, R, the shell and the explorer, on a small and a large real panel.

Each interface runs the same study file, which names only the id, the wave and the status of a bare file.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
from playwright.sync_api import sync_playwright

import pybridge
from benchmarks.real_panels import bare
from benchmarks.timing import PYBRIDGE, process, rscript, seconds
from pybridge.declarations import ANALYSES
from pybridge.studies.study import Study
from tests.browser import CHROMIUM, QUIET, Visitor, explorer

#: Panel -> its column that says when an interview came in, how late the wave is cut short, and an outcome.
PANELS = {"openplay_fortnightly": ("days_late", 1, "life_sat"), "nlsy97": ("field_month", 3, "children")}


def studies(key, data, folder):
    lateness, day, outcome = PANELS[key]
    recipe = bare(key, data, days_late=lateness).recipe
    options = {name: {} for name in ANALYSES} | {
        "effects": {"treatments": ["sex"]},
        "backtest": {"learners": ["recommended", "logit"]},
        "score": {"budget": 200},
        "monitor": {"day": day},
        # For the time alone: these panels hold no experiment.
        "evaluate": {"arm": "sex", "held_out": 1, "exclude": [outcome]},
        "robustness": {"outcome": outcome, "terms": ["sex"]},
    }
    for name, table in options.items():
        file = folder / f"{key}_{name}.toml"
        file.write_text(Study.parse({"panel": recipe, name: table}).to_toml(), encoding="utf-8")
        yield name, file


def in_r(files):
    """One session, warmed by a first call."""
    calls = [f'system.time(pybridge::run_study("{file.as_posix()}"))[3]' for file in files]
    printed = rscript(f"invisible({calls[0]}); cat({', '.join(calls)})")[2]
    return list(map(float, printed.split()))


def in_explorer(visitor, name, file):
    """From entering the study's path, through its button if it has one, to its chart."""
    visitor.start_afresh()
    path = visitor.field("Path of a file")
    path.fill(str(file))

    def show():
        path.press("Enter")
        if ANALYSES[name].slow:
            visitor.main.get_by_test_id("stBaseButton-primary").first.click()
        visitor.main.locator("svg.marks").first.wait_for(timeout=300_000)

    return seconds(show, 1)


def main(data, keys):
    with tempfile.TemporaryDirectory() as work, sync_playwright() as playwright, explorer(Path(work)) as server:
        folder = Path(work)
        visitor = Visitor(playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET), server)
        for key in keys:
            files = dict(studies(key, data, folder))
            pybridge.run_study(files["effects"])
            table = pd.DataFrame(index=list(files))
            table["Python"] = [seconds(lambda file=file: pybridge.run_study(file), 1) for file in files.values()]
            table["R"] = in_r(files.values())
            commands = [process(*PYBRIDGE, "run", file, "--out", folder / file.stem) for file in files.values()]
            table[["shell", "peak GB"]] = [command[:2] for command in commands]
            table["explorer"] = [in_explorer(visitor, name, file) for name, file in files.items()]
            print(f"\n{key}, in seconds\n{table.round(2)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the panels' files")
    parser.add_argument("--panel", action="append", choices=PANELS)
    given = parser.parse_args()
    main(given.data, given.panel or PANELS)
