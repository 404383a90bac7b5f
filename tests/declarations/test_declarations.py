"""Every declared analysis reaches every interface, and nothing advises an option that does not exist."""

import ast
import inspect
import re
import shlex
from collections import Counter
from importlib import import_module
from pathlib import Path

import pytest

import pybridge
from pybridge.cli import commands
from pybridge.cli.analyses import example_command
from pybridge.cli.flags import as_flag, settings, values_of
from pybridge.declarations import ANALYSES, TABLES, options_of
from pybridge.panels import Recipe
from pybridge.reporting.images import spec_of
from pybridge.studies.study import read_study
from tools.generate import generated

SOURCES = [*Path(pybridge.__file__).parent.rglob("*.py"), *(Path(__file__).parents[2] / "explorer").rglob("*.py")]
each_analysis = pytest.mark.parametrize("analysis", ANALYSES.values(), ids=ANALYSES)


def test_the_generated_files_are_up_to_date():
    stale = [path.name for path, text in generated().items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "run: python -m tools.generate"


@each_analysis
def test_the_example_runs_and_what_it_saves_is_the_same_study(analysis, tmp_path):
    result = getattr(pybridge, analysis.function)(pybridge.example(analysis.example_data), **analysis.example)
    assert isinstance(result, getattr(import_module(analysis.home), analysis.result))
    assert len(result.table) and "(simulated data)" in repr(result)
    for chart in result.charts().values():
        assert chart().to_dict(validate=True)
        assert not any("id" in row for rows in spec_of(chart()).get("datasets", {}).values() for row in rows)
    result.save(tmp_path, "csv")
    assert read_study(tmp_path / "rerun.toml") == result.study


@each_analysis
def test_the_example_command_gives_the_examples_options(analysis):
    command = commands.commands[analysis.name]
    given = command.make_context(analysis.name, shlex.split(example_command(analysis))[2:]).params
    from_flags = analysis.options.parse(values_of(analysis.name, given))
    assert from_flags == analysis.options.parse(dict(analysis.example))


@each_analysis
def test_no_two_options_of_a_command_share_a_flag(analysis):
    flags = commands.commands[analysis.name].params
    assert max(Counter(name for flag in flags for name in flag.opts).values()) == 1
    assert {"--id", "--wave", "--responded", "--weight", "--weights"} <= {name for flag in flags for name in flag.opts}


@pytest.mark.parametrize("name", [name for name in pybridge.__all__ if name != "InputError"])
def test_a_public_function_has_typed_arguments_and_explains_them(name):
    function = getattr(pybridge, name)
    for parameter in inspect.signature(function).parameters.values():
        assert parameter.annotation is not parameter.empty
        assert parameter.name in function.__doc__
    assert all(heading in function.__doc__ for heading in ("Parameters", "Returns", "Examples"))


def test_a_mistyped_argument_is_refused_with_the_nearest():
    with pytest.raises(pybridge.InputError, match="Did you mean budget"):
        pybridge.score("recipe.toml", budgte=3)


def test_every_option_has_a_title_and_a_sentence_of_help():
    options = [option for table in TABLES.values() for option in options_of(table).values()]
    assert [option.name for option in options if not (option.title and option.help.endswith("."))] == []


def test_a_value_is_spelled_as_the_shell_takes_it():
    assert as_flag("reading.missing", {"q 7": [8, "90.."]}) == '--missing "q 7=8,90.."'
    assert as_flag("weights.totals", {"sex": {"male": 4, "female": 6}}) == "--total sex:male=4 --total sex:female=6"
    assert as_flag("weights.wave", 3) == "--at-wave 3"
    assert as_flag("panel.status.absent", "exited") == "--set status.absent=exited"
    dropped = [{"column": "it's $HOME", "codes": [1, "a b"], "after": "1990"}]
    assert settings(shlex.split(as_flag("panel.dropped", dropped))[1:]) == {"dropped": dropped}


def texts_in_the_source():
    for path in SOURCES:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield path, node.value


def test_every_option_that_a_message_names_exists():
    known = {table: set(options.model_fields) for table, options in TABLES.items()}
    known["panel"] |= set(Recipe.model_fields)
    pattern = r"""(?:\bspell\(|\boption=)\s*["'](\w+)\.(\w+)"""
    named = {found for path in SOURCES for found in re.findall(pattern, path.read_text(encoding="utf-8"))}
    assert len(named) > 20
    assert {f"{table}.{name}" for table, name in named if name not in known.get(table, ())} == set()


def test_only_the_command_line_writes_flags():
    outside = [
        (path, text) for path, text in texts_in_the_source() if not {"cli", "explorer", "code.py"} & set(path.parts)
    ]
    assert [(path.name, text) for path, text in outside if re.search(r"(?<![\w-])--[a-z]{2}", text)] == []
