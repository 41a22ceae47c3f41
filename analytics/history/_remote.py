"""Asking a server that may be slow, busy or away."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from time import sleep
from typing import Any, TypeVar

import requests
import tenacity

from analytics._progress import progress
from ceilometer_tiered._core.errors import TieredError

_T = TypeVar("_T")
_R = TypeVar("_R")

_ATTEMPTS = 4
_THREADS = 4
_BUSY = (408, 429, 502, 503, 504)
_LONGEST_QUOTE = 200


class UnavailableError(TieredError):
    """The server gave no usable answer, but a later try may get one."""


class RefusedError(TieredError):
    """The server is there, and would not or could not answer this one request."""

    def __init__(self, status: int, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.status = status


def fetch_json(server: str, send: Callable[[], requests.Response]) -> Any:
    return persistently(lambda: _decode(server, send()))


def persistently(call: Callable[[], _R]) -> _R:
    """Call again after a failure that may pass, waiting twice as long each time."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_may_pass),
        stop=tenacity.stop_after_attempt(_ATTEMPTS),
        wait=tenacity.wait_exponential(multiplier=0.5) + tenacity.wait_random(0, 0.25),
        sleep=sleep,
        reraise=True,
    )
    return retrying(call)


def unreachable(server: str, error: BaseException) -> TieredError:
    """Libraries wrap a failure many times over, and only the innermost says it plainly."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
    if isinstance(error, TimeoutError):
        return UnavailableError(f"{server} timed out", "Check its load, or allow a longer timeout")
    if "SSL" in type(error).__name__:
        return TieredError(
            f"there is no secure connection to {server}: {reason}",
            "Check the URL's scheme, and that its certificate authority is trusted",
        )
    return UnavailableError(
        f"{server} cannot be reached: {reason}", "Check the address, and that it is running"
    )


def misunderstood(server: str) -> UnavailableError:
    return UnavailableError(
        f"{server} sent a reply that is not of its API", "Check the address, and any proxy between"
    )


def in_parallel(work: Callable[[_T], _R], jobs: Sequence[_T], doing: str) -> Iterator[_R]:
    """Results in order. The first failure cancels the jobs that have not begun."""
    threads = ThreadPoolExecutor(_THREADS)
    try:
        for future in progress([threads.submit(work, job) for job in jobs], doing, "requests"):
            yield future.result()
    finally:
        threads.shutdown(cancel_futures=True)


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, UnavailableError) or (
        isinstance(error, RefusedError) and error.status >= 500
    )


def _decode(server: str, reply: requests.Response) -> Any:
    status = reply.status_code
    if status < 400:
        try:
            return reply.json()
        except ValueError:
            raise misunderstood(server) from None
    cause = f"{server} answered {status}{_explanation(reply)}"
    if status in _BUSY:
        raise UnavailableError(cause, "Check its load, and try again")
    if status == 401:
        raise TieredError(cause, "Check the credentials")
    remedies = {403: "Use an account that may read every project", 404: "Check the address"}
    raise RefusedError(status, cause, remedies.get(status, "See its log"))


def _explanation(reply: requests.Response) -> str:
    try:
        body = reply.json()
        said = body.get("description") or body["error"]
    except (ValueError, KeyError, AttributeError):
        said = reply.reason
    said = said.get("message", said) if isinstance(said, dict) else said
    return f" ({' '.join(str(said).split())[:_LONGEST_QUOTE]})" if said else ""
