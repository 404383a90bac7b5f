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


def process(*command, **environment):
    """A whole process: its seconds, its peak memory in GB (Linux), and what it printed."""
    start = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, text=True, env=os.environ | environment
    ) as running:
        printed = running.stdout.read()
        _, status, usage = os.wait4(running.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6, printed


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
