"""What the generated Python functions in `api` have in common."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from pybridge.errors import InputError, nearest, spell

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
#: The options of `load_panel` that an analysis takes too, so that a long table needs no second call.
PANEL_OPTIONS = ("id", "wave", "responded", "covariates")


def checked(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Refuse a mistyped argument as the other interfaces do, with the nearest names."""

    @wraps(function)
    def call(*positional: _Arguments.args, **named: _Arguments.kwargs) -> _Result:
        known = inspect.signature(function).parameters
        unknown = [name for name in named if name not in known]
        if unknown and unknown[0] in PANEL_OPTIONS:
            raise InputError(
                f"{unknown[0]}= describes the panel. Open that first, with load_panel(data, {unknown[0]}=...), and "
                f"give it to {function.__name__}."
            )
        if unknown:
            raise InputError(f"There is no option '{unknown[0]}'. {nearest(unknown[0], known)}")
        return function(*positional, **named)

    return call


def run(function: str, arguments: dict[str, Any]) -> Any:
    """Run the analysis behind a function. Its first argument is the data, and one at its default was not given."""
    from pybridge.declarations import FUNCTIONS, options_of
    from pybridge.studies.request import call

    analysis = FUNCTIONS[function]
    declared = options_of(analysis.options)
    defaults = {name: option.default for name, option in declared.items()}
    given = {name: value for name, value in arguments.items() if not _is_default(value, defaults.get(name))}
    data = given.pop("data" if analysis.takes_table else "panel", "")
    layout = {name: given.pop(name) for name in list(given) if name in PANEL_OPTIONS and name not in declared}
    layout = {name: value for name, value in layout.items() if value is not None}
    return call(analysis, _opened_as_panel(data, layout), given)


def _opened_as_panel(data: Any, layout: dict[str, Any]) -> Any:
    """Open the data as a panel, if the call names its id, wave or the like."""
    from pybridge.panels import Panel, load_panel

    if layout and isinstance(data, Panel):
        raise InputError(f"This panel is already open. Give {spell(f'panel.{next(iter(layout))}')} to load_panel.")
    return load_panel(data, **layout) if layout else data


def _is_default(value: object, default: object) -> bool:
    """Whether an argument is a plain value that equals its default. Arrays and tables cannot be compared with ==."""
    return type(value) is type(default) and isinstance(value, str | int | float) and value == default
