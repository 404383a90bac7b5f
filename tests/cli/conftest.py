import sys

import pyreadstat
import pytest

from pybridge.cli import main
from tests.conftest import HOSTILE


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, survey, long):
    """Runs a command in a folder that holds survey.sav and long.dta; gives its status and all that it printed."""
    monkeypatch.chdir(tmp_path)
    labels = {"educ": {0: "low", 1: "medium", 2: HOSTILE}}
    pyreadstat.write_sav(
        survey.assign(educ=survey["educ"].cat.codes),
        "survey.sav",
        column_labels={"educ": HOSTILE},
        variable_value_labels=labels,
    )
    pyreadstat.write_dta(long, "long.dta")

    def command(line):
        monkeypatch.setattr(sys, "argv", ["pybridge", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return command
