"""Loads publishers as the notification agent would, but in bounded time and writing no file."""

import logging
import os
import socket
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from ceilometer.publisher import get_publisher
from oslo_config import cfg
from oslo_utils import netutils
from stevedore import driver

from ceilometer_tiered.config.pipeline import SinkPublisher, scheme_of
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.diagnostics import Finding, Severity, describe, finding_of
from ceilometer_tiered.node.checks import REINSTALL
from ceilometer_tiered.sink import SCHEME, format_sink

_T = TypeVar("_T")

_GROUP = "ceilometer.sample.publisher"
_TCP_PORT = 4952


def within(seconds: float, work: Callable[[], _T]) -> _T:
    """The result of `work`, under a timeout. An executor's thread would hold up the exit."""
    outcome: Future[_T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(seconds)
    if not outcome.done():
        raise TieredError(f"no answer in {seconds:g} s", "Check the service, or raise --timeout")
    return outcome.result()


def connect_to_gnocchi(conf: cfg.ConfigOpts, timeout: float) -> Any:
    # Imported here because a site without Gnocchi need not have its client.
    from ceilometer import gnocchi_client

    return gnocchi_client.get_gnocchiclient(conf, request_timeout=timeout)


def require_publisher() -> None:
    try:
        driver.DriverManager(_GROUP, SCHEME)
        driver.DriverManager("ceilometer.sample.endpoint", SCHEME)
    except Exception as error:
        raise TieredError(
            f"the {SCHEME}:// publisher does not load: {describe(error)}", REINSTALL
        ) from None


def check_publishers(
    conf: cfg.ConfigOpts, publishers: Iterable[SinkPublisher], timeout: float
) -> Iterator[Finding]:
    for publisher in publishers:
        try:
            _require_loading(conf, publisher, timeout)
        except TieredError as error:
            yield finding_of(error)


def check_endpoint(publisher: SinkPublisher, timeout: float) -> Iterator[Finding]:
    """The tcp:// publisher loads even if it cannot connect, and then only logs what it drops."""
    url = urlsplit(publisher.sink().inner)
    if url.scheme != "tcp":
        return
    try:
        socket.create_connection(netutils.parse_host_port(url.netloc, _TCP_PORT), timeout).close()
    except (OSError, ValueError) as error:
        yield Finding(
            Severity.ERROR,
            f"the endpoint of {publisher} refuses or does not answer, so its samples are thrown "
            f"away: {describe(error)}",
            "Start what should listen there, or mend the URL",
        )


def _require_loading(conf: cfg.ConfigOpts, publisher: SinkPublisher, timeout: float) -> None:
    sink = publisher.sink()
    if publisher.wrapped:
        require_publisher()

    def load() -> None:
        inner = _load_inner(conf, sink.inner, timeout)
        if publisher.wrapped:
            get_publisher(conf, format_sink(replace(sink, inner=inner)), _GROUP)

    try:
        with _ignoring_unused_plugins():
            within(timeout, load)
    except Exception as error:
        remedy = "Check its URL"
        if scheme_of(sink.inner) == "gnocchi":
            remedy = "Check [service_credentials], and that Keystone is up and lists Gnocchi"
        raise publisher.fault(
            f"does not load, so its samples would be thrown away: {describe(error)}",
            error.remedy if isinstance(error, TieredError) else remedy,
        ) from None


@contextmanager
def _ignoring_unused_plugins() -> Iterator[None]:
    """Mute stevedore, which logs an error for each oslo.cache backend that is not installed."""
    logger = logging.getLogger("stevedore.extension")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


def _load_inner(conf: cfg.ConfigOpts, url: str, timeout: float) -> str:
    """Load a stock publisher, and return the URL that was safe to load."""
    if scheme_of(url) == "gnocchi":
        # The publisher would retry this for most of a minute before it gave the reason.
        connect_to_gnocchi(conf, timeout)
    elif scheme_of(url) == "file":
        parts = urlsplit(url)
        _require_writable(Path(parts.path))
        url = f"file://{os.devnull}?{parts.query}"
    loaded = get_publisher(conf, url, _GROUP)
    # The file publisher does not raise on bad options. It loads, and writes nothing.
    if getattr(loaded, "publisher_logger", True) is None:
        raise TieredError("its options are wrong", "Give max_bytes and backup_count as numbers")
    return url


def _require_writable(path: Path) -> None:
    existing = path if path.exists() else path.parent
    if path.is_dir() or not (path.parent.is_dir() and os.access(existing, os.W_OK)):
        raise TieredError(
            "this user cannot write its file", "Name a file in a folder that the agent may write to"
        )
