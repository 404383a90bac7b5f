"""Short names for array types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# numpy's stubs lose the element type in bincount, where and cumsum, so these two only tell the reader.
Floats = NDArray[Any]
Ints = NDArray[Any]
Mask = NDArray[np.bool_]
