"""Calling the service's API."""

import argparse
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from analytics.common.http import Client, StatusError, UnreachableError, paged
from analytics.common.keystone import add_auth_arguments, session_from_args
from ceilometer_tiered.core import TieredError

LOG = logging.getLogger(__name__)

Json = dict[str, Any]

DEFAULT_URL = "http://127.0.0.1:8047"
_PAGE = 1000
_LONGEST_PAUSE = 2.0
_SLOW_TO_START = 15


def add_url(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--url", help=f"the service (default: TIERED_URL, or {DEFAULT_URL})")


def add_service(parser: argparse.ArgumentParser) -> None:
    add_url(parser)
    add_auth_arguments(parser)


class ServiceClient:
    """A client of the API. Paths are below /v1, and values that are None are not sent."""

    def __init__(self, args: argparse.Namespace) -> None:
        parts = _split(args.url or os.getenv("TIERED_URL") or DEFAULT_URL)
        path = parts.path.rstrip("/").removesuffix("/v1")
        self._url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
        login = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
        self._http = Client(self._url, f"{self._url}/v1", session_from_args(args), login=login)

    def __str__(self) -> str:
        return f"the service at {self._url}"

    def get(self, path: str, **query: object) -> Json:
        return self._call("GET", path, query)

    def post(self, path: str, **body: object) -> Json:
        return self._call("POST", path, body={k: v for k, v in body.items() if v is not None})

    def delete(self, path: str, **query: object) -> None:
        self._call("DELETE", path, query)

    def items(self, path: str, most: int | None = None, **query: object) -> list[Json]:
        size = min(most or _PAGE, _PAGE)

        def page(offset: int | None) -> tuple[list[Json], int | None]:
            reply = self.get(path, **query, limit=size, offset=offset or 0)
            end = (offset or 0) + size
            return reply["items"], end if end < reply["total"] else None

        return list(islice(paged(self._url, page), most))

    def download(self, path: str, **query: object) -> Iterator[bytes]:
        with self._explained():
            yield from self._http.download(path, query)

    def result_of(self, job: Json) -> Json:
        """Wait for a job. It goes on if the wait is interrupted."""
        LOG.info("Waiting for job %d.", job["id"])
        pause, waited = 0.05, 0.0
        while job["state"] in ("queued", "running"):
            time.sleep(pause)
            if job["state"] == "queued" and waited < _SLOW_TO_START <= waited + pause:
                LOG.warning("it has not started: another job is running, or no worker is")
            pause, waited = min(pause * 1.5, _LONGEST_PAUSE), waited + pause
            job = self.get(f"jobs/{job['id']}")
        if job["state"] != "done":
            cause = f"job {job['id']} failed: {job['error'].rstrip('.')}"
            raise TieredError(cause, f"See 'tierctl job show {job['id']}'")
        return {"job": job["id"], **job["result"]}

    def _call(self, method: str, path: str, query: Json | None = None, body: object = None) -> Json:
        with self._explained():
            reply = self._http.request(method, path, query, body)
        if not isinstance(reply, dict | None):
            raise self._not_the_service(200)
        return reply or {}

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise TieredError("an argument is not valid UTF-8", "Check its spelling") from None
        except UnreachableError:
            raise UnreachableError(
                f"the service at {self._url} does not answer",
                "Start it with 'tierctl serve', or check --url and --timeout",
            ) from None
        except StatusError as error:
            try:
                said = error.document["error"]
                raise TieredError(said["cause"], said["remedy"]) from None
            except (KeyError, TypeError):
                raise self._not_the_service(error.status) from None

    def _not_the_service(self, status: int) -> TieredError:
        return TieredError(
            f"{self._url} answered {status}, and not as the service does",
            "Check --url, and any proxy in front of the service",
        )


def _split(url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    # Whatever comes before an @ may be a password.
    cause = f"{url.rpartition('@')[2]!r} is not the address of a service"
    raise TieredError(cause, f"Write it like {DEFAULT_URL}")
