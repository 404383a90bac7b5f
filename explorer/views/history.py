"""The steps in which a study was edited, for Undo and Redo."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pybridge.options import without_none

Values = dict[str, Any]

_MOST_STEPS = 200


@dataclass(frozen=True)
class Step:
    #: Such as "the change to “Cap”".
    description: str
    before: Values
    after: Values
    made_at: float = field(default_factory=time.monotonic)


@dataclass
class UndoHistory:
    done: deque[Step] = field(default_factory=lambda: deque(maxlen=_MOST_STEPS))
    undone: list[Step] = field(default_factory=list)

    def record(self, step: Step) -> None:
        self.done.append(step)
        self.undone.clear()

    def undo(self, values: Values) -> Values:
        step = self.done.pop()
        self.undone.append(step)
        return _with_change(values, step.after, step.before)

    def redo(self, values: Values) -> Values:
        step = self.undone.pop()
        self.done.append(step)
        return _with_change(values, step.before, step.after)


def _with_change(values: Values, old: Values, new: Values) -> Values:
    """Set the options in which `new` differs from `old`, and no others, so that later additions stay."""
    changed = dict(values)
    for table in _differing(old, new):
        if all(isinstance(each.get(table), dict) for each in (values, old, new)):
            options = {name: new[table].get(name) for name in _differing(old[table], new[table])}
            changed[table] = without_none(values[table] | options)
        else:
            changed[table] = new.get(table)
    return without_none(changed)


def _differing(old: Values, new: Values) -> Iterator[str]:
    """Yield the keys whose values differ. They are compared as text, since the order of groups matters."""
    return (key for key in old | new if repr(old.get(key)) != repr(new.get(key)))
