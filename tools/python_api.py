"""The Python functions: real code with named, typed arguments, so that editors complete them."""

import json
import textwrap
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from pybridge.declarations import FUNCTIONS, Analysis, Option, PanelOptions, options_of
from pybridge.declarations.analysis import alternatives
from pybridge.declarations.reading import Reading
from tools.wording import CHECKPOINTS, PANEL, PROGRESS, SCHEDULER, SOURCES, TABLE_OR_PANEL, described, shorthand

_FURTHER = "Further options"
_HEAD = '''"""Each analysis's function. `python -m tools.generate` writes this from the declarations; do not edit it."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from pybridge.calling import checked, run

if TYPE_CHECKING:
    import os
    from collections.abc import Mapping, Sequence
    from datetime import date
    from typing import Any, Literal

    import pandas as pd

    from pybridge.archive import Data, Dataset
    from pybridge.panels import Panel
    from pybridge.studies.request import PanelLike
    from pybridge.progress import Progress
    from pybridge.studies.result import Result
'''


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    #: As source code; empty if it is required.
    default: str
    help: str
    #: The heading under which the help lists it; empty for the main arguments.
    section: str = ""

    def __str__(self) -> str:
        return f"{self.name}: {self.type}" + (f" = {self.default}" if self.default else "")


def files() -> dict[str, str]:
    analyses = FUNCTIONS.values()
    imports = "".join(sorted(f"    from {analysis.home} import {analysis.result}\n" for analysis in analyses))
    names = "".join(f'    "{name}",\n' for name in sorted(FUNCTIONS))
    functions = "".join(map(_function, analyses))
    return {"pybridge/api.py": f"{_HEAD}{imports}\n__all__ = [\n{names}]\n{functions}"}


def example_lines(analysis: Analysis) -> list[str]:
    data = f'pybridge.example("{analysis.example_data}")'
    arguments = [data, *(f"{name}={_literal(value)}" for name, value in analysis.example.items())]
    return ["import pybridge", f"result = pybridge.{analysis.function}({', '.join(arguments)})  # simulated data"]


def _function(analysis: Analysis) -> str:
    leading, named = _leading(analysis), _named(analysis)
    signature = "".join(f"    {each},\n" for each in (*leading, "*", *named))
    example = "".join(f"    >>> {line}\n" for line in [*example_lines(analysis), "table = result.table"])
    returns = f"{analysis.returns} `plot()` draws the main chart, and `save(folder)` writes all tables and charts."
    return f'''

@checked
def {analysis.function}(
{signature}) -> {analysis.result}:
    """{analysis.summary}

{_help([*leading, *named])}    Returns
    -------
    {analysis.result}
{_wrapped(returns, 8)}

    Examples
    --------
{example}    """
    return cast("{analysis.result}", run("{analysis.function}", locals()))
'''


def _help(parameters: list[Parameter]) -> str:
    """The main arguments, and then each group of related ones under its own heading."""
    text = ""
    for section in dict.fromkeys(each.section for each in parameters):
        heading = f"Parameters: {section[0].lower()}{section[1:]}" if section else "Parameters"
        entries = (f"    {each.name}\n{_wrapped(each.help, 8)}\n" for each in parameters if each.section == section)
        text += f"    {heading}\n    {'-' * len(heading)}\n{''.join(entries)}\n"
    return text


def _leading(analysis: Analysis) -> list[Parameter]:
    """The arguments that need no name."""
    if analysis.takes_table:
        leading = [Parameter("data", "Data | Panel", "", TABLE_OR_PANEL)]
    else:
        leading = [Parameter("panel", "PanelLike", "", PANEL)]
    if analysis.takes_sources:
        leading.append(Parameter("sources", "PanelLike | Sequence[PanelLike] | None", "None", SOURCES))
    options = [options_of(analysis.options)[name] for name in analysis.positional]
    for place, option in enumerate(options):
        leading.append(_parameter(option, any(later.required for later in options[place:]), section=""))
    return leading


def _named(analysis: Analysis) -> list[Parameter]:
    own = [option for name, option in options_of(analysis.options).items() if name not in analysis.positional]
    named = [_parameter(option, option.required, option.section or _FURTHER * option.advanced) for option in own]
    named += [
        _parameter(options_of(PanelOptions)[name], False, "Making the file a panel") for name in shorthand(analysis)
    ]
    if analysis.takes_table:
        named += [_parameter(option, False, "Reading the file") for option in options_of(Reading).values()]
    if analysis.takes_sources:
        named.append(Parameter("scheduler", "str | None", "None", SCHEDULER, _FURTHER))
        named.append(Parameter("checkpoints", "str | os.PathLike[str] | None", "None", CHECKPOINTS, _FURTHER))
    named.append(Parameter("progress", "Progress | None", "None", PROGRESS, _FURTHER))
    return sorted(named, key=lambda each: (each.section != "", each.section == _FURTHER))


def _parameter(option: Option, required: bool, section: str) -> Parameter:
    types = _types(option.annotation)
    types += ["int"] if option.picks == "wave" and option.shape == "value" else []
    types += ["int", "Sequence[int]"] if option.picks == "wave" and option.shape == "list" else []
    types += ["os.PathLike[str]"] if option.picks == "file" else []
    types += [option.accepts] if option.accepts else []
    is_plain = isinstance(option.default, str | int | float)
    default = "" if required else _literal(option.default) if is_plain else "None"
    types += ["None"] if default == "None" else []
    return Parameter(option.name, " | ".join(dict.fromkeys(types)), default, described(option, not is_plain), section)


def _types(annotation: Any) -> list[str]:
    """What a caller may pass, as source code. A list may be given as its only item."""
    types = []
    for each in alternatives(annotation):
        origin, arguments = get_origin(each), get_args(each)
        if origin is Literal:
            types.append(f"Literal{_literal(list(arguments))}")
        elif origin is list:
            items = _types(arguments[0])
            types += [*items, f"Sequence[{' | '.join(items)}]"]
        elif origin is dict:
            types.append(f"Mapping[Any, {' | '.join(_types(arguments[1]))}]")
        elif origin is tuple:
            types.append("Sequence[Any]")
        else:
            types.append("Mapping[str, Any]" if hasattr(each, "model_fields") else each.__name__)
    return list(dict.fromkeys(types))


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)


def _wrapped(text: str, indent: int) -> str:
    return textwrap.fill(text.replace("\\", "\\\\"), 116, initial_indent=" " * indent, subsequent_indent=" " * indent)
