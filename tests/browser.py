"""A running explorer, and a visitor who uses it in Chromium."""

import io
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from playwright.sync_api import expect

from pybridge.shipped import shipped

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def explorer(folder, **settings):
    """The explorer, started as the README starts it, from another folder. Yields its port."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [
        sys.executable,
        "-m",
        "streamlit",
        "run",
        str(shipped("explorer")),
        "--server.port",
        str(port),
        "--server.headless",
        "true",
    ]
    with subprocess.Popen(
        command, cwd=folder, env=os.environ | {"TMPDIR": str(folder)} | settings, stdout=subprocess.DEVNULL
    ) as server:
        try:
            for _ in range(300):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield port
        finally:
            server.kill()


class Visitor:
    def __init__(self, browser, port):
        self.page, self.addresses = browser.new_context(viewport={"width": 1500, "height": 1100}).new_page(), []
        self.page.set_default_timeout(30_000)
        self.page.on("request", lambda request: self.addresses.append(request.url))
        self.page.on("websocket", lambda channel: self.addresses.append(channel.url))
        self.page.goto(f"http://127.0.0.1:{port}/data")
        self.sees("Open a file")

    def settle(self):
        for _ in range(2):
            self.page.wait_for_timeout(250)
            self.page.wait_for_selector("[data-test-script-state=notRunning]")

    def sees(self, text):
        expect(self.page.get_by_text(text).locator("visible=true").first).to_be_visible(timeout=30_000)
        self.settle()

    def go(self, name):
        self.page.get_by_test_id("stSidebarNav").get_by_role("link", name=name).click()
        self.settle()

    def click(self, text):
        self.page.get_by_text(text, exact=True).locator("visible=true").first.click()
        self.settle()

    def pick(self, label, text, new=False):
        """Choose the first option that holds the text, or with `new` enter the text itself."""
        box = self.page.get_by_role("combobox", name=label).first
        box.click()
        box.fill(text)
        others = re.compile("^Select" if new else "^(Select|Add)")
        self.page.get_by_role("option").filter(has_text=text).filter(has_not_text=others).first.click()
        self.page.mouse.click(5, 900)  # closes the list
        self.settle()

    def type(self, label, text, role="textbox"):
        self.page.get_by_role(role, name=label).last.fill(text)
        self.page.keyboard.press("Enter")
        self.settle()

    def upload(self, path, where="stMain"):
        self.page.get_by_test_id(where).locator("input[type=file]").set_input_files(path)
        self.settle()

    def download(self, text):
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=text).first.click()
        return Path(download.value.path()).read_bytes()

    def table(self, name):
        return pd.read_csv(io.BytesIO(self.download(name)))
