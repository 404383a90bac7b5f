"""Running R in tests."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np

from pybridge.r.bridge import RMissingError, call_r
from pybridge.shipped import shipped

PEERS = shipped("r_reference") / "peers.R"


@cache
def lacking(*packages):
    try:
        call_r(PEERS, "plain_logit", packages, x=np.arange(6) % 3, y=np.arange(6) % 2)
    except RMissingError as error:
        return str(error)
    return None


def r_program(name, *arguments, **options):
    home = Path(os.environ.get("PYBRIDGE_R_PYTHON", sys.executable)).parent
    path = f"{home}{os.pathsep}{os.environ['PATH']}"
    environment = (
        os.environ | {"PATH": path, "RETICULATE_PYTHON": sys.executable, "LC_ALL": "C.UTF-8"} | options.pop("env", {})
    )
    done = subprocess.run(
        [shutil.which(name, path=path), *map(str, arguments)],
        env=environment,
        capture_output=True,
        text=True,
        **options,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
