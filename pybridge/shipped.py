"""Where to find what comes with pybridge."""

from pathlib import Path
from typing import Literal


def shipped(name: Literal["explorer", "r_reference"]) -> Path:
    """A folder that lies beside the package in a checkout, and inside it in a wheel."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name


def located(file: str) -> Path:
    """Turn a file's name into a path. ~ is the home folder, and example:NAME is a simulated example."""
    if file.startswith("example:"):
        from pybridge.examples import example

        return example(file.removeprefix("example:"))
    return Path(file).expanduser()
