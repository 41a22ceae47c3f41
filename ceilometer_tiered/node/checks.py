"""What a node's files alone show to be wrong.

The pre-start check and doctor run these, and agents send them to the service with each report.
"""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from oslo_config import cfg
from stevedore import driver

from ceilometer_tiered.config.conf import (
    DEFAULT_PIPELINE,
    find_file,
    read_text,
    require_options,
    suspension_file,
)
from ceilometer_tiered.config.pipeline import SinkPublisher, parse_pipeline, scheme_of
from ceilometer_tiered.config.polling import (
    NAMESPACES,
    SOURCE_KEY,
    WRAPPERS,
    PollingEntry,
    PollingFile,
    parse_polling,
    stock_pollsters,
)
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.times import format_time
from ceilometer_tiered.delivery.lease_store import LeaseStore
from ceilometer_tiered.diagnostics import (
    Finding,
    Severity,
    describe,
    finding_of,
    guarded,
    listing,
)
from ceilometer_tiered.files import load_plan
from ceilometer_tiered.node.change import backup_of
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


def check_coverage(polling: PollingFile, installed: Collection[str]) -> Iterator[Finding]:
    entries = polling.entries()
    yield from _twice(entries, installed)
    yield from _lost(polling, installed)
    for entry in entries:
        yield from _unmatched(entry, installed)
        if entry.tick and entry.source.interval % entry.tick:
            yield Finding(
                Severity.ERROR,
                f"the default interval of source {entry.name!r}, {entry.source.interval} s, is not "
                f"a multiple of the {entry.tick} s tick, so it is polled unevenly",
                "Run 'tierctl enable --tick SECONDS' with a tick that divides it",
            )


def _selected(entry: PollingEntry, installed: Collection[str]) -> set[str]:
    return set(filter(entry.source.selects, installed))


def _twice(entries: list[PollingEntry], installed: Collection[str]) -> Iterator[Finding]:
    for one, other in combinations(entries, 2):
        same_resources = len({(e.source.discovery, e.source.resources) for e in (one, other)}) == 1
        shared = _selected(one, installed) & _selected(other, installed)
        if not same_resources or not shared:
            continue
        both = f"{listing(shared)}, by sources {one.name!r} and {other.name!r}"
        if bool(one.tick) != bool(other.tick):
            remedy = f"Take it out of one of them, or move both under '{SOURCE_KEY}'"
            yield Finding(Severity.ERROR, f"polled twice: {both}", remedy)
        elif not one.tick and one.source.interval != other.source.interval:
            # Ceilometer folds sources with one interval.
            yield Finding(Severity.WARNING, f"polled twice: {both}", "Take it out of one of them")


def _unmatched(entry: PollingEntry, installed: Collection[str]) -> Iterator[Finding]:
    unmatched = [
        glob
        for glob in entry.source.meters
        if not glob.startswith("!")
        and not any(map(replace(entry.source, meters=(glob,)).selects, installed))
    ]
    if unmatched:
        yield Finding(
            Severity.WARNING,
            f"not polled at all: {listing(unmatched)} in source {entry.name!r} matches no "
            "pollster that is installed here",
            "Check the spelling, or remove it if no other node has that pollster",
        )


def _lost(polling: PollingFile, installed: Collection[str]) -> Iterator[Finding]:
    backup = backup_of(polling.path)
    if not polling.tiered or not backup.exists():
        return
    try:
        before = parse_polling(backup, read_text(backup)).entries()
    except TieredError as error:
        yield finding_of(error, Severity.WARNING)
        return
    now = intervals_of(polling.entries(), installed)
    if lost := intervals_of(before, installed).keys() - now.keys():
        yield Finding(
            Severity.ERROR,
            f"not polled at all, though polled before 'tierctl enable': {listing(lost)}",
            f"Put it back in {polling.path}, or delete {backup} if you meant to drop it",
        )


def intervals_of(entries: list[PollingEntry], installed: Collection[str]) -> dict[str, int]:
    """Each polled meter's interval. Of two sources with one meter, the faster counts."""
    intervals = defaultdict(list)
    for entry in entries:
        for meter in _selected(entry, installed):
            intervals[meter].append(entry.source.interval)
    return {meter: min(found) for meter, found in intervals.items()}
