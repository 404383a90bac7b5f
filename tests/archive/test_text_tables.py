"""CSV files and spreadsheets as people save them."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from pybridge import InputError, read_archive
from pybridge.archive import Upload
from tests.archive.samples import NAN, WRITERS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("f.dta", b"", "is empty"),
        ("f.dta", b"$FL2" + b" " * 200, "really an SPSS file"),
        ("f.sav", b"<html>Please log in</html>", "a web page"),
        ("f.csv", b"a,b,c\n1,2,3\n4,5,6\n7,8", "has 2 cells"),
        ("f.csv", b"a,b\n1,2\n3,4,5\n6,7\n", "has 3 cells"),
        ("f.csv", b'a,b\n1,"x\n2,y\n', "never closed"),
        ("f.rds", b"\x1f\x8b\x08", "not in a format"),
    ],
)
def test_bad_files_are_refused_with_their_cause(name, content, message):
    with pytest.raises(InputError, match=message):
        read_archive(Upload(name, content)).describe()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_ids_umlauts_thousands_and_dates_survive_in_text(encoding):
    text = "id;big;Größe;pay;day\n007;12345678901234567891;mäßig €;1.234;31.01.2020\n"
    text += "010;12345678901234567892;groß;2.500,5;1.2.2020\n"
    row = read_archive(Upload("f.csv", text.encode(encoding))).frame.iloc[0]
    assert row.to_dict() == {
        "id": "007",
        "big": "12345678901234567891",
        "Größe": "mäßig €",
        "pay": 1234,
        "day": pd.Timestamp("2020-01-31"),
    }


def test_a_file_past_the_limits_is_refused():
    with pytest.raises(InputError, match="the limits are"):
        read_archive(Upload("f.csv", b",".join(b"c%d" % number for number in range(120_001))))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,50 €", "-12,00 €", ""], [1234.5, -12, NAN]),
        (["12,5%", "50 %", "k.A."], [0.125, 0.5, NAN]),
        (["WAHR", "FALSCH", "1"], [1, 0, 1]),
        (["1\u00a0234,5", "\u22122,5", "1e3"], [1234.5, -2.5, 1000]),
        (["5 €", "5 $", "5 £"], ["5 €", "5 $", "5 £"]),
        (["01.2020", "10.2020", "1.2021"], ["01.2020", "10.2020", "1.2021"]),
        (["very good", "Very good", "very good"], ["very good"] * 3),
        ([' "007"', ' "008"', '"a\r\nb"'], ["007", "008", "a\nb"]),
    ],
)
def test_cells_as_a_spreadsheet_saves_them(cells, values):
    text = "n;v\r\n" + "".join(f"{row};{cell}\r\n" for row, cell in enumerate(cells))
    np.testing.assert_equal(read_archive(Upload("f.csv", text.encode("utf-8-sig"))).frame["v"].tolist(), values)


@pytest.mark.parametrize(
    "text",
    [
        "a,b,\n1,2\n3,4\n",
        "a,b\n1,2,\n3,4,\n",
        "a,b\n-,-\n1,2\n  \n,\na,b\n3,4",
        '"A title\nof two lines"\n\nsep=,\na,b\r1,2\r3,4\r',
    ],
)
def test_rows_that_hold_no_data_are_skipped(text):
    assert read_archive(Upload("f.csv", text.encode())).frame.to_dict("list") == {"a": [1, 3], "b": [2, 4]}


@pytest.mark.parametrize("name", ["f.csv", "f.xlsx"])
def test_a_spreadsheets_day_numbers_are_dates_where_the_name_or_the_user_says_so(tmp_path, name):
    days = [43831, -99, 43862]
    WRITERS[name](pd.DataFrame({"int_date": days, "start": days, "dDatum": [21915, 21916, 21917]}), tmp_path / name)
    assert read_archive(tmp_path / name).describe()["kind"].tolist() == ["date", "numeric", "numeric"]
    frame = read_archive(tmp_path / name, kinds={"start": "date"}).frame
    for column in ("int_date", "start"):
        assert frame[column].dt.date.tolist() == [date(2020, 1, 1), pd.NaT, date(2020, 2, 1)]


@pytest.mark.parametrize(
    "text", ["31jan2020 00:30:00", "2020-01-31T00:30:00+01:00", "1/31/2020 12:30 AM", "31.01.20 00:30"]
)
def test_dates_as_other_programs_export_them(text):
    frame = read_archive(Upload("f.csv", f"n,at\n1,{text}\n".encode())).frame
    assert frame["at"][0] == pd.Timestamp("2020-01-31 00:30")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("words", [["5 € net", "5 £ net"], ["ÖV", "Köln"], ["Ã la", "né"]])
def test_text_is_never_read_in_another_encoding(encoding, words):
    text = "n;v\r\n" + "".join(f"{number};{word}\r\n" for number, word in enumerate(words))
    assert read_archive(Upload("f.csv", text.encode(encoding))).frame["v"].tolist() == words


def test_an_encoding_that_is_unknown_or_does_not_fit_is_refused():
    upload = Upload("f.csv", "n,v\n1,Köln\n".encode("cp1252"))
    for encoding, message in (("utf-8", "not text in utf-8"), ("ansi?", "known encoding")):
        with pytest.raises(InputError, match=message):
            read_archive(upload, encoding=encoding)


@pytest.mark.parametrize(
    "text",
    [
        "a;b\n1,5;he said ,'no', twice\n2,5;x\n",
        "a;b\n1,5;\"he said ,'no', twice\"\n2,5;x\n",
        "Wave 1, final\n\na\tb\tc\n1.5\the said ,'no', twice\t\n2.5\tx\t\n",
        "a|b\n1,5|he said ,'no', twice\n2,5|x\n",
    ],
)
def test_commas_and_apostrophes_in_answers_do_not_decide_the_separator(text):
    frame = read_archive(Upload("f.csv", text.encode())).to_frame(["a", "b"])
    assert frame.to_dict("list") == {"a": [1.5, 2.5], "b": ["he said ,'no', twice", "x"]}


def test_a_row_of_totals_is_no_person_but_a_last_person_is():
    rows = "id,age,pay\n1,30,10.5\n2,40,20\n3,50,30\n4,20,5\n"
    data = read_archive(Upload("f.csv", (rows + "Total,140,65.5\n").encode()))
    assert data.frame["id"].tolist() == [1, 2, 3, 4]
    assert data.notes() == ["The last row of f.csv is left out, because it holds the sums of the rows above."]
    assert read_archive(Upload("f.csv", (rows + "A5,41,60\n").encode())).rows == 5


def test_columns_that_share_a_name_block_only_whoever_asks_for_that_name():
    data = read_archive(Upload("f.csv", b"id,Status,age,Status,id\n1,0,30,member,1\n2,0,40,guest,2\n"))
    assert data.names == ["id", "Status_1", "age", "Status_2"]
    assert data.frame["Status_2"].tolist() == ["member", "guest"]
    with pytest.raises(InputError, match=r"is named Status\. Choose from Status_1, Status_2"):
        data.column("Status")
