"""Progress bars, shown on a terminal only."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

__all__ = ["progress"]

_T = TypeVar("_T")


def progress(items: Iterable[_T], doing: str, unit: str, total: int | None = None) -> Iterable[_T]:
    return tqdm(items, doing, total, unit=f" {unit}", disable=None, leave=False, delay=0.5)
