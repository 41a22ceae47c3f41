"""The array types in use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["Floats", "Ints", "LazyArrays", "Letters", "Mask"]

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Letters = NDArray[np.uint8]


@dataclass(frozen=True)
class LazyArrays(Sequence[Floats]):
    """An array for each item, made at each use, so that they are never all in memory."""

    make: Callable[[Any], Floats]
    items: Sequence[Any]

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> Floats:  # type: ignore[override]
        return self.make(self.items[index])
