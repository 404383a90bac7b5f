"""Why people drop out of a panel, who will miss the next wave, and what to do about it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pybridge import api
from pybridge.api import *  # noqa: F403  (one function for each declared analysis)
from pybridge.errors import InputError

__version__ = "0.4.1"
__all__ = ["InputError", "example", "load_panel", "read_archive", "run_study", "train_model"]
__all__ += api.__all__

if TYPE_CHECKING:
    from pybridge.archive import read_archive
    from pybridge.examples import example
    from pybridge.panels import load_panel
    from pybridge.studies.backtest import train_model
    from pybridge.studies.run import run_study
else:
    # Resolved on first use, so that `import pybridge` and `pybridge --help` load no numerical library.
    _HOMES = {
        "read_archive": "archive",
        "example": "examples",
        "load_panel": "panels",
        "train_model": "studies.backtest",
        "run_study": "studies.run",
    }

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'pybridge' has no attribute {name!r}")
        return getattr(import_module(f"pybridge.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
