"""Compiling hot loops with numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

__all__ = ["compiled", "compiled_part"]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(**options: object) -> Callable[[_Function], _Function]:
    def decorate(function: _Function) -> _Function:
        try:
            return cast(_Function, numba.njit(cache=True, nogil=True, **options)(function))
        except RuntimeError:
            # A service account may have nowhere to write the cache.
            return cast(_Function, numba.njit(nogil=True, **options)(function))

    return decorate


def compiled_part(function: _Function) -> _Function:
    """For a step of a compiled loop that allocates nothing, and so need not count references."""
    return cast(_Function, register_jitable(_nrt=False, forceinline=True)(function))
