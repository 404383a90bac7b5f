"""The shipped model before anyone has missed a wave, on ten real panels that it is made to forget.

    python -m benchmarks.first_wave DATA_FOLDER

The figures are the AUROC at the second wave among the first wave's respondents, with its 95% interval.
"""

import argparse

import pybridge
from benchmarks.real_panels import RECIPES, bare, with_recipe
from pybridge.prediction.metrics import WaveOutcome


def first_auroc(panel):
    run = pybridge.backtest(panel, learners="pretrained", waves=1)
    rows = run.predictions.dropna(subset="missed")
    rows = rows[rows["id"].isin(panel.ids[panel.answered[:, 0]])]
    missed = rows["missed"].to_numpy() == 1
    figures = WaveOutcome(missed, missed | True, top=0.1).metrics(rows["risk"].to_numpy())
    return "{auroc:.2f} ({auroc_low:.2f} to {auroc_high:.2f})".format(**figures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    folder = parser.parse_args().folder
    for key in RECIPES:
        print(key, *(first_auroc(opened(key, folder)) for opened in (with_recipe, bare)), sep=" | ", flush=True)
