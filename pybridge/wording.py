"""Numbers and names as they stand in sentences, tables and charts. Saved tables keep every digit."""

import math
from collections.abc import Iterable
from typing import SupportsFloat

MINUS = "\N{MINUS SIGN}"
_PLURALS = {"person": "people", "stratum": "strata", "category": "categories", "analysis": "analyses"}


def fixed(value: float, decimals: int) -> str:
    """A number to so many decimals, with its thousands set apart. A missing one is empty, and zero has no sign."""
    if math.isnan(value):
        return ""
    if math.isinf(value):
        return MINUS * (value < 0) + "∞"
    return f"{value:z,.{decimals}f}".replace("-", MINUS)


def amount(value: float, digits: int = 3) -> str:
    """A quantity of any size to so many significant digits, but never with an exponent: 0.00123, 12.3, 33,500,412."""
    if not value or not math.isfinite(value):
        return fixed(value, 0)
    text = fixed(value, max(digits - 1 - math.floor(math.log10(abs(value))), 0))
    return text.rstrip("0").removesuffix(".") if "." in text else text


def counted(count: SupportsFloat, noun: str, plural: str = "") -> str:
    """A count with its noun: "1 person", "1,204 people". A weighted or expected count is rounded first."""
    whole = round(float(count))
    return f"{fixed(whole, 0)} {noun if whole == 1 else plural or _PLURALS.get(noun, noun + 's')}"


def percent(share: float, decimals: int = 0) -> str:
    """A share in per cent. Rounding never turns a few into none, or nearly all into all."""
    step = 10.0**-decimals
    if math.isnan(share):
        return ""
    if 0 < 100 * share < step / 2:
        return f"under {fixed(step, decimals)}%"
    if 0 < 100 * (1 - share) <= step / 2 and not math.isclose(share, 1):
        return f"over {fixed(100 - step, decimals)}%"
    return f"{fixed(100 * share, decimals)}%"


def figures(values: Iterable[float], error: float, decimals: int) -> list[str]:
    """An estimate and what goes with it, to the same decimals: the usual ones, or those that its error calls for."""
    if 0 < error < 10**-decimals:
        decimals = min(math.ceil(math.log10(3 / error)), 12)  # the error is then at least 3 in the last place
    elif 10 <= error < math.inf:
        decimals = 0 if error >= 100 else min(decimals, 1)
    return [fixed(value, decimals) for value in values]


def signed(value: float, decimals: int = 1) -> str:
    """A change, such as "+3.8" or "−0.4"."""
    return "+" * bool(round(value, decimals) > 0) + fixed(value, decimals)


def interval(low: float, high: float, level: float = 0.95, decimals: int = 2) -> str:
    """A confidence interval, such as "95% CI 0.12 to 0.48"."""
    start, end = figures((low, high), (high - low) / 4, decimals)
    return f"{amount(100 * level)}% CI {start} to {end}"


def p_text(value: float) -> str:
    """Write a p-value for a table."""
    return "<0.001" if value < 0.001 else fixed(value, 3)


def p_phrase(value: float) -> str:
    """Write a p-value for a sentence."""
    return "p < 0.001" if value < 0.001 else f"p = {fixed(value, 3)}"


def quoted(label: object) -> str:
    """A label from the user's file, set apart from our own words."""
    return f"“{label}”"


def capitalised(text: str) -> str:
    """Begin a text with a capital. Unlike `str.capitalize`, this leaves the names within it as they are."""
    return text[:1].upper() + text[1:]


def as_clause(sentence: str) -> str:
    """Begin a sentence in lower case, to stand within another."""
    return sentence[:1].lower() + sentence[1:]


def series(items: Iterable[object], most: int = 6, last: str = "and") -> str:
    """Items as a sentence lists them: "a, b and c", or "a, b and 12 more"."""
    texts = [str(item) for item in items]
    if len(texts) > most + 1:  # "and 1 more" would be no shorter than the item
        texts = [*texts[:most], f"{fixed(len(texts) - most, 0)} more"]
    return f"{', '.join(texts[:-1])} {last} {texts[-1]}" if len(texts) > 1 else "".join(texts)
