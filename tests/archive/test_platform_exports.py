"""Simulated exports in the layouts of survey platforms."""

import numpy as np
import pandas as pd
import pytest

from pybridge import InputError, read_archive
from pybridge.archive import Upload
from tests.archive.samples import NAN

AGES = [34, 51, 28, 67]


def text_file(rows, separator=",", encoding="utf-8", quoting=0):
    content = pd.DataFrame(rows).to_csv(index=False, header=False, sep=separator, quoting=quoting)
    return Upload("export.csv", content.encode(encoding))


def qualtrics_rows(import_ids=True):
    names = ["StartDate", "Status", "Duration (in seconds)", "ResponseId", "Q1", "Q2"]
    wording = ["Start Date", "Response Type", "Duration (in seconds)", "Response ID", "How old\nare you?", "Devices"]
    ids = [[f'{{"ImportId":"QID{place}","timeZone":"Z"}}' for place in range(6)]] if import_ids else []
    people = [
        [f"2024-03-0{row + 1} 10:00:00", "IP Address", 300 + row, f"R_{row}x", age, "1,3" if row else "2,3"]
        for row, age in enumerate(AGES)
    ]
    people[-1][-1] = "3"
    return [names, wording, *ids, *people]


def test_qualtrics_header_rows_become_labels(tmp_path):
    pd.DataFrame(qualtrics_rows(import_ids=False)).to_excel(tmp_path / "export.xlsx", index=False, header=False)
    exports = [text_file(qualtrics_rows()), text_file(qualtrics_rows(), "\t", "utf-16"), tmp_path / "export.xlsx"]
    for export in [*exports, text_file(qualtrics_rows(import_ids=False))]:
        data = read_archive(export)
        assert data.frame["Q1"].tolist() == AGES
        assert data.variable("Q1").label == "How old are you?"
        assert [column.kind for column in data.load(["StartDate", "Q2"])] == ["date", "categorical"]


def test_qualtrics_exports_that_were_joined_lose_every_copy_of_the_header():
    assert read_archive(text_file(qualtrics_rows() * 2)).frame["Q1"].tolist() == AGES * 2


def test_sosci_has_a_row_of_labels_and_negative_codes():
    rows = [["CASE", "SD01", "SD02_01"], ["Interview-Nummer", "Geschlecht", "Alter: Jahre"]]
    rows += [[101 + row, sex, age] for row, (sex, age) in enumerate(zip([1, 2, -9, -1], AGES, strict=True))]
    data = read_archive(text_file(rows, "\t", "utf-16", quoting=1))
    np.testing.assert_array_equal(data.frame["SD01"], [1, 2, NAN, NAN])
    assert data.variable("SD02_01").label == "Alter: Jahre"
    assert "second row of export.csv is read as part of the header" in data.notes()[0]


def test_a_first_respondent_is_never_taken_for_labels():
    rows = [
        ["name", "town", "age"],
        ["Ada", "Kiel", "refused"],
        ["Bo", "Ulm", 30],
        ["Cy", "Hof", 40],
        ["Di", "Aue", 50],
    ]
    assert read_archive(text_file(rows)).rows == 4
    rows[1][2], rows[2][1] = "thirty", "Kiel"
    assert read_archive(text_file(rows)).rows == 4


def test_limesurvey_puts_the_wording_above_the_codes():
    rows = [["Response ID", "Your age?"], ["id", "G01Q02[SQ001]"], *enumerate(AGES, start=1)]
    data = read_archive(text_file(rows, "\t"))
    assert data.frame["G01Q02[SQ001]"].tolist() == AGES
    assert data.variable("id").label == "Response ID"


def test_limesurveys_file_for_r_needs_a_header():
    people = "".join(f"'{row}','{age}','fine, mostly'\n" for row, age in enumerate(AGES, start=1))
    with pytest.raises(InputError, match="has no header"):
        read_archive(Upload("survey_R_data_file.csv", people.encode()))
    data = read_archive(Upload("survey_R_data_file.csv", ("'id','age','remark'\n" + people).encode()))
    assert data.frame.iloc[0].tolist() == [1, 34, "fine, mostly"]


def test_years_are_a_header():
    assert read_archive(text_file([["country", 2019, 2021], ["DE", 1, 2]])).names == ["country", "2019", "2021"]


def test_unipark_writes_its_codes_into_every_kind_of_column():
    rows = [["lfdn", "v_1", "v_2", "date_of_last_access"], [1, 34, "-66", "2024-03-01 10:00:00"]]
    rows += [[2, -77, "tablet", "0000-00-00 00:00:00"], [3, 28, "-99", "2024-03-02 10:00:00"]]
    described = read_archive(text_file(rows, ";", "cp1252")).describe()
    assert described["valid"].tolist() == [3, 2, 1, 2]
    assert described["kind"].tolist()[1:] == ["numeric", "categorical", "date"]


def test_redcap_repeats_a_title_for_each_form_and_has_missing_data_codes():
    rows = [["Record ID", "Event Name", "Age", "Complete?", "Complete?"], [1, "Baseline", 34, "Complete", "Incomplete"]]
    rows += [[2, "Baseline", "ASKU", "Complete", "Complete"], [3, "Baseline", 28, "Unverified", "Complete"]]
    data = read_archive(text_file(rows, encoding="utf-8-sig"))
    assert data.names[3:] == ["Complete?_1", "Complete?_2"]
    assert data.missing_reasons("Age").dropna().tolist() == ["ASKU"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_lone_umlaut_among_punctuation_is_read_as_written(encoding):
    name = "on\\line `x` ü"
    assert read_archive(text_file([[name, "b"], ["1", "2"], ["3", "4"]], encoding=encoding)).names == [name, "b"]
