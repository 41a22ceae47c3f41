"""The core's values as NumPy records, and its functions as code that numba can call on them."""

import hashlib
import inspect
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np
from numba.extending import register_jitable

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
    layout = record_type(kind)
    return np.array([_row(value, layout) for value in values], layout).view(np.recarray)


def _row(value: object, layout: np.dtype[Any]) -> tuple[object, ...]:
    return tuple(
        _row(getattr(value, name), layout[name]) if layout[name].names else getattr(value, name)
        for name in layout.names or ()
    )


def make_compilable(*modules: ModuleType) -> int:
    """Let compiled code call these modules' functions. Returns a digest of their source."""
    digest = hashlib.sha256()
    for module in modules:
        digest.update(inspect.getsource(module).encode())
        for _, function in inspect.getmembers(module, inspect.isfunction):
            if function.__module__ == module.__name__:
                register_jitable(function)
    return int.from_bytes(digest.digest()[:7])
