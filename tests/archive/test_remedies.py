"""Rows of unequal width, and each refusal that an option answers, with that option tried."""

import pandas as pd
import pytest

from pybridge import InputError, read_archive
from pybridge.archive import Upload
from tests.archive.samples import csv_data

HEADER = "person;beep;note;mood;energy\n"
FULL = [f"{person};1;fine;{person % 7};3\n" for person in range(1, 41)]
SHORT = [row if place % 4 else f"{place + 1};1\n" for place, row in enumerate(FULL)]


def opened(rows, header=HEADER, **reading):
    return read_archive(Upload("f.csv", (header + "".join(rows)).encode()), **reading)


def test_rows_without_their_trailing_empty_cells_equal_rows_with_them():
    rows = [*SHORT, '41;1;"two\nlines; quoted"\n', "42;1"]
    padded = [row.rstrip() + ";" * (3 if row.count(";") == 1 else 2 * ("lines" in row)) + "\n" for row in rows]
    pd.testing.assert_frame_equal(opened(rows).frame, opened(padded).frame)
    assert opened(rows).notes()[0].startswith("In 12 rows of f.csv the last cells are taken as empty")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([*FULL, "41;1;fi"], "Line 42 of f.csv has 3 cells where the header has 5. The file is cut off"),
        ([*SHORT, "41;1;fi"], "Line 42 of f.csv has 3 cells where the header has 5. The file is cut off"),
        ([*FULL, "4"], "Line 42 of f.csv has 1 cell where"),
        (["1;1;fine;43\n", *FULL], "Line 2 of f.csv has 4 cells where"),
        ([row.replace("fine", "fi\nne", place % 3) for place, row in enumerate(FULL)], "Line 4 of f.csv has 3 cells"),
        ([*SHORT, "41;1;a;b;2;3\n"], "Line 42 of f.csv has 6 cells where the header has 5. A cell holds a separator"),
        ([row.replace("fine", "a;b") for row in FULL[1:]], "A row of f.csv has 6 cells where the header has 5"),
        ([row.replace("fine;", "") for row in FULL], "Line 2 of f.csv has 4 cells where the header has 5"),
        ([*SHORT, '41;1;"open\n', *FULL], "never closed"),
    ],
)
def test_a_cut_or_broken_row_is_refused_with_its_true_counts(rows, message):
    with pytest.raises(InputError, match=message):
        opened(rows)


def test_a_note_below_the_table_and_unnamed_row_numbers_are_no_obstacle():
    assert opened([*FULL, "\n", "Source: our survey\n"]).rows == 40
    numbered = opened([f"{place};{row}" for place, row in enumerate(FULL, start=1)])
    pd.testing.assert_frame_equal(numbered.frame.iloc[:, 1:], opened(FULL).frame)


def test_a_table_without_a_header_opens_with_the_option_that_its_refusal_names():
    with pytest.raises(InputError, match="header=False") as refusal:
        opened(FULL, header="")
    data = read_archive(Upload("f.csv", "".join(FULL).encode()), header=refusal.value.value)
    assert data.frame["column_1"].tolist() == list(range(1, 41))
    assert read_archive(Upload("f.csv", "".join(FULL).encode()), header=True).rows == 39


@pytest.mark.parametrize(
    ("cells", "given", "option", "remedy", "values"),
    [
        (["01/02/2020", "03/04/2020"], {"kinds": {"v": "date"}}, "day_first", True, ["2020-02-01", "2020-04-03"]),
        (["01/02/2020", "03/04/2020"], {"kinds": {"v": "date"}}, "day_first", False, ["2020-01-02", "2020-03-04"]),
        (["2020-02-01", "soon"], {"kinds": {"v": "date"}}, "missing", {"v": "soon"}, ["2020-02-01", None]),
        (["1.234", "2.345"], {}, "decimal", ",", [1234, 2345]),
        (["1.234", "2.5", "3,5"], {}, "decimal", ".", [1.234, 2.5, 3.5]),
        (["12", "(30)", "4.5-"], {}, "kinds", {"v": "numeric"}, [12, -30, -4.5]),
        (["low", "high"], {"kinds": {"v": "numeric"}}, "kinds", {"v": "categorical"}, ["low", "high"]),
    ],
)
def test_the_option_that_a_refusal_names_mends_it(cells, given, option, remedy, values):
    with pytest.raises(InputError, match=f"{option}="):
        csv_data(reading=given, v=cells).column("v").check()
    column = csv_data(reading=given | {option: remedy}, v=cells).column("v").check()
    expected = pd.to_datetime(values) if column.kind == "date" else values
    assert pd.Series(column.values).tolist() == list(expected)
