"""Whom the explorer serves, and which files they may open. All of it stays on loopback."""

import os
import shutil
import socket
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.browser import Visitor, explorer
from views import server as serving

#: On loopback, but not the address of a private explorer, so the explorer behaves as it does on a network.
HOST = "127.0.0.2"
CODE = "Code for opening files"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux says who is connected")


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
    assert [address for address in listening if address.endswith(f":{server.port:04X}")] == [
        f"0100007F:{server.port:04X}"
    ]


def test_with_a_folder_paths_are_confined_to_it(browser, second_address, tmp_path, survey_file, long_file, saved):
    (folder := tmp_path / "allowed").mkdir()
    shutil.copy(survey_file, folder / "inside.sav")
    shutil.copy(long_file, folder)
    saved({"path": "../long.dta", "id": "pid", "wave": "year"}, "allowed/recipe.toml")
    panel = {"path": "long.dta", "id": "pid", "wave": "year"}
    saved({"panel": panel, "score": {"model": "../model.json"}}, "allowed/study.toml")
    with explorer(tmp_path, "--host", HOST, "--folder", str(folder)) as server:
        guest = Visitor(browser, server, gives_code=False)
        guest.type(CODE, server.code)
        for path in (survey_file, "../survey.sav", "recipe.toml", "study.toml"):
            guest.open(path)
            guest.sees("data folder only")
        guest.open("inside.sav")
        guest.sees("900 rows")
        guest.page.context.close()


def test_without_a_folder_it_takes_uploads_only(browser, second_address, tmp_path, survey_file, saved):
    study = saved({"data": str(survey_file)})
    with explorer(tmp_path, "--host", HOST) as server:
        guest = Visitor(browser, server, gives_code=False)
        assert not guest.field("Path of a file").count()
        guest.upload(study)
        guest.sees("takes uploads only")
        guest.lacks("900 rows")
        guest.upload(survey_file)
        guest.sees("900 rows")
        guest.page.context.close()


def test_with_a_host_even_the_owner_is_asked_for_the_code(browser, tmp_path, survey_file, long_file, saved):
    study = saved({"data": str(survey_file)})
    with explorer(tmp_path, "--host", "127.0.0.1") as server:
        guest = Visitor(browser, server, gives_code=False)
        assert not guest.field("Path of a file").count()
        guest.upload(long_file)
        guest.sees("long.dta: ")
        guest.upload(study)
        guest.sees("needs the explorer's code")
        guest.type(CODE, "0" * 16)
        guest.sees("That is not the code")
        guest.lacks("900 rows")
        assert server.code not in guest.page.content()
        guest.type(CODE, server.code)
        guest.sees("900 rows")
        guest.page.reload()
        guest.sees("900 rows")
        guest.page.context.close()

        owner = Visitor(browser, server, gives_code=True)
        assert server.code not in owner.page.url
        owner.open(survey_file)
        owner.sees("900 rows")
        owner.page.context.close()


@on_linux
def test_a_connection_is_the_owners_only_if_the_owners_account_made_it(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()) as client:
        scope = {"client": client.getsockname(), "server": listener.getsockname(), "headers": []}
        assert serving.comes_from_owner(scope)
        assert not serving.comes_from_owner(scope | {"headers": [(b"x-forwarded-for", b"127.0.0.1")]})
        assert not serving.comes_from_owner(scope | {"client": ("127.0.0.1", 1)})
        another_account = os.geteuid() + 1
        monkeypatch.setattr(os, "geteuid", lambda: another_account)
        assert not serving.comes_from_owner(scope)


@pytest.mark.parametrize(("platform", "has_code"), [("darwin", True), ("win32", True), ("linux", False)])
def test_the_address_that_is_opened_has_the_code_where_that_is_needed(monkeypatch, platform, has_code):
    monkeypatch.setattr(serving, "is_on_loopback", lambda: True)
    monkeypatch.setattr(sys, "platform", platform)
    assert (serving.ACCESS_CODE in serving.address_to_open()) == has_code
    monkeypatch.setenv("PYBRIDGE_SHARED", "1")
    assert serving.ACCESS_CODE not in serving.address_to_open()


@on_linux
def test_a_large_upload_never_touches_the_disk(visitor, server, tmp_path):
    """The server may write no file of that size meanwhile."""
    import resource

    pd.DataFrame(np.random.default_rng(0).random((20_000, 8))).add_prefix("x").to_csv(tmp_path / "large.csv")
    visitor.start_afresh()
    usual = resource.prlimit(server.process_id, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process_id, resource.RLIMIT_FSIZE, (1_000_000, usual[1]))
    try:
        visitor.upload(tmp_path / "large.csv")
    finally:
        resource.prlimit(server.process_id, resource.RLIMIT_FSIZE, usual)
    visitor.sees("20,000 rows")
