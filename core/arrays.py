"""Names for the engine's arrays. All are C-contiguous and writable, so that each kernel compiles once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Integer = int | np.integer[Any]  # a kernel's scalar, whose exact width Numba infers

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Bytes = NDArray[np.uint8]
Words = NDArray[np.uint64]
Flags = NDArray[np.bool_]
Records = NDArray[np.void]

# (n_features, n_rows): a number as it is, a date in seconds since 1970, a category as its index in
# Feature.categories. An unknown value is NaN. Nothing is infinite.
Columns = NDArray[np.float64]
Rows = NDArray[np.uint32]  # positions in a table
Labels = NDArray[np.uint16]  # indices into Target.classes
Outputs = NDArray[np.float64]  # (n_rows, n_outputs): a probability for each class, or one predicted value
