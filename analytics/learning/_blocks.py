"""Fleet-wide arrays, a block of series at a time, so that what is temporary stays small."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from analytics.compute.parallel import in_threads

_Item = TypeVar("_Item", bound=np.generic)

_SERIES_A_BLOCK = 128


def in_blocks(work: Callable[[slice], NDArray[_Item]], count: int, doing: str) -> NDArray[_Item]:
    """The rows that `work` gives for each slice of at least one row, joined."""
    blocks = [slice(at, at + _SERIES_A_BLOCK) for at in range(0, count, _SERIES_A_BLOCK)]
    for block, rows in zip(blocks, in_threads(work, blocks, doing), strict=True):
        if not block.start:
            whole = np.empty((count, *rows.shape[1:]), rows.dtype)
        whole[block] = rows
    return whole


def at_most(most: int, count: int) -> NDArray[np.int64]:
    """Row numbers, in order. The seed is fixed, so that the same input gives the same plan."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])
