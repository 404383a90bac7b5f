"""What keeps a short command short, and what a long one shows meanwhile."""

import os
import subprocess
import sys
import time

import pytest

from pybridge.cli import console

_LOADED = """
import sys
from pybridge.cli import main
try:
    main()
finally:
    slow = {"altair", "lightgbm", "numba", "scipy.stats", "sklearn"}
    print(*sorted(slow & set(sys.modules)), sep=",", file=sys.stderr)
"""


@pytest.mark.parametrize("command", ["rates", "score"])
def test_a_command_loads_no_library_that_it_does_not_use(command, long, tmp_path):
    long.to_csv(tmp_path / "long.csv", index=False)
    words = [command, tmp_path / "long.csv", "--id", "pid", "--wave", "year", "--responded", "responded"]
    done = subprocess.run([sys.executable, "-c", _LOADED, *words], capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (0, "")


@pytest.mark.parametrize(
    ("is_terminal", "seconds", "is_shown"), [(True, 0, True), (True, 60, False), (False, 0, False)]
)
def test_only_long_work_on_a_terminal_gets_a_bar(is_terminal, seconds, is_shown, monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setattr(os, "environ", {"TERM": "xterm"})
    monkeypatch.setattr(console, "_SECONDS_WITHOUT_BAR", seconds)
    printed = ""
    with console.progress_bar("Reading") as progress:
        progress(3, 4)
        for _ in range(600 if is_shown else 3):
            time.sleep(0.05)
            printed += capsys.readouterr().err
            if "75%" in printed:
                break
    assert ("Reading" in printed and "75%" in printed) is is_shown
