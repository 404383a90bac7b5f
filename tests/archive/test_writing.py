"""Written files."""

import pandas as pd
import pytest

from pybridge import read_archive
from pybridge.archive import Upload
from pybridge.archive.writing import labelled_file
from tests.archive.samples import NAN


@pytest.mark.parametrize("suffix", [".dta", ".sav"])
def test_a_written_file_keeps_values_and_labels(suffix):
    frame = pd.DataFrame({"id": ["007", "ü"], "mode": [1.0, NAN]})
    content = labelled_file(frame, suffix, "Simulated", {"mode": "Größe"}, {"mode": {1: "web"}})
    data = read_archive(Upload("f" + suffix, content))
    pd.testing.assert_frame_equal(data.frame, frame)
    assert (data.variable("mode").label, data.variable("mode").value_labels) == ("Größe", {1: "web"})
    assert suffix == ".sav" or b"<release>118<" in content[:60]
