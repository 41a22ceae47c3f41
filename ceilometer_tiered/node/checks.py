"""What a node's files alone show to be wrong.

The pre-start check and doctor run these, and agents send them to the service with each report.
"""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from oslo_config import cfg
from stevedore import driver

from ceilometer_tiered.config import (
    DEFAULT_PIPELINE,
    NAMESPACES,
    WRAPPERS,
    PollingFile,
    SinkPublisher,
    find_file,
    parse_pipeline,
    parse_polling,
    read_text,
    require_options,
    scheme_of,
    stock_pollsters,
    suspension_file,
)
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.times import format_time
from ceilometer_tiered.delivery import LeaseStore
from ceilometer_tiered.diagnostics import (
    Finding,
    Severity,
    describe,
    finding_of,
    guarded,
    listing,
)
from ceilometer_tiered.files import load_plan
from ceilometer_tiered.node.coverage import check_coverage
from ceilometer_tiered.node.ledger_sink import feeds_ledger, url_option
from ceilometer_tiered.node.repairs import Repairs

REINSTALL = "Install ceilometer-tiered again, with the Python that runs Ceilometer"
_SO = "so nothing is polled between default intervals"


def agents_file(conf: cfg.ConfigOpts, name: str) -> Path:
    """An agent looks in its working directory first."""
    found = Path(name) if Path(name).exists() else find_file(conf, name)
    return found or (DEFAULT_PIPELINE if name == DEFAULT_PIPELINE.name else Path(name))


def polling_findings(
    conf: cfg.ConfigOpts,
    path: Path | None = None,
    namespaces: Sequence[str] = (),
    repairs: Repairs | None = None,
) -> list[Finding]:
    """Of the agent that has these namespaces, or else of an agent for each."""

    def check() -> Iterator[Finding]:
        found = path or agents_file(conf, conf.polling.cfg_file)
        polling = parse_polling(found, read_text(found))
        for agent in [namespaces] if namespaces else [[each] for each in NAMESPACES]:
            yield from check_wrappers(conf, polling, agent)
        yield from check_coverage(polling, stock_pollsters(conf))

    return list(dict.fromkeys([*guarded(check()), *guarded(_check_options(conf, repairs))]))


def pipeline_findings(
    conf: cfg.ConfigOpts, path: Path | None = None, repairs: Repairs | None = None
) -> list[Finding]:
    def check() -> Iterator[Finding]:
        found = path or agents_file(conf, conf.pipeline_cfg_file)
        for publisher in parse_pipeline(found, read_text(found)):
            yield from guarded(_check_publisher(publisher, repairs.wrapping() if repairs else None))

    return list(dict.fromkeys(guarded(check())))


def require_pollster(conf: cfg.ConfigOpts, namespace: str) -> None:
    require_options(conf)
    for group, name in (("poll", f"tiered.{namespace}"), ("discover", "tiered_tick")):
        try:
            driver.DriverManager(f"ceilometer.{group}.{namespace}", name).driver(conf)
        except Exception as error:
            raise TieredError(
                f"{name} does not load, so the {namespace} agent would poll no wrapped meter: "
                f"{describe(error)}",
                f"{REINSTALL}, or run 'tierctl disable'",
            ) from None


def check_wrappers(
    conf: cfg.ConfigOpts, polling: PollingFile, namespaces: Sequence[str]
) -> Iterator[Finding]:
    """What would keep one agent, with these namespaces, from polling the wrapped meters."""
    for source in polling.tiered:
        try:
            entries = polling.entries_of(source)
            named = [each for each in namespaces if source.support_meter(f"tiered.{each}")]
            for namespace in named:
                require_pollster(conf, namespace)
            unwrapped = set() if named else stock_pollsters(conf, namespaces)
        except TieredError as error:
            yield finding_of(error)
            continue
        if lost := [name for name in unwrapped if any(e.source.selects(name) for e in entries)]:
            yield Finding(
                Severity.ERROR,
                f"{polling.path}: source {source.name!r} names no tiered pollster of the "
                f"{' and '.join(namespaces)} agent, so nothing polls {listing(lost)}",
                'Set its meters to ["tiered.*"]',
            )


def _check_options(conf: cfg.ConfigOpts, repairs: Repairs | None) -> Iterator[Finding]:
    require_options(conf)
    for name in ("report_folder", *["state_folder"] * bool(conf.tiered.service_keys)):
        folder = conf.tiered[name]
        if folder and not (os.access(folder, os.W_OK | os.X_OK) and Path(folder).is_dir()):
            yield Finding(
                Severity.WARNING,
                f"[tiered] {name}, {folder}, is not a folder that this user can write to",
                "Make it, with the agents' user as its owner",
                repair=repairs.folder(Path(folder)) if repairs else None,
            )
    if os.access(suspension_file(conf), os.F_OK):
        what = "this node is suspended, so its agents obey no plan"
        yield Finding(Severity.WARNING, what, "Run 'tierctl agent resume' to end that")
    if conf.tiered.shadow:
        what = "shadow mode is on, so no poll is skipped and no storage is aggregated"
        remedy = "To end it, set [tiered] shadow = false and restart the polling agents"
        yield Finding(Severity.NOTE, what, remedy)


def _check_publisher(publisher: SinkPublisher, wrap: Callable[[], str] | None) -> Iterator[Finding]:
    sink = publisher.sink()
    if scheme_of(publisher.url) == "gnocchi":
        what = f"{publisher} is not wrapped, so Gnocchi does stock's work, even with the add-on"
        yield Finding(Severity.WARNING, what, "Run 'tierctl enable' here", repair=wrap)
    if not feeds_ledger(sink.inner):
        return
    if sink.fast or sink.sparse:
        what = f"{publisher} has fast= or sparse=, but the usage ledger needs stock's samples"
        yield Finding(Severity.ERROR, what, "Leave only what follows to=")
    if url_option(sink.inner, "policy") in ("drop", "queue"):
        what = f"{publisher} can lose charged samples while the broker is down"
        yield Finding(Severity.ERROR, what, "Take policy= out, so that it waits")


def check_plan(conf: cfg.ConfigOpts, path: Path | None = None) -> tuple[Plan | None, list[Finding]]:
    """The plan at this path, or else this node's, even if it has expired, and what is wrong."""
    if path is None and conf.tiered.service_keys:
        grants = [grant for name in WRAPPERS if (grant := LeaseStore(conf, name).grant)]
        grant = next((each for each in grants if each.effective_plan.plan), None)
        plan, expires = (grant.effective_plan.plan, grant.lease.expires) if grant else (None, None)
        name, remedy = "from the service", "Look at 'tierctl status', and at this agent's log"
    else:
        name = str(path or conf.tiered.plan_file)
        remedy = f"Write one with 'tierctl learn HISTORY -o {name}'"
        try:
            plan = load_plan(Path(name)) if path or not _is_absent(Path(name)) else None
        except TieredError as error:
            what = f"the plan is broken, {_SO}: {error.cause}"
            return None, [Finding(Severity.ERROR, what, error.remedy)]
        expires = plan.expires if plan else None
    if plan is None:
        return None, [Finding(Severity.NOTE, f"there is no plan {name}, {_SO}", remedy)]
    if expires is not None and time.time() >= expires:
        what = f"the plan {name} expired at {format_time(expires)}, {_SO}"
        return plan, [Finding(Severity.ERROR, what, remedy)]
    return plan, []


def _is_absent(path: Path) -> bool:
    try:
        path.stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False
