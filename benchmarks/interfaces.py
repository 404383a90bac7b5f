"""Each feature through Python, the command line, the explorer and R, at the published sizes and at ten times those."""

import argparse
import statistics
import tempfile
from pathlib import Path

import pandas as pd
from playwright.sync_api import sync_playwright

import pybridge
from benchmarks.peers import recruitment_file, wide_file
from benchmarks.timing import PYBRIDGE, process, rscript, seconds
from pybridge.examples.layouts import panel_files
from pybridge.examples.recruitment import STUDY
from pybridge.output import write_files
from pybridge.panels.recipe import read_recipe
from pybridge.studies.study import Study
from tests.browser import CHROMIUM, QUIET, Visitor, explorer

#: The explorer's tab for a feature, and a text that its result shows.
FIELDWORK = {
    "score": ("Contact list", "Gains curves"),
    "weights": ("Weights", "Balance before"),
    "representativeness": ("Representativeness", "Who unbalances"),
}


def studies(folder, scale, seed):
    data = recruitment_file(folder, seed, 5908 * scale)
    panel = read_recipe(write_files(folder / f"panel{scale}", panel_files("gesis", scale, seed))[-1])
    analyses = {
        "effects": {"data": str(data), "effects": STUDY},
        "backtest": {"panel": panel, "backtest": {"learners": ["recommended", "logit"]}},
    }
    analyses |= {name: {"panel": panel, name: {}} for name in FIELDWORK}
    return {
        name: write_files(folder, {f"{name}.toml": Study.parse(values).to_toml().encode()})[0]
        for name, values in analyses.items()
    }


def until(visitor, act, text):
    """From an action to the moment that the page shows a text."""
    return seconds(lambda: (act(), visitor.page.get_by_text(text).locator("visible=true").first.wait_for()), 1)


def in_explorer(browser, port, files):
    visitor, times = Visitor(browser, port), {"effects": []}
    page = visitor.page
    visitor.click("Load a study")
    visitor.upload(files["effects"], "stSidebar")
    visitor.sees("Survey mode")
    for name, label in (("s11", "Leisure, item 2"), ("s12", "Internet use, item 2"), ("s13", "Technology, item 2")):
        page.get_by_role("combobox", name="Treatments").fill(name)
        times["effects"].append(
            seconds(
                lambda name=name, label=label: (
                    page.get_by_role("option", name=f"{name} ·").click(),
                    page.locator("svg").get_by_text(label).wait_for(),
                ),
                1,
            )
        )
        visitor.settle()
    times["effects"] = statistics.median(times["effects"])
    visitor = Visitor(browser, port)
    visitor.click("Load a study")
    visitor.upload(files["backtest"], "stSidebar")
    visitor.sees("Run the backtest")
    times["backtest"] = until(visitor, visitor.page.get_by_text("Run the backtest").click, "AUROC by wave")
    for name, (tab, text) in FIELDWORK.items():
        visitor.settle()
        link = (
            visitor.page.get_by_role("link", name="Fieldwork")
            if name == "score"
            else visitor.page.get_by_text(tab, exact=True)
        )
        times[name] = until(visitor, link.click, text)
    return times


def codebook_search(browser, port, folder):
    visitor = Visitor(browser, port)
    visitor.page.get_by_role("textbox", name="Path of a file").fill(str(wide_file(folder, ".dta")))
    opened = until(visitor, visitor.page.get_by_text("Open", exact=True).click, "of which the first")
    visitor.settle()
    box = visitor.page.get_by_role("textbox", name="Search names")
    box.fill("v123")
    return opened, until(visitor, lambda: box.press("Enter"), "Columns found: 11")


def elsewhere(file):
    pybridge.run_study(file)
    whole, memory, _ = process(*PYBRIDGE, "run", file, "--out", file.parent / "out")
    in_r = float(rscript(f'cat(replicate(2, system.time(pybridge::run_study("{file.as_posix()}"))[3])[2])')[2])
    return {"Python": seconds(lambda: pybridge.run_study(file), 1), "R": in_r, "command": whole, "its peak GB": memory}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2, help="for simulated inputs that nothing was tuned to")
    seed = parser.parse_args().seed
    print(f"--help: {process(*PYBRIDGE, '--help')[0]:.2f} s")
    with tempfile.TemporaryDirectory() as work, sync_playwright() as playwright, explorer(Path(work)) as port:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        print(
            "explorer, 10,000 columns: opened in {:.2f} s, searched in {:.2f} s".format(
                *codebook_search(browser, port, Path(work))
            ),
            flush=True,
        )
        for scale in (1, 10):
            files = studies(Path(work), scale, seed)
            table = pd.DataFrame({name: elsewhere(file) for name, file in files.items()}).T
            print(
                f"\n{scale} × the published size, "
                f"seconds\n{table.assign(explorer=pd.Series(in_explorer(browser, port, files))).round(2)}",
                flush=True,
            )
