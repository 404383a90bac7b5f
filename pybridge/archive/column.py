"""The former home of `pybridge.columns`."""

from pybridge.columns import *  # noqa: F403
from pybridge.columns import __all__  # noqa: F401
