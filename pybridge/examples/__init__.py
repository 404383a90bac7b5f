"""Simulated example data, generated from a seed as labelled archive files, and example studies."""

from pybridge.examples.catalogue import EXAMPLES, PANELS, example, example_files

__all__ = ["EXAMPLES", "PANELS", "example", "example_files"]
