"""Numbers read the same in sentences, on the screen and in Word."""

import numpy as np
import pandas as pd
import pytest

from pybridge.reporting.display import as_text, header_and_rows, with_units
from pybridge.wording import amount, counted, interval, percent, series, signed


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (counted(1, "person"), "1 person"),
        (counted(np.float64(33_512_345.6), "person"), "33,512,346 people"),
        (counted(0, "wave"), "0 waves"),
        (amount(3.35e7), "33,500,000"),
        (amount(-0.000012345), "−0.0000123"),
        (amount(2.5), "2.5"),
        (percent(0.002), "under 1%"),
        (percent(0.9996, 1), "over 99.9%"),
        (percent(1), "100%"),
        (signed(-0.04), "0.0"),
        (signed(np.float64(3.84)), "+3.8"),
        (interval(-0.124, 0.481, 0.975), "97.5% CI −0.12 to 0.48"),
        (series("abc"), "a, b and c"),
        (series("abcd", 2), "a, b and 2 more"),
    ],
)
def test_numbers_in_sentences(text, expected):
    assert text == expected


def test_an_estimate_and_its_interval_share_their_decimals_and_name_their_unit():
    table = pd.DataFrame({"n": [1200], "effect": [-2.380], "conf_low": [-5.0], "conf_high": [0.251]})
    assert header_and_rows(table)[1] == [("1,200", "−2.380", "−5.000", "0.251")]
    table = with_units(table, effect="points", conf_low="points", conf_high="points")
    assert header_and_rows(table.iloc[:1]) == (
        ["n", "Effect (points)", "CI low", "CI high"],
        [("1,200", "−2.4", "−5.0", "0.3")],
    )
    assert as_text(table).splitlines()[1].split() == ["1200", "-2.4", "-5.0", "0.3"]


def test_no_cell_has_an_exponent():
    table = pd.DataFrame({"target": [0.5, 3.35e7 + 0.25, 2e-5, 1e-17, np.inf, np.nan]})
    assert [cell for (cell,) in header_and_rows(table)[1]] == ["0.500", "33,500,000", "0.00002", "0.000", "∞", ""]
