"""Short names for array types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# numpy's stubs lose the element type in bincount, where and cumsum, so these two only tell the reader.
Floats = NDArray[Any]
Ints = NDArray[Any]
Mask = NDArray[np.bool_]

# Once glibc has freed one block of this size, it reuses smaller ones. Otherwise it hands each temporary array back to
# the system and faults it in again, which is a fifth of an effects fit. The block is never touched, so costs nothing.
np.empty(30 * 2**20, dtype=np.uint8)
