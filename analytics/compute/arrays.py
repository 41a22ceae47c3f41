"""Short names for the array types in use."""

import numpy as np
from numpy.typing import NDArray

__all__ = ["Floats", "Ints", "Letters", "Mask"]

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Letters = NDArray[np.uint8]
