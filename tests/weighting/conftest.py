import pytest

from tests.conftest import simulated_long


@pytest.fixture(scope="module")
def large():
    frame = simulated_long(people=4000)
    return frame.assign(design=1 + frame["pid"] % 3)
