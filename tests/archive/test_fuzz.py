"""Random and damaged files: whatever can be read is read rightly, and the rest is refused in words."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pybridge import InputError, read_archive
from pybridge.archive import Upload
from tests.archive.samples import saved


@given(
    st.lists(
        st.tuples(
            st.integers(0, 10**5).map(lambda number: 10 * number),
            st.none() | st.integers(0, 10**7).map(lambda cents: cents / 100 + 0.005 * (cents % 100 == 0) * 100),
            st.text("abäß ,;\"'", min_size=1).map(lambda text: f"x{text}y"),
        ),
        min_size=1,
        max_size=8,
    ),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ","), (";", ".")]),
    st.sampled_from(["", "Survey 2020\n\n"]),
)
def test_any_table_reads_back_from_any_csv_dialect(rows, marks, title):
    frame = pd.DataFrame(rows, columns=["n", "amount", "word"]).astype({"amount": float})
    content = title + frame.to_csv(index=False, sep=marks[0], decimal=marks[1])
    pd.testing.assert_frame_equal(read_archive(Upload("f.csv", content.encode())).frame, frame, check_dtype=False)


def outcome(name, content):
    """The table, or None if the file is refused."""
    try:
        data = read_archive(Upload(name, content))
        assert len(data.describe()) == len(data.names)
        return data.frame
    except InputError as error:
        assert name in str(error) or "olumn" in str(error)
        return None


@pytest.mark.parametrize("name", ["f.csv", "f.sav", "f.dta", "old.dta", "f.parquet", "f.xlsx"])
def test_a_damaged_file_is_read_or_refused_and_a_whole_one_is_read(tmp_path, table, name):
    whole = saved(tmp_path, name, table).read_bytes()
    pd.testing.assert_frame_equal(outcome(name, whole), table)
    random = np.random.default_rng(0)
    refused = 0
    for _ in range(25):
        start = random.integers(len(whole))
        noise = random.bytes(random.integers(1, 9))
        refused += outcome(name, whole[:start] + noise + b"\0" + whole[start + random.integers(12) :]) is None
    assert refused >= 5


@pytest.mark.parametrize("name", ["f.sav", "f.dta"])
def test_damage_to_one_number_changes_no_other_column(tmp_path, table, name):
    whole = saved(tmp_path, name, table).read_bytes()
    random = np.random.default_rng(1)
    for income in table["income"].dropna():
        damaged = whole.replace(np.float64(income).tobytes(), random.bytes(8))
        assert damaged != whole
        pd.testing.assert_frame_equal(outcome(name, damaged)[["id", "mood"]], table[["id", "mood"]])


@given(st.sampled_from(["f.sav", "f.dta", "f.zip", "f.xlsx", "f.parquet"]), st.binary(max_size=300))
def test_noise_behind_a_true_signature_is_refused(name, noise):
    signature = {"f.sav": b"$FL2", "f.dta": b"<stata_dta>", "f.parquet": b"PAR1"}.get(name, b"PK\3\4")
    assert outcome(name, signature + noise) is None


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12), min_size=1, max_size=6))
def test_no_text_in_one_column_harms_another(texts):
    ages = [30.0 + row for row in range(len(texts))]
    content = pd.DataFrame({"age": ages, "remark": texts}).to_csv(index=False, quoting=2).encode()
    assert outcome("f.csv", content)["age"].tolist() == ages


@given(
    st.text("aeÄÖÜäöüßéèñç€£§°²–„“ ", min_size=1, max_size=12),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_western_text_is_decoded_as_it_was_written(word, encoding):
    content = f"n;v\r\n1;x{word}y\r\n2;Köln\r\n".encode(encoding)
    assert outcome("f.csv", content)["v"].tolist() == [f"x{word}y", "Köln"]
