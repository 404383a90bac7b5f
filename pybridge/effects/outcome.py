"""The outcome as numbers: 1 for the event, or a linear model's own values."""

import numpy as np

from pybridge.arrays import Floats
from pybridge.columns import Column
from pybridge.declarations.effects import EffectsOptions
from pybridge.errors import InputError, NotEstimableError, listing, spell
from pybridge.features.variables import rows_with
from pybridge.guessing.yes_no import says_yes


def make_outcome(column: Column, options: EffectsOptions) -> tuple[Floats, str]:
    """The outcome's values, and a label that says which way they point."""
    levels = column.levels.tolist()
    if len(levels) < 2:
        raise NotEstimableError(
            f"The outcome {column.name} is constant in the rows used. Choose an outcome that varies; "
            "if its other value is stored as missing, give that a code.",
            option="effects.outcome",
        )
    if options.event:
        happened = rows_with(column, options.event)
        labels = listing(column.variable.labels_of(column.variable.matching(options.event, levels)), 3)
        if happened.all() or not happened.any():
            raise InputError(
                f"{'Every' if happened.any() else 'No'} row used has the event {listing(options.event)} in "
                f"{column.name}. Name codes that some of the rows have.",
                option="effects.event",
            )
        return happened * 1.0, f"{column.title}: {labels}"
    if options.model == "linear" and column.is_number:
        if not np.isfinite(column.levels).all():
            raise InputError(f"The outcome {column.name} holds infinite values. Set them to missing.")
        return np.array(column.values), column.title
    if len(levels) > 2:
        raise _not_binary(column)
    event = _default_event(column)
    return (column.positions() == event) * 1.0, f"{column.title} = {column.variable.label_of(levels[event])}"


def _default_event(column: Column) -> int:
    """Choose which of two values is the event: the one that says yes or repeats the column's name, else the higher."""
    labels = [column.variable.label_of(code) for code in column.levels.tolist()]
    affirms = [says_yes(label) or label.casefold() == column.name.casefold() for label in labels]
    return 0 if affirms[0] and not affirms[1] else 1


def _not_binary(column: Column) -> InputError:
    count = len(column.levels)
    coded = column.kind == "categorical" or (column.kind == "numeric" and count <= min(10, len(column.values) / 10))
    values = f" ({listing(column.variable.labels_of(column.levels.tolist()))})" if coded else ""
    linear = f", or use {spell('effects.model', 'linear')} for a continuous outcome" if column.is_number else ""
    return InputError(
        f"The outcome {column.name} is not binary: it has {count:,} values{values}. Name the codes that count as the "
        f"event with {spell('effects.event')} and those that are no answer with {spell('reading.missing')}{linear}.",
        option="effects.event",
    )
