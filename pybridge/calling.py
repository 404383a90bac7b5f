"""What the generated Python functions in `api` have in common."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from pybridge.errors import InputError, nearest

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def checked(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Refuse a mistyped argument as the other interfaces do, with the nearest names."""

    @wraps(function)
    def call(*positional: _Arguments.args, **named: _Arguments.kwargs) -> _Result:
        known = inspect.signature(function).parameters
        if unknown := [name for name in named if name not in known]:
            raise InputError(f"There is no option '{unknown[0]}'. {nearest(unknown[0], known)}")
        return function(*positional, **named)

    return call


def run(function: str, arguments: dict[str, Any]) -> Any:
    """Run the analysis behind a function. Its first argument is the data, and one at its default was not given."""
    from pybridge.declarations import FUNCTIONS, options_of
    from pybridge.studies.request import call

    analysis = FUNCTIONS[function]
    defaults = {name: option.default for name, option in options_of(analysis.options).items()}
    given = {name: value for name, value in arguments.items() if not _same(value, defaults.get(name))}
    return call(analysis, given.pop("data" if analysis.takes_table else "panel", ""), given)


def _same(value: object, default: object) -> bool:
    return type(value) is type(default) and isinstance(value, str | int | float) and value == default
