"""The help that the Python functions, the R functions and the manual's reference share."""

from pybridge.declarations import Analysis, Option, options_of

PANEL = "A panel, or the path of a recipe or of files that a built-in recipe knows."
TABLE_OR_PANEL = "A data frame, the path of a data file, a panel, or the path of a recipe."
SOURCES = "Other panels to learn from."
SCHEDULER = "The address of your Dask cluster. Predictors travel to it, and ids never do."
CHECKPOINTS = "A folder for finished parts of the work, so that an interrupted run resumes."
PROGRESS = "Called with the steps done and their total. An exception from it stops the work."
#: The options of a panel that an analysis also takes itself, so that a long table needs no second call.
_SHORTHAND = ("id", "wave", "responded", "covariates")


def shorthand(analysis: Analysis) -> list[str]:
    """Those options of the panel, or none where a name would have two meanings, as `wave` has for weights."""
    is_ambiguous = options_of(analysis.options).keys() & set(_SHORTHAND)
    return [] if is_ambiguous or analysis.takes_table else list(_SHORTHAND)


def described(option: Option, with_default: bool) -> str:
    """An option's help, with its choices and, where no signature shows it, its default."""
    sentences = [option.help]
    if option.choices:
        sentences.append("The choices are " + ", ".join(f'"{choice}"' for choice in option.choices) + ".")
    if with_default and isinstance(option.default, list) and option.default:
        everything = tuple(option.default) == option.choices
        sentences.append(f"By default {'all' if everything else ', '.join(map(str, option.default))}.")
    return " ".join(sentences)
