"""Train the shipped starting model: python -m benchmarks.prediction_model DATA_FOLDER"""

import argparse
from pathlib import Path

import pybridge
from benchmarks.real_panels import SHIPPED, with_recipe

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--out", default=Path(pybridge.__file__).parent / "prediction" / "pretrained.json")
    arguments = parser.parse_args()
    model = pybridge.train_model([with_recipe(key, arguments.folder) for key in SHIPPED], arguments.out)
    print(*model.card(), sep="\n\n")
