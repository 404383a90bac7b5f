"""The help that the Python functions, the R functions and the manual's reference share."""

from pybridge.calling import PANEL_OPTIONS
from pybridge.declarations import Analysis, Option, options_of

PANEL = "A panel, or the path of a recipe or of files that a built-in recipe knows."
TABLE_OR_PANEL = "A data frame, the path of a data file, a panel, or the path of a recipe."
SOURCES = "Other panels to learn from."
SCHEDULER = "The address of your Dask cluster. Predictors travel to it, and ids never do."
CHECKPOINTS = "A folder for finished parts of the work, so that an interrupted run resumes."
PROGRESS = "Called with the steps done and their total. An exception from it stops the work."


def shorthand(analysis: Analysis) -> list[str]:
    """List the panel's options that an analysis takes too: none if a name has two meanings, as `wave` for weights."""
    is_ambiguous = options_of(analysis.options).keys() & set(PANEL_OPTIONS)
    return [] if is_ambiguous or analysis.takes_table else list(PANEL_OPTIONS)


def described(option: Option, with_default: bool) -> str:
    """An option's help, with its choices and, where no signature shows it, its default."""
    sentences = [option.help]
    if option.choices:
        sentences.append("The choices are " + ", ".join(f'"{choice}"' for choice in option.choices) + ".")
    if with_default and isinstance(option.default, list) and option.default:
        everything = tuple(option.default) == option.choices
        sentences.append(f"By default {'all' if everything else ', '.join(map(str, option.default))}.")
    return " ".join(sentences)
