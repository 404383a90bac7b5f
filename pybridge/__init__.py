"""Why people drop out of a panel, who will miss the next wave, and what to do about it."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Resolved on first use, so that `import pybridge` and `pybridge --help` load no numerical library.
_HOMES = {
    "InputError": "errors",
    "read_archive": "archive",
    "load_panel": "panels",
    "estimate_effects": "studies.effects",
    "backtest": "studies.backtest",
    "train_model": "studies.backtest",
    "score": "studies.fieldwork",
    "weights": "studies.fieldwork",
    "representativeness": "studies.fieldwork",
    "validate": "r.validation",
    "run_study": "studies.run",
    "example": "examples",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pybridge' has no attribute {name!r}")
    return getattr(import_module(f"pybridge.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
