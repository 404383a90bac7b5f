"""Damaged caches are made again."""

import os
import subprocess
import sys

import pybridge


def test_a_damaged_example_is_generated_again():
    path = pybridge.example("recruitment")
    path.write_bytes(path.read_bytes()[:-100])
    assert pybridge.read_archive(pybridge.example("recruitment")).rows == 5908


def test_damaged_machine_code_is_compiled_again(tmp_path):
    (tmp_path / "sums.py").write_text("from pybridge.compiled import compiled\n@compiled\ndef twice(x): return 2 * x")

    def value_and_cache_hits():
        code = "from sums import twice; print(twice(21), len(twice.stats.cache_hits))"
        settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", code], env=settings, text=True).split()

    assert value_and_cache_hits() == ["42", "0"]
    (cached,) = tmp_path.rglob("*.nbc")
    cached.write_bytes(cached.read_bytes()[:200] + bytes(300) + cached.read_bytes()[500:])
    assert [value_and_cache_hits(), value_and_cache_hits()] == [["42", "0"], ["42", "1"]]
