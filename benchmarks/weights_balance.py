"""Prints each file's mean outcome under the balance package's weights. It needs that package, not pybridge."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from balance import Sample

for path in sorted(Path(sys.argv[1]).glob("*.csv")):
    everybody = pd.read_csv(path, dtype={"id": str}).assign(weight=1.0)
    responded = everybody.pop("responded")
    outcome = everybody.pop("outcome")
    adjusted = (
        Sample.from_frame(everybody[responded])
        .set_target(Sample.from_frame(everybody))
        .adjust(num_lambdas=int(sys.argv[2]))
    )
    print(np.average(outcome[responded], weights=adjusted.df["weight"]))
