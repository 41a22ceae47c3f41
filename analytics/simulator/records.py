"""The core's values as NumPy records, and its functions as code that numba can call on them."""

import hashlib
import inspect
from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import cache
from operator import attrgetter
from types import ModuleType
from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from ceilometer_tiered.core import decisions, score
from ceilometer_tiered.core.schedule import WEEK_MINUTES

Records = np.recarray[Any, Any]

_TYPES: dict[Any, Any] = {
    bool: np.bool_,
    int: np.int64,
    float: np.float64,
    Sequence[int]: (np.int32, WEEK_MINUTES),
}


def as_records(kind: type, values: Iterable[object]) -> Records:
    values = list(values)
    records = np.zeros(len(values), _record_type(kind))
    if values:
        _fill(records, values)
    return records.view(np.recarray)


@cache
def _record_type(kind: Any) -> np.dtype[Any]:
    types: dict[str, Any] = {each.name: each.type for each in fields(kind)}
    members = [(name, _TYPES.get(each) or _record_type(each)) for name, each in types.items()]
    return np.dtype(members, align=True)


def _fill(records: NDArray[np.void], values: list[object]) -> None:
    for name in records.dtype.names or ():
        column = list(map(attrgetter(name), values))
        if records.dtype[name].names:
            _fill(records[name], column)
        else:
            records[name] = column


def _make_compilable(*modules: ModuleType) -> int:
    digest = hashlib.sha256()
    for module in modules:
        digest.update(inspect.getsource(module).encode())
        for _, function in inspect.getmembers(module, inspect.isfunction):
            if function.__module__ == module.__name__:
                # They allocate nothing, and so need not count references.
                register_jitable(_nrt=False)(function)
    return int.from_bytes(digest.digest()[:7])


# numba keys its cache on a function's own file and on what it closes over. One that calls the core
# must close over this, or it would go on using code that was compiled from an older core.
CORE_DIGEST = _make_compilable(decisions, score)
