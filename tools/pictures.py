"""Draw the manual's charts again, by running its commands. pictures/paper-forest.svg is forest.svg in `--out paper`."""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.generate import ROOT


def draw(page: Path) -> None:
    text = page.read_text(encoding="utf-8")
    pictures = re.findall(r"pictures/(\w+)-(\w+)\.svg", text)
    if not pictures:
        return
    shell = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.DOTALL | re.MULTILINE)).replace("\\\n", " ")
    with tempfile.TemporaryDirectory() as work:
        for command in re.findall(r"^pybridge (.+)", shell, re.MULTILINE):
            subprocess.run([sys.executable, "-m", "pybridge.cli", *shlex.split(command)], cwd=work, check=True)
        for folder, chart in pictures:
            shutil.copy(Path(work, folder, f"{chart}.svg"), ROOT / "docs" / "pictures" / f"{folder}-{chart}.svg")


if __name__ == "__main__":
    for each in sorted((ROOT / "docs").rglob("*.md")):
        draw(each)
