"""The core's values as NumPy records, and its functions as code that numba can call on them."""

import hashlib
import inspect
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from functools import cache
from operator import attrgetter
from types import ModuleType
from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

Records = np.recarray[Any, Any]

_NUMBERS = {bool: np.bool_, int: np.int64, float: np.float64}


@cache
def record_type(kind: type) -> np.dtype[Any]:
    """A dataclass's numbers, and those of the dataclasses that it holds."""
    members: list[tuple[str, Any]] = []
    for field in fields(kind):
        if field.type in _NUMBERS:
            members.append((field.name, _NUMBERS[field.type]))
        elif isinstance(field.type, type) and is_dataclass(field.type):
            members.append((field.name, record_type(field.type)))
    return np.dtype(members, align=True)


def as_records(kind: type, values: Iterable[object]) -> Records:
    values = list(values)
    records = np.zeros(len(values), record_type(kind))
    _fill(records, values)
    return records.view(np.recarray)


def _fill(records: NDArray[np.void], values: list[object]) -> None:
    for name in records.dtype.names or ():
        column = list(map(attrgetter(name), values))
        if records.dtype[name].names:
            _fill(records[name], column)
        else:
            records[name] = column


def make_compilable(*offered: ModuleType) -> int:
    """Let compiled code call these modules' and packages' functions. Returns a digest of them."""
    digest = hashlib.sha256()
    inner = (module for each in offered for _, module in inspect.getmembers(each, inspect.ismodule))
    prefixes = tuple(each.__name__ for each in offered)
    for module in (*offered, *(each for each in inner if each.__name__.startswith(prefixes))):
        digest.update(inspect.getsource(module).encode())
        for _, function in inspect.getmembers(module, inspect.isfunction):
            if function.__module__ == module.__name__:
                register_jitable(function)
    return int.from_bytes(digest.digest()[:7])
