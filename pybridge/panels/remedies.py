"""The changes to a recipe that would mend a refusal, so that they can be tried before they are offered."""

from typing import Any, NamedTuple

from pybridge.errors import InputError, listing, spell


class Remedy(NamedTuple):
    """Some keys of a recipe that may mend a refusal."""

    #: What it does, as a phrase that completes "With ...".
    phrase: str
    keys: dict[str, Any]


class ErrorWithRemedies(InputError):
    """A refusal that an option would mend. The likeliest remedy comes first, and gives `option` and `value`."""

    def __init__(self, message: str, *remedies: Remedy) -> None:
        table, (key, value) = "panel", next(iter(remedies[0].keys.items()))
        if key == "reading":
            table, (key, value) = key, next(iter(value.items()))
        super().__init__(message, option=f"{table}.{key}", value=value)
        self.remedies = remedies


def day_or_month_first(name: str) -> ErrorWithRemedies:
    return ErrorWithRemedies(
        f"The dates in {name} can be read as day/month or as month/day. Say which with "
        f"{spell('reading.day_first', True)} or {spell('reading.day_first', False)}.",
        *(Remedy(f"the {unit} first", {"reading": {"day_first": unit == "day"}}) for unit in ("day", "month")),
    )


def wave_order_remedies(*candidates: list[str]) -> list[Remedy]:
    """Make a remedy of each distinct order of the waves. Two waves have only two orders, so both are given."""
    tried = [*candidates, *([candidates[0][::-1]] if len(candidates[0]) == 2 else [])]
    return [Remedy(f"the order {listing(order)}", {"waves": list(order)}) for order in dict.fromkeys(map(tuple, tried))]
