"""Calling R through a worker process, which can fail, crash or be cancelled without harming its caller."""

import io
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from pybridge.arrays import Array
from pybridge.errors import InputError
from pybridge.shipped import shipped

_CRAN = 'In R, run install.packages("{}").'


class RMissingError(InputError):
    """R, rpy2 or an R package is not installed."""


def call_r(
    script: Path, function: str, packages: Sequence[str], waiting: Callable[[int], None] | None = None, **arguments: Any
) -> dict[str, Array]:
    """Call a function of an R script that returns a list of vectors; a matrix comes back column after column.

    `waiting` is called a few times a second, with the number of times that the script has said `message("step done")`.
    An exception from it, or Ctrl-C, ends the worker.
    """
    python = os.environ.get("PYBRIDGE_R_PYTHON") or sys.executable
    request = io.BytesIO()
    np.savez(
        request,
        allow_pickle=False,
        **{name: np.atleast_1d(np.asarray(value, dtype=float)) for name, value in arguments.items()},
    )
    home = Path(python).parent  # an R environment that is not activated keeps R beside its Python
    path = os.pathsep.join(
        [str(home), str(home / "Scripts"), str(home / "Library" / "bin"), os.environ.get("PATH", "")]
    )
    command = [python, "-P", str(Path(__file__).with_name("worker.py")), str(script), function, *packages]
    try:
        worker = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"PATH": path},
        )
    except OSError:
        raise RMissingError(f"PYBRIDGE_R_PYTHON names {python}, which cannot be run. {_setup()}") from None
    answer = _converse(worker, request.getvalue(), waiting)
    if worker.returncode == 3:
        raise RMissingError(f"numpy is not installed for {python}. {_setup()}")
    if worker.returncode or not answer:
        raise InputError(f"R crashed (status {worker.returncode}). It may have run out of memory: try fewer controls.")
    reply = dict(np.load(io.BytesIO(answer)))
    if "lacking" in reply:
        raise RMissingError(_lacking(str(reply["lacking"]), "detail" in reply))
    if "error" in reply:
        raise InputError(f"R stopped: {reply['error']}")
    return reply


def _converse(worker: "subprocess.Popen[bytes]", request: bytes, waiting: Callable[[int], None] | None) -> bytes:
    """Send the request and wait for the reply. Of what R prints meanwhile, only the steps are counted."""
    steps = 0

    def talk() -> bytes:
        assert worker.stdin and worker.stdout
        with suppress(BrokenPipeError), worker.stdin:  # a worker that ends at once tells why by its status
            worker.stdin.write(request)
        reply = worker.stdout.read()
        worker.wait()
        return reply

    def listen() -> None:
        nonlocal steps
        for line in worker.stderr or ():
            steps += b"step done" in line

    with worker, ThreadPoolExecutor(2) as threads:
        reply = threads.submit(talk)
        threads.submit(listen)
        try:
            while not wait([reply], 0.25).done:
                if waiting:
                    waiting(steps)
        finally:
            worker.kill()
    return reply.result()


def _lacking(what: str, too_old: bool) -> str:
    if too_old:
        return f"rpy2 cannot start this R; it needs R 4.5 or later. {_setup()}"
    return (
        f"{what} is not installed. {_setup()}"
        if what in ("R", "rpy2")
        else f"The R package {what} is not installed. {_CRAN.format(what)}"
    )


def _setup() -> str:
    return (
        "To get R, rpy2 and hdm's dependencies, run: "
        f'conda env create -f "{shipped("r_reference") / "environment.yml"}" '
        f"and set PYBRIDGE_R_PYTHON to that environment's python. {_CRAN.format('hdm')}"
    )
