"""Calling the service's API."""

import argparse
import logging
import os
import time
from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from analytics._loopback import is_loopback
from analytics._session import add_auth_arguments, session_from_args
from ceilometer_tiered._core.errors import TieredError

LOG = logging.getLogger(__name__)

Json = dict[str, Any]

DEFAULT_URL = "http://127.0.0.1:8047"
_PAGE = 1000
_LONGEST_PAUSE = 2.0
_SLOW_TO_START = 15


class Unreachable(TieredError):
    """Nothing answers at the service's address."""


def add_url(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--url", help=f"the service (default: TIERED_URL, or {DEFAULT_URL})")


def add_service(parser: argparse.ArgumentParser) -> None:
    add_url(parser)
    add_auth_arguments(parser)


class Client:
    """Paths are below /v1. Values that are None are not sent."""

    def __init__(self, args: argparse.Namespace) -> None:
        self._url = (args.url or os.getenv("TIERED_URL") or DEFAULT_URL).rstrip("/")
        self._url = self._url.removesuffix("/v1")
        host = _host_of(self._url)
        self._options: Json = {"proxies": {"no_proxy": host}} if is_loopback(host) else {}
        self._session = session_from_args(args)

    def get(self, path: str, **query: object) -> Json:
        return self._call("GET", path, params=query)

    def post(self, path: str, **body: object) -> Json:
        return self._call("POST", path, json={k: v for k, v in body.items() if v is not None})

    def delete(self, path: str, **query: object) -> None:
        self._call("DELETE", path, params=query)

    def items(self, path: str, most: int | None = None, **query: object) -> list[Json]:
        return list(islice(self._pages(path, min(most or _PAGE, _PAGE), query), most))

    def download(self, path: str, **query: object) -> Iterator[bytes]:
        from requests import RequestException

        # Logging would read the whole body first.
        with self._send("GET", path, params=query, stream=True, log=False) as response:
            if response.status_code != 200:
                self._read(response)
            try:
                yield from response.iter_content(1 << 16)
            except RequestException:
                raise TieredError("the answer was cut short", "See the service's log") from None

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

    def _pages(self, path: str, size: int, query: Json) -> Iterator[Json]:
        offset = 0
        while True:
            page = self.get(path, **query, limit=size, offset=offset)
            yield from page["items"]
            offset += size
            if offset >= page["total"]:
                return

    def _call(self, method: str, path: str, **content: Any) -> Json:
        return self._read(self._send(method, path, **content))

    def _send(self, method: str, path: str, **content: Any) -> Any:
        from keystoneauth1 import exceptions

        headers = self._credentials()
        try:
            return self._session.request(
                f"{self._url}/v1/{path}",
                method,
                headers=headers,
                authenticated=False,
                raise_exc=False,
                # A redirect would carry the token elsewhere.
                redirect=False,
                **content | self._options,
            )
        except UnicodeError:
            raise TieredError("an argument is not valid UTF-8", "Check its spelling") from None
        except exceptions.SSLError:
            cause = f"no secure connection can be made to {self._url}"
            raise TieredError(cause, "Check --url, and --os-cacert") from None
        except exceptions.ConnectionError:
            raise Unreachable(
                f"the service at {self._url} does not answer",
                "Start it with 'tierctl serve', or check --url and --timeout",
            ) from None

    def _credentials(self) -> dict[str, str]:
        from keystoneauth1.exceptions import ClientException

        try:
            return dict(self._session.get_auth_headers() or {}) if self._session.auth else {}
        except ClientException as error:
            raise TieredError(
                f"Keystone gave no token: {str(error).rstrip('.')}",
                "Check --os-cloud or the OS_* variables",
            ) from None

    def _read(self, response: Any) -> Json:
        if response.status_code == 204:
            return {}
        try:
            answer = dict(response.json())
            if response.status_code < 300:
                return answer
            raise TieredError(answer["error"]["cause"], answer["error"]["remedy"])
        except (ValueError, KeyError, TypeError):
            raise TieredError(
                f"{self._url} answered {response.status_code}, and not as the service does",
                "Check --url, and any proxy in front of the service",
            ) from None


def _host_of(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.hostname
    except ValueError:
        pass
    raise TieredError(f"{url!r} is not the address of a service", f"Write it like {DEFAULT_URL}")
