"""The manual's examples run, and its links lead somewhere."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from pybridge.panels.recipe import Recipe, expand
from pybridge.studies.study import Study

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_and_links(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, scope = page.read_text(encoding="utf-8"), {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, scope)
        elif language == "toml":
            values = tomllib.loads(code)
            assert Recipe.parse(expand(values, None)) if "path" in values else Study.parse(values)
        elif language == "sh":
            for words in (line.split() for line in code.splitlines() if line.startswith("pybridge ")):
                assert subprocess.run([sys.executable, "-m", "pybridge.cli", *words[1:]]).returncode == 0
    assert [link for link in re.findall(r"\]\((?!http)([^)#]+)", text) if not (page.parent / link).exists()] == []
