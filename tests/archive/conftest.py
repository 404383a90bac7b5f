import numpy as np
import pandas as pd
import pytest

from tests.archive.samples import NAN


@pytest.fixture
def table():
    rows = np.arange(30)
    return pd.DataFrame(
        {"id": 1001.0 + rows, "income": np.where(rows % 7, 1234.5 + 100.25 * rows, NAN), "mood": rows % 7 - 3.0}
    )
