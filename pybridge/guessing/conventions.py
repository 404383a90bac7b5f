"""What a file's other columns show about the one that is being read."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pybridge.guessing.reasons import is_reason

#: No lower number is taken for a code on the strength of its shape, or of its use in other columns.
LOWEST_HIGH_CODE = 66
_FEWEST_COLUMNS = 5


@dataclass(frozen=True)
class Conventions:
    """How a file writes missing codes, numbers and dates.

    The fields that are functions read other columns, so they are called only when a column's own values do not decide.
    """

    #: False for data that users prepared in memory, where no unlabelled number or text stands for "missing".
    may_hide_codes: bool = False
    #: False for CSV files and spreadsheets, where everything is text. Elsewhere ids stored as text stay text.
    stores_types: bool = True
    #: The label of each code that the file uses as missing throughout, as the function `file_codes` finds them.
    file_codes: Mapping[float, str] = field(default_factory=dict)
    #: Whether other columns show a number to be a code by themselves, in more than stray cells.
    is_plain_code: Callable[[float], bool] = lambda _: False
    #: Whether many columns have a 7, 8 or 9 unlabelled and apart above a short scale.
    is_digit_code: Callable[[float], bool] = lambda _: False
    #: The decimal mark that the other columns show.
    decimal_mark: Callable[[], str | None] = lambda: None
    #: The mark that the format makes likely: a file separated by commas has decimal points.
    usual_decimal_mark: str | None = None
    #: What the user said of numbers such as 1.234 and of dates such as 01/02/2020.
    named_decimal_mark: str | None = None
    day_first: bool | None = None

    def is_code(self, number: float) -> bool:
        """Whether the file uses a number as a missing code."""
        return number in self.file_codes or self.is_plain_code(number)


def file_codes(label_sets: Iterable[Mapping[Any, str]]) -> dict[float, str]:
    """Find the file's own missing codes, each with its label.

    They are the negative codes that some column labels as missing, and codes such as 98 that most columns so label.
    """
    labels: dict[float, str] = {}
    uses: Counter[float] = Counter()
    uses_as_reason: Counter[float] = Counter()
    pairs = Counter(pair for label_set in label_sets for pair in label_set.items())
    for (code, label), columns in pairs.most_common():
        if isinstance(code, str) or 0 <= code < LOWEST_HIGH_CODE:
            continue
        uses[code] += columns
        if is_reason(label):
            labels.setdefault(code, label)
            uses_as_reason[code] += columns
    return {
        code: label
        for code, label in labels.items()
        if code < 0 or uses_as_reason[code] >= max(_FEWEST_COLUMNS, 2 / 3 * uses[code])
    }
