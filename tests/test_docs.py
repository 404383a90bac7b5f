"""The manual's code runs, the output that it shows is what comes out, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from pybridge.cli import main
from pybridge.panels.recipe import Recipe, expand
from pybridge.studies.study import study_from
from tests.r.programs import r_program

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
#: The reference's examples are the declarations', which have tests of their own.
WRITTEN = [page for page in PAGES if page.parent.name != "reference"]
NUMBER = r"\d+(?:,\d{3})*(?:\.\d+)?(?:e-\d+)?"


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def printed_by(commands, monkeypatch, capsys):
    capsys.readouterr()
    for line in commands.replace("\\\n", " ").splitlines():
        if line.startswith("pybridge ") and not line.startswith("pybridge explore"):
            monkeypatch.setattr(sys, "argv", shlex.split(line, comments=True))
            with pytest.raises(SystemExit) as stop:
                main()
            assert stop.value.code == 0, line
    return capsys.readouterr().out


def lacking_from(printed, shown):
    """Shown output may be wrapped anew, … stands for what is left out, and last digits may differ between machines."""
    printed = " ".join(printed.split())

    def is_printed(part):
        pattern = f"({NUMBER})".join(map(re.escape, re.split(NUMBER, part)))
        wanted = pytest.approx(list(map(as_number, re.findall(NUMBER, part))), rel=0.02)
        return any(list(map(as_number, found.groups())) == wanted for found in re.finditer(pattern, printed))

    parts = [" ".join(part.split()) for line in shown.splitlines() for part in line.split("…")]
    return [part for part in parts if part not in printed and not is_printed(part)]


def as_number(text):
    return float(text.replace(",", ""))


def test_shown_output_is_held_to_its_words_and_numbers():
    assert lacking_from("expect 1,146\n(0.2548)", "expect 1,147 (0.2549)") == []
    assert len(lacking_from("expect 1,146 people", "expect 1,246 people\nexpect 1,146 cases")) == 2


@pytest.mark.parametrize("page", [page for page in WRITTEN if blocks(page)], ids=name_of)
def test_the_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    scope, printed = {}, ""
    for language, code in blocks(page):
        if language == "python":
            exec(code, scope)
        elif language == "sh":
            printed = printed_by(code, monkeypatch, capsys)
        elif language == "output":
            assert lacking_from(printed, code) == []
        elif language == "toml":
            values = tomllib.loads(code)
            if values.keys() & {"path", "id", "based_on"}:
                assert Recipe.parse(expand({"id": "pid", "wave": "wave"} | values, None))
            else:
                Path("recipe.toml").write_text('id = "pid"\nwave = "wave"\n')
                assert study_from(values, tmp_path, page.name)


@pytest.mark.parametrize(
    "page", [page for page in WRITTEN if "library(pybridge)" in dict(blocks(page)[::-1]).get("r", "")], ids=name_of
)
def test_the_r_examples_run(page, r_library, tmp_path):
    code = "\n".join(code for language, code in blocks(page) if language == "r")
    (tmp_path / "page.R").write_text(code, encoding="utf-8")
    assert r_program("Rscript", "page.R", cwd=tmp_path, env={"R_LIBS": str(r_library)})


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))]
    assert [(name_of(page), link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_site_builds_with_every_page_in_its_menu(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    built = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    assert "attrition" in (tmp_path / "search" / "search_index.json").read_text("utf-8")
