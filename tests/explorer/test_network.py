"""Whom the explorer serves, and which files they may open. All of it stays on loopback."""

import shutil
import socket
from pathlib import Path

import pytest

from tests.browser import Visitor, explorer

#: On loopback, but not the address of a private explorer, so the explorer behaves as it does on a network.
HOST = "127.0.0.2"


@pytest.fixture
def second_address():
    with socket.socket() as probe:
        try:
            probe.bind((HOST, 0))
        except OSError:
            pytest.skip("this system has only one loopback address")


def test_it_listens_on_loopback_only(server):
    listening = [
        line.split()[1]
        for name in ("tcp", "tcp6")
        if (table := Path("/proc/net", name)).exists()
        for line in table.read_text().splitlines()
        if line.split()[3] == "0A"
    ]
    if not listening:
        pytest.skip("this system does not list its sockets in /proc")
    assert [address for address in listening if address.endswith(f":{server:04X}")] == [f"0100007F:{server:04X}"]


def test_with_a_folder_paths_are_confined_to_it(browser, second_address, tmp_path, survey_file, long_file, saved):
    (folder := tmp_path / "allowed").mkdir()
    shutil.copy(survey_file, folder / "inside.sav")
    shutil.copy(long_file, folder)
    saved({"path": "../long.dta", "id": "pid", "wave": "year"}, "allowed/recipe.toml")
    panel = {"path": "long.dta", "id": "pid", "wave": "year"}
    saved({"panel": panel, "score": {"model": "../model.json"}}, "allowed/study.toml")
    with explorer(tmp_path, "--host", HOST, "--folder", str(folder)) as port:
        guest = Visitor(browser, port, HOST)
        for path in (survey_file, "../survey.sav", "recipe.toml", "study.toml"):
            guest.open(path)
            guest.sees("data folder only")
        guest.open("inside.sav")
        guest.sees("900 rows")
        guest.page.context.close()


def test_without_a_folder_it_takes_uploads_only(browser, second_address, tmp_path, survey_file, saved):
    study = saved({"data": str(survey_file)})
    with explorer(tmp_path, "--host", HOST) as port:
        guest = Visitor(browser, port, HOST)
        assert not guest.field("Path of a file").count()
        guest.upload(study)
        guest.sees("takes uploads only")
        guest.lacks("900 rows")
        guest.upload(survey_file)
        guest.sees("900 rows")
        guest.page.context.close()
