"""Clocks for the benchmarks."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

PYBRIDGE = [sys.executable, "-m", "pybridge.cli"]


def seconds(work, repeats=5):
    """The median of some runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


# A child's peak memory starts from its parent's size, so a small go-between starts it.
_GO_BETWEEN = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print("\\n", time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024e-9)"""


def process(*command, **environment):
    """A whole process: its seconds, its peak memory in GB (on Linux), and what it printed."""
    words = [sys.executable, "-c", _GO_BETWEEN, *map(str, command)]
    printed, duration, memory = subprocess.check_output(words, text=True, env=os.environ | environment).rsplit(" ", 2)
    return float(duration), float(memory), printed


def python(code):
    return process(sys.executable, "-c", code)


def rscript(code):
    """In the R that `pybridge validate` uses. The package in r_reference must be installed there."""
    program = Path(os.environ.get("PYBRIDGE_R_PYTHON", sys.executable)).with_name("Rscript")
    return process(program if program.exists() else "Rscript", "-e", code, RETICULATE_PYTHON=sys.executable)


def ratio(what, theirs, ours):
    print(
        f"{what}: {theirs:.3g} s against {ours:.3g} s, {theirs / ours:.0f}×"
        if theirs > 20 * ours
        else f"{what}: {theirs:.3g} s against {ours:.3g} s, {theirs / ours:.1f}×",
        flush=True,
    )
