"""Damaged caches are made again."""

import os
import subprocess
import sys

import pytest

import pybridge


def test_a_damaged_example_is_generated_again():
    path = pybridge.example("recruitment")
    path.write_bytes(path.read_bytes()[:-100])
    assert pybridge.read_archive(pybridge.example("recruitment")).rows == 5908


def twice(folder, **settings):
    """A compiled function's value, its hits in the cache, and what was said, in a process of its own."""
    source = folder / "sums.py"
    if not source.exists():
        source.write_text("from pybridge.compiled import compiled\n@compiled\ndef twice(x): return 2 * x")
    code = "from sums import twice; print(twice(21), len(twice.stats.cache_hits))"
    paths = os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])
    settings = os.environ | {"PYTHONPATH": paths} | settings
    done = subprocess.run([sys.executable, "-c", code], env=settings, text=True, capture_output=True)
    return *done.stdout.split(), done.stderr


def test_the_first_compilation_says_so_and_damaged_machine_code_is_compiled_again(tmp_path):
    value, hits, said = twice(tmp_path, NUMBA_CACHE_DIR=str(tmp_path))
    assert (value, hits) == ("42", "0") and "later runs skip it" in said
    (cached,) = tmp_path.rglob("*.nbc")
    cached.write_bytes(cached.read_bytes()[:200] + bytes(300) + cached.read_bytes()[500:])
    assert [twice(tmp_path, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2)] == [("42", "0", said), ("42", "1", "")]


@pytest.mark.skipif(sys.platform == "win32", reason="the home folder is not named by these variables")
def test_compiled_code_runs_where_nothing_can_be_written(tmp_path):
    blocked = tmp_path / "__pycache__"
    blocked.write_text("a file, in which not even root can make a folder")
    value, _, said = twice(tmp_path, NUMBA_CACHE_DIR="", HOME=str(blocked), XDG_CACHE_HOME=str(blocked))
    assert value == "42" and "NUMBA_CACHE_DIR" in said


def test_compiling_ahead_leaves_nothing_to_compile_for_a_first_analysis():
    code = """
import pybridge
from pybridge.compiled import _compilations
from pybridge.studies.compiling import compile_ahead
compile_ahead()
before = [len(function.signatures) for function in _compilations.checksums]
pybridge.estimate_effects(pybridge.example("recruitment"), "dropout", ["age", "online"])
assert [len(function.signatures) for function in _compilations.checksums] == before
"""
    subprocess.run([sys.executable, "-c", code], check=True)
