"""A running explorer, and a visitor who uses it in Chromium."""

import io
import os
import re
import shutil
import socket
import subprocess
import sys
import time
import tomllib
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from pybridge.declarations import FUNCTIONS, Question, find_option
from pybridge.shipped import shipped

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
QUIET += ["--disable-gpu", "--disable-software-rasterizer"]
#: In milliseconds. The first fit on a machine compiles the lassos.
PATIENCE = int(os.environ.get("PYBRIDGE_TEST_PATIENCE", 180_000))
_MENU_OF = dict(zip(Question, ["Causes", "Prediction", "Fieldwork", "Publishing", "Your finding"], strict=True))
#: A page's title -> the menu that holds it.
MENUS = {analysis.title: _MENU_OF[analysis.question] for analysis in FUNCTIONS.values()}
MENUS["Starting model"] = "Prediction"
#: True once the page has been drawn and left alone for a moment.
_AT_REST = """() => {
    const folding = document.getAnimations().some(each => each.effect.target?.tagName == 'DETAILS');
    const loading = folding || document.querySelector('[data-testid=stSkeleton]');
    if (loading || !document.querySelector('[data-test-script-state=notRunning]')) window.restingSince = undefined;
    else window.restingSince ??= performance.now();
    return performance.now() - window.restingSince > 300;
}"""
#: A browser reports a scroll with its next frame, so this waits for the frame after that.
_SCROLL_TO = """async element => {
    element.scrollIntoView({block: 'center', behavior: 'instant'});
    await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
}"""


@dataclass(frozen=True)
class Server:
    host: str
    port: int
    #: The code for opening files by their path, as the terminal shows it.
    code: str
    process_id: int


