"""The time it takes to read every cell of a large simulated file, beside pyreadstat.

    python -m benchmarks.reading FOLDER [--rows 1000000] [--format dta --format mixed.sav] [--file YOURS.sav]

The files are written to FOLDER and kept for the next run. Each reader runs in a process of its own.
"""

import argparse
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat

ITEMS = 296
FORMATS = ["dta", "sav", "declared.sav", "mixed.dta", "mixed.sav"]
LABELS = {-2: "does not apply", -1: "no answer", 1: "not at all", 7: "completely"}
#: What each reader imports, and what is timed.
READERS = {
    "pyreadstat": (
        "import pandas, pyreadstat",
        "(pyreadstat.read_dta if path.endswith('dta') else pyreadstat.read_sav)(path)",
    ),
    "pybridge": ("import pybridge.archive", "data = pybridge.read_archive(path); data.load(data.names)"),
}
PROGRAM = """
import sys, time
{imports}
path = sys.argv[1]
clock, processor = time.perf_counter(), time.process_time()
{work}
print(time.perf_counter() - clock, time.process_time() - processor)
"""


def simulated(rows: int) -> pd.DataFrame:
    """A long panel of one-byte answers, a tenth of them missing codes."""
    random = np.random.default_rng(0)
    row = np.arange(rows, dtype=np.int32)
    keys = {
        "pid": 101 + row // 10,
        "syear": (2010 + row % 10).astype(np.int16),
        "age": (18 + row // 10 % 70).astype(np.int8),
    }
    keys["sex"] = (1 + row // 10 % 2).astype(np.int8)
    codes = np.array([-2, -1, *range(1, 8), *range(1, 8), 3, 4, 5, 6], dtype=np.int8)
    return pd.DataFrame(keys | {f"item{item}": random.choice(codes, rows) for item in range(ITEMS)})


def mixed(rows: int) -> pd.DataFrame:
    """250 columns of eight-byte numbers without labels, a fifth of them measurements, with gaps and a code of -1."""
    random = np.random.default_rng(0)
    draws = [random.normal, lambda size: random.lognormal(7, 1, size).round()]
    draws += [partial(random.integers, 0, 11)] * 3 + [partial(random.integers, 1, 6)] * 5
    frame = pd.DataFrame({f"v{place}": draws[place % 10](size=rows) * 1.0 for place in range(250)})
    return frame.mask(random.random(frame.shape) < 0.04, -1).mask(random.random(frame.shape) < 0.1)


def write(path: Path, rows: int) -> None:
    is_mixed = ".mixed." in path.name
    frame = mixed(rows) if is_mixed else simulated(rows)
    labels = {} if is_mixed else dict.fromkeys(frame.columns[4:], LABELS)
    if path.suffix == ".dta":
        frame.to_stata(path, version=118, write_index=False, value_labels=labels)
        return
    declared = {name: [{"lo": -9, "hi": -1}] for name in labels if path.name.endswith("declared.sav")}
    pyreadstat.write_sav(frame, path, row_compress=True, variable_value_labels=labels, missing_ranges=declared)


def measure(reader: str, path: Path) -> dict[str, object]:
    imports, work = READERS[reader]
    program = PROGRAM.format(imports=imports, work=work)
    with subprocess.Popen([sys.executable, "-c", program, str(path)], stdout=subprocess.PIPE, text=True) as process:
        seconds, processor_seconds = map(float, process.communicate()[0].split())
    return {"file": path.name, "reader": reader, "seconds": seconds, "processor_seconds": processor_seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--format", action="append", choices=FORMATS)
    parser.add_argument("--file", action="append", type=Path, help="time these files instead")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    simulated_files = [options.folder / f"simulated_{options.rows}.{ending}" for ending in options.format or FORMATS]
    for path in options.file or simulated_files:
        if not path.exists() and not options.file:
            write(path, options.rows)
        table = pd.DataFrame(measure(reader, path) for reader in READERS)
        table["times_as_fast"] = table["processor_seconds"][0] / table["processor_seconds"]
        print(table.round(2).to_string(index=False), flush=True)


if __name__ == "__main__":
    main()
