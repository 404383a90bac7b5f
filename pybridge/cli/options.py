"""Options that several commands share. None has a default here: what is not given is left to the library."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from pybridge.errors import InputError

if TYPE_CHECKING:
    from pybridge.panels import Panel


def text(help: str, metavar: str = "COLUMN") -> Any:
    return Option(help=help, metavar=metavar, show_default=False)


File = Annotated[
    str, Argument(help="A data file, folder or zip, a recipe (.toml), or example:NAME.", show_default=False)
]
Out = Annotated[Path | None, text("The folder for the results.", "FOLDER")]
Formats = Annotated[
    list[str] | None, text("Write xlsx, tex, docx, sav, dta, svg, png, pdf or html beside the CSV tables.", "FORMAT")
]
Seed = Annotated[int | None, text("For everything random.", "N")]
Settings = Annotated[
    list[str] | None, Option("--set", help="Any other option, as in a study file: --set folds=10.", metavar="KEY=VALUE")
]

Encoding = Annotated[str | None, text("The file's text encoding, if it states a wrong one.", "NAME")]
Decimal = Annotated[str | None, text("The decimal mark of a CSV file, if it is ambiguous.", "MARK")]
Sheet = Annotated[str | None, text("The sheet of a spreadsheet.", "NAME")]
Kinds = Annotated[
    list[str] | None, text("Override a column's kind: numeric, categorical, identifier, text or date.", "COLUMN=KIND")
]

Id = Annotated[str | None, text("The person id.")]
Wave = Annotated[str | None, text("The wave column of a long file.")]
Responded = Annotated[str | None, text("1 for a response, 0 for none. Without it, a missed wave is an absent row.")]
Covariates = Annotated[list[str] | None, text("A further predictor; may be repeated.")]
BuiltIn = Annotated[str | None, text("A built-in recipe: gesis, gip, soep, mcs or freda.", "NAME")]
ExitAfter = Annotated[int | None, text("People leave the panel after this many misses in a row.", "N")]
Model = Annotated[str | None, text("A saved model to start from in place of the shipped one, or none.", "FILE")]


def given(settings: Sequence[str] | None = None, **options: Any) -> dict[str, Any]:
    """The options that were given, with those of --set."""
    from pybridge.options import parse_toml

    extra = parse_toml("\n".join(settings).encode(), "--set") if settings else {}
    return {
        name: value
        for name, value in options.items()
        if value is not None and value is not False and value not in ([], {})
    } | extra


def pairs(items: Sequence[str] | None, flag: str) -> dict[str, str]:
    if bad := [item for item in items or () if "=" not in item]:
        raise InputError(f"{flag} takes COLUMN=VALUE, not '{bad[0]}'.")
    return dict(item.split("=", 1) for item in items or ())


def reading(
    encoding: str | None, decimal: str | None, sheet: str | None, kinds: Sequence[str] | None
) -> dict[str, Any]:
    return given(encoding=encoding, decimal=decimal, sheet=sheet, kinds=pairs(kinds, "--kind"))


def located(file: str) -> Path:
    if file.startswith("example:"):
        from pybridge.examples import example

        return example(file.removeprefix("example:"))
    return Path(file)


def open_panel(file: str, command: dict[str, Any]) -> "Panel":
    """A panel from a command's own arguments."""
    from pybridge.panels import load_panel

    options = {name: command.get(name) for name in ("id", "wave", "responded", "recipe", "exit_after")}
    how = reading(*(command.get(name) for name in ("encoding", "decimal", "sheet", "kind")))
    return load_panel(
        located(file),
        **given(covariates=command.get("covariate"), weight=command.get("weight"), reading=how, **options),
    )
