"""Compiling hot loops with numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(**options: object) -> Callable[[_Function], _Function]:
    def decorate(function: _Function) -> _Function:
        try:
            return cast(_Function, numba.njit(cache=True, nogil=True, **options)(function))
        except RuntimeError:
            # A service account may have nowhere to write the cache.
            return cast(_Function, numba.njit(nogil=True, **options)(function))

    return decorate