@contextmanager
def explorer(folder, *flags, **settings):
    """The explorer, started in another folder as the README does, or with flags as a command."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    if flags:
        command = ["pybridge.cli", "explore", "--port", str(port), *flags]
    else:
        command = ["streamlit", "run", str(shipped("explorer")), "--server.port", str(port)]
    environment = os.environ | {"TMPDIR": str(folder), "STREAMLIT_SERVER_HEADLESS": "true"} | settings
    host = flags[flags.index("--host") + 1] if "--host" in flags else "127.0.0.1"
    with subprocess.Popen(
        [sys.executable, "-m", *command], cwd=folder, env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            code = next(line.split()[-1] for line in process.stdout if "Code for opening files" in line)
            while not _is_listening(host, port):
                assert process.poll() is None, "the explorer stopped"
                time.sleep(0.1)
            yield Server(host, port, code, process.pid)
        finally:
            process.kill()


def _is_listening(host, port):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


class Visitor:
    def __init__(self, browser, server, width=1024, height=900, gives_code=sys.platform != "linux"):
        """With `gives_code` the code is in the address, as where the system does not say who is connected."""
        self.page = browser.new_context(viewport={"width": width, "height": height}, reduced_motion="reduce").new_page()
        self.addresses = []
        self._awaits_run = False
        self.page.set_default_timeout(PATIENCE)
        self.page.on("request", lambda request: self.addresses.append(request.url))
        self.page.on("websocket", self._listen)
        self._home = f"http://{server.host}:{server.port}/data" + f"?code={server.code}" * gives_code
        self.start_afresh()

    def _listen(self, channel):
        """The page looks idle from when it asks for a run until the server begins it, which a busy one does late."""

        def sent(frame):
            if BackMsg.FromString(frame).HasField("rerun_script"):
                self._awaits_run = True

        def received(frame):
            if ForwardMsg.FromString(frame).HasField("new_session"):
                self._awaits_run = False

        self.addresses.append(channel.url)
        channel.on("framesent", sent)
        channel.on("framereceived", received)

    def start_afresh(self):
        """Without its cookie, a browser is a new visitor."""
        self.page.context.clear_cookies()
        self.page.goto(self._home)
        self.sees("Upload a file")

    @property
    def main(self):
        return self.page.get_by_test_id("stMain")

    @property
    def form(self):
        return self.page.get_by_test_id("stSidebar")

    def settle(self):
        deadline = time.monotonic() + PATIENCE / 1000
        while True:
            was_waiting = self._awaits_run  # a run that has only just begun may not show yet
            self.page.evaluate("window.restingSince = undefined")
            self.page.wait_for_function(_AT_REST, polling=50)
            if not (was_waiting or self._awaits_run):
                return
            assert time.monotonic() < deadline, "the server never began the run that the page asked for"

    def sees(self, text, within=None):
        expect((within or self.page).get_by_text(text).locator("visible=true").first).to_be_visible(timeout=PATIENCE)
        self.settle()

    def lacks(self, text):
        expect(self.page.get_by_text(text).locator("visible=true")).to_have_count(0)

    def go(self, name):
        """To a page, through its menu."""
        menu = MENUS.get(name)
        if menu:
            self.page.get_by_test_id("stTopNavSection").filter(has_text=menu).locator("visible=true").click()
        links = self.page.get_by_test_id("stTopNavDropdownLink" if menu else "stTopNavLink")
        links.filter(has_text=name).locator("visible=true").first.click()
        self.settle()

    def open(self, path):
        if not self.page.url.endswith("/data"):
            self.go("Data")
        if not self.field("Path of a file").is_visible():
            self.click("Open a file")
        self.type("Path of a file", str(path))

    def click(self, text):
        self.page.get_by_text(text, exact=isinstance(text, str)).locator("visible=true").first.click()
        self.settle()

    def press(self, name):
        self.page.get_by_role("button", name=name).first.click()
        self.settle()

    def reveal(self, address):
        """Open the section that holds an option."""
        option = find_option(address)
        if not self.form.get_by_text(option.title, exact=True).locator("visible=true").count():
            self.click(option.section or "More options")

    def list(self, label):
        return self.page.get_by_role("combobox", name=re.compile(rf"(^|\. ){re.escape(label)}")).first

    def open_list(self, label):
        """A scroll closes an open list, so it must be over before the click."""
        box = self.list(label)
        box.evaluate(_SCROLL_TO)
        box.click()
        return box

    def options(self, label):
        """What a list offers."""
        self.open_list(label)
        offered = self.page.get_by_role("option")
        expect(offered.first).to_be_visible(timeout=PATIENCE)
        texts = offered.all_inner_texts()
        self._close_list()
        return texts

    def pick(self, label, text, new=False):
        """Choose the first option that holds the text, or with `new` enter the text itself."""
        box = self.open_list(label)
        if box.is_editable() and box.get_attribute("inputmode") != "none":
            box.fill(text)
        offered = self.page.get_by_role("option").filter(has_text=f"Add: {text}" if new else text)
        offered.filter(has_not_text=re.compile("^Select" if new else "^(Select|Add)")).first.click()
        self.settle()

    def _close_list(self):
        self.page.mouse.click(self.page.viewport_size["width"] - 4, 70)
        self.settle()

    def remove(self, text):
        """Take a choice off a list of several."""
        self.page.get_by_role("button", name=f"Remove {text}").first.click()
        self.settle()

    def field(self, label):
        return self.page.get_by_role("textbox", name=label).or_(self.page.get_by_role("searchbox", name=label)).first

    def type(self, label, text):
        self.field(label).fill(text)
        self.page.keyboard.press("Enter")
        self.settle()

    def upload(self, path, within=None):
        """Waits until the file has arrived, since the next upload would cancel one that is under way."""
        with self.page.expect_response(lambda response: response.request.method == "PUT"):
            (within or self.main).locator("input[type=file]").last.set_input_files(path)
        expect(self.page.get_by_test_id("stFileChipIconSpinner")).to_have_count(0, timeout=PATIENCE)
        self.settle()

    def download(self, text, delay=0):
        """`delay` is how long the mouse button is held down, in milliseconds."""
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=text).first.click(delay=delay)
        content = Path(download.value.path()).read_bytes()
        self.settle()
        return content

    def name_of_download(self, text):
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=text).first.click()
        self.settle()
        return download.value.suggested_filename

    def table(self, name, delay=0):
        return pd.read_csv(io.BytesIO(self.download(name, delay)))

    def study(self):
        return tomllib.loads(self.download("Save the study").decode())

    def rows(self):
        """The cells of the first table on the page."""
        rows = self.main.locator(".pybridge-table").first.locator("tr")
        return [text.split("\t") for text in rows.all_inner_texts()]
