"""The R package's functions, their help pages and its namespace."""

import textwrap

from pybridge.declarations import ANALYSES, Analysis, Option, PanelOptions, Reading, options_of
from pybridge.literals import r_literal
from tools.wording import CHECKPOINTS, SCHEDULER, SOURCES, described, shorthand

_PACKAGE = "r_reference/pybridge"
_NOTICE = "`python -m tools.generate` writes this from the declarations; do not edit it."
#: For the analyses whose outcome may be a formula: the R function that takes it apart, and what the help adds.
_FORMULAS = {
    "effects": (
        "with_formula",
        " It may be a formula, such as dropout ~ online * education, which names the treatments and their "
        "interactions too. Controls may follow a vertical bar.",
    ),
    "robustness": (
        "with_model_formula",
        " It may be your model's formula, such as income ~ sex * age, or income ~ 1 for a mean.",
    ),
}
_WRITTEN_BY_HAND = ("panel", "rlassologitEffects", "run_study", "save_results", "train_model", "tidy", "glance")
_METHODS = {
    "pybridge": ("print", "summary", "tidy", "glance", "plot", '"["'),
    "pybridge_panel": ("print", "summary"),
    "pybridge_effects": ('"$"', "coef", "vcov", "confint", "nobs", "summary", "tidy"),
    "pybridge_backtest": ("summary",),
    "pybridge_robustness": ("coef", "tidy", "survey::as.svrepdesign"),
    "pybridge_weights": ("survey::as.svrepdesign",),
}

#: An argument's name -> its default as R code (empty if it is required), and its help.
Arguments = dict[str, tuple[str, str]]


def files() -> dict[str, str]:
    functions = "\n".join(map(_function, ANALYSES.values()))
    pages = {f"{_PACKAGE}/man/{r_name(analysis)}.Rd": _help_page(analysis) for analysis in ANALYSES.values()}
    return pages | {
        f"{_PACKAGE}/R/analyses.R": f"# {_NOTICE}\n\n{functions}",
        f"{_PACKAGE}/man/panel.Rd": _panel_page(),
        f"{_PACKAGE}/NAMESPACE": _namespace(),
    }


def r_name(analysis: Analysis) -> str:
    return analysis.r_function or analysis.function


def example_call(analysis: Analysis) -> str:
    options = [f"{name} = {r_literal(value)}" for name, value in analysis.example.items()]
    arguments = ", ".join([f'"example:{analysis.example_data}"', *options])
    return f"result <- {r_name(analysis)}({arguments})  # simulated data"


def _arguments(analysis: Analysis) -> Arguments:
    options = options_of(analysis.options)
    table = "A data frame, whose factors and haven labels are kept, or the path of a file; or a panel()."
    arguments = {"data": ("", table if analysis.takes_table else "A panel(), or what that takes as its data.")}
    on_formulas = _FORMULAS[analysis.name][1] if analysis.name in _FORMULAS else ""
    for place, name in enumerate(analysis.positional):
        default, help = _argument(options[name])
        is_required = any(options[later].required for later in analysis.positional[place:])
        arguments[name] = ("" if is_required else default, help + on_formulas * (name == "outcome"))
    arguments |= {name: _argument(options_of(PanelOptions)[name]) for name in shorthand(analysis)}
    if analysis.takes_sources:
        arguments["sources"] = ("NULL", SOURCES)
    options = options | (options_of(Reading) if analysis.takes_table else {})
    arguments |= {name: _argument(option) for name, option in options.items() if name not in arguments}
    if analysis.takes_sources:
        arguments |= {"scheduler": ("NULL", SCHEDULER), "checkpoints": ("NULL", CHECKPOINTS)}
    return arguments


def _argument(option: Option) -> tuple[str, str]:
    is_plain = isinstance(option.default, str | int | float)
    default = "" if option.required else r_literal(option.default) if is_plain else "NULL"
    return default, described(option, not is_plain) + " Give a named vector or list." * (option.shape == "table")


def _signature(opening: str, arguments: Arguments) -> str:
    # The no-break spaces keep each argument on one line.
    listed = ", ".join(f"{name}\xa0=\xa0{default}" if default else name for name, (default, _) in arguments.items())
    return textwrap.fill(f"{opening}({listed})", 86, subsequent_indent="    ", break_on_hyphens=False).replace(
        "\xa0", " "
    )


def _function(analysis: Analysis) -> str:
    given = "as.list(environment())"
    if analysis.name in _FORMULAS:
        given = f"{_FORMULAS[analysis.name][0]}({given})"
    of_panel = f", {r_literal(shorthand(analysis))}" if shorthand(analysis) else ""
    signature = _signature(f"{r_name(analysis)} <- function", _arguments(analysis))
    return f'{signature} {{\n  given <- {given}\n  run_analysis("{analysis.name}", given{of_panel})\n}}\n'


def _help_page(analysis: Analysis) -> str:
    arguments = _arguments(analysis)
    return _page(
        r_name(analysis),
        analysis.title,
        _escaped(analysis.summary),
        _signature(r_name(analysis), arguments),
        {name: _escaped(help) for name, (_, help) in arguments.items()},
        f"A \\link[=pybridge_results]{{result}}. {_escaped(analysis.returns)}",
        f"{example_call(analysis)}\nresult\nplot(result)",
    )


def _panel_page() -> str:
    options = options_of(PanelOptions).values()
    keys = "".join(f"\n    \\item{{\\code{{{each.name}}}}}{{{_escaped(described(each, True))}}}" for each in options)
    return _page(
        "panel",
        "Describe a panel",
        "Says how a data frame or some files make a panel. Print it to see who was invited to each wave and responded.",
        "panel(data, ...)",
        {
            "data": 'A long or wide data frame, the path of a file, a folder or a recipe, or "example:gip".',
            "...": f"Any key of a recipe, and most often these: \\describe{{{keys}}}",
        },
        "A panel, which every analysis takes as its data.",
        'panel("example:gip")  # simulated data',
    )


def _page(name: str, title: str, summary: str, usage: str, arguments: dict[str, str], value: str, example: str) -> str:
    items = "".join(f"  \\item{{{argument}}}{{{help}}}\n" for argument, help in arguments.items())
    return (
        f"% {_NOTICE}\n\\name{{{name}}}\n\\alias{{{name}}}\n\\title{{{title}}}\n\\description{{{summary}}}\n"
        f"\\usage{{\n{usage}\n}}\n\\arguments{{\n{items}}}\n\\value{{{value}}}\n"
        f"\\examples{{\n\\dontrun{{\n{example}\n}}\n}}\n"
    )


def _escaped(text: str) -> str:
    return text.translate(str.maketrans({mark: "\\" + mark for mark in "\\%{}"}))


def _namespace() -> str:
    lines = [f"# {_NOTICE}"]
    lines += [f"export({name})" for name in sorted([*map(r_name, ANALYSES.values()), *_WRITTEN_BY_HAND])]
    lines += ["importFrom(generics, glance, tidy)", "importFrom(stats, coef, confint, nobs, vcov)"]
    lines += [f"S3method({generic}, {kind})" for kind, generics in _METHODS.items() for generic in generics]
    return "\n".join(lines) + "\n"
