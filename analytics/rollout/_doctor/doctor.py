"""Every check of a node, in the order that samples travel."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from oslo_config import cfg

from analytics.rollout._doctor.add_on import check_add_on
from analytics.rollout._doctor.consumers import (
    check_billing,
    check_exporter,
    check_inactivity,
    check_sink,
)
from analytics.rollout._doctor.coverage import check_coverage, intervals_of
from analytics.rollout._doctor.gnocchi import check_gnocchi
from analytics.rollout._doctor.ledger import check_ledger
from analytics.rollout._doctor.meters import Meter, as_filled, describe_meters
from analytics.rollout._doctor.neighbours import RatingPeriod, read_inactive_after
from analytics.rollout._doctor.repairs import Repairs
from analytics.rollout._doctor.service import ServiceView, ask_service
from analytics.rollout._doctor.sg_core import check_endpoint, check_sg_core, may_be_sg_core
from analytics.rollout._editing.ledger import feeds_ledger
from analytics.rollout._editing.pipeline import enable_pipeline
from analytics.rollout._editing.polling import disable_polling, enable_polling, obstacles_in
from analytics.rollout._site import Site
from ceilometer_tiered.checks import check_plan, check_polling, check_publishers
from ceilometer_tiered.config import (
    DEFAULT_PIPELINE,
    NAMESPACES,
    SinkPublisher,
    exports_to_prometheus,
    parse_pipeline,
    parse_polling,
    read_text,
    require_options,
    scheme_of,
    stock_pollsters,
    suspension_file,
)
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.diagnostics import Finding, Severity, finding_of


class Doctor:
    """Checks one node. Before the plugin is enabled, it is judged as it would be after."""

    def __init__(
        self,
        site: Site,
        plan_file: Path | None,
        period: RatingPeriod,
        timeout: float,
        gnocchi_config: Path | None = None,
        sg_core: bool = True,
    ) -> None:
        self._gnocchi_config = gnocchi_config
        self._sg_core = sg_core
        self._site = site
        self._conf = site.conf
        self._plan_file = plan_file
        self._period = period
        self._timeout = timeout
        self._enabled = False
        self._fills = False
        self._repairs = Repairs(site)
        self._service = ServiceView()
        self._intervals: Mapping[str, int | None] | None = None
        self._tick: int | None = None

    def examine(self, now: float) -> list[Finding]:
        """The findings, worst first."""
        plan, findings = check_plan(self._conf, now, self._plan_file)
        is_served = self._conf.tiered.service_keys and not self._plan_file
        if is_served and not self._site.polling:
            # Only polling agents are given plans.
            findings = []
        findings += self._ask_service()
        if self._site.polling:
            findings += _guarded(self._polling(self._site.polling))
        elif is_served and self._service.meters:
            self._intervals = {each.name: each.interval for each in self._service.meters}
        elif plan is None:
            findings += _guarded(self._assume_everything_is_polled())
        meters = describe_meters(self._intervals, self._tick, plan, self._watches())
        meters = self._service.onto(meters, with_plans=is_served)
        if self._site.pipeline:
            findings += _guarded(self._pipeline(self._site.pipeline, meters, now))
        findings += check_billing(as_filled(meters) if self._fills else meters, self._period)
        findings += _guarded(self._inactivity(meters))
        findings += _guarded(self._options(meters))
        return sorted(dict.fromkeys(findings), key=lambda f: list(Severity).index(f.severity))

    def _watches(self) -> bool:
        # A bad value is reported with the other options.
        with suppress(cfg.Error):
            return bool(self._conf.tiered.watch)
        return True

    def _ask_service(self) -> list[Finding]:
        try:
            if self._conf.tiered.service_keys:
                self._service = ask_service(self._conf, self._timeout)
        except TieredError as error:
            return [finding_of(error)]
        return []

    def _assume_everything_is_polled(self) -> Iterator[Finding]:
        self._intervals = dict.fromkeys(stock_pollsters(self._conf))
        yield Finding(
            Severity.NOTE,
            "with neither polling.yaml nor a plan, every installed pollster is taken as wrapped",
            "Give --polling or --plan for a more exact check",
        )

    def _inactivity(self, meters: list[Meter]) -> Iterator[Finding]:
        try:
            yield from check_inactivity(meters, read_inactive_after(self._gnocchi_config))
        except TieredError as error:
            # The agents' user seldom may read the gnocchi.conf that happens to be on their host.
            yield finding_of(error, Severity.ERROR if self._gnocchi_config else Severity.WARNING)

    def _options(self, meters: list[Meter]) -> Iterator[Finding]:
        require_options(self._conf)
        if not self._site.polling:
            return
        if exports_to_prometheus(self._conf):
            yield from check_exporter(meters, self._conf.tiered.watch)
        for name in ("report_folder", *["state_folder"] * bool(self._conf.tiered.service_keys)):
            folder = self._conf.tiered[name]
            if folder and not (os.access(folder, os.W_OK | os.X_OK) and Path(folder).is_dir()):
                what = f"[tiered] {name}, {folder}, is not a folder that this user can write to"
                remedy = "Make it, with the agents' user as its owner"
                yield Finding(
                    Severity.WARNING, what, remedy, "", self._repairs.folder(Path(folder))
                )
        if os.access(suspension_file(self._conf), os.F_OK):
            what = "this node is suspended, so its agents poll as stock does"
            yield Finding(Severity.WARNING, what, "Run 'tierctl agent resume' to end that")
        if self._fills and not self._conf.tiered.heartbeat:
            what = "this node's agent sends no heartbeat, so Gnocchi gets its series restored"
            remedy = "Set [tiered] heartbeat = true and restart it"
            repair = self._repairs.option("tiered", "heartbeat", "true")
            yield Finding(Severity.WARNING, what, remedy, repair=repair)
        if self._conf.tiered.shadow:
            what = "shadow mode is on, so the plan is only reported on, and nothing is saved"
            remedy = "To apply it, set [tiered] shadow = false and restart the polling agents"
            yield Finding(Severity.NOTE, what, remedy)

    def _polling(self, path: Path) -> Iterator[Finding]:
        text = read_text(path)
        polling = parse_polling(path, text)
        self._enabled = bool(polling.tiered)
        for namespace in NAMESPACES:
            yield from check_polling(self._conf, polling, [namespace])
        installed = stock_pollsters(self._conf)
        entries = [entry for entry in polling.entries() if entry.tick or not self._enabled]
        self._intervals = intervals_of(entries, installed)
        self._tick = min((entry.tick for entry in entries if entry.tick), default=None)
        yield from check_coverage(polling, installed)
        if self._enabled:
            yield from _refusal("disable", lambda: disable_polling(path, text), Severity.WARNING)
        elif refusal := _refusal("enable", lambda: enable_polling(path, text), Severity.ERROR):
            yield from refusal
            return
        else:
            yield Finding(Severity.NOTE, f"{path} has no tiered source", "Run 'tierctl enable'")
        for source, obstacle in obstacles_in(polling).items():
            what = f"source {source.name!r} cannot be wrapped, since it {obstacle.cause}"
            yield Finding(Severity.NOTE, what, obstacle.remedy)

    def _pipeline(self, path: Path, meters: list[Meter], now: float) -> Iterator[Finding]:
        if not path.exists() and self._enabled:
            yield Finding(
                Severity.WARNING,
                f"there is no {path}, so a notification agent on this node would use Ceilometer's "
                "default, which is not wrapped",
                "Run 'tierctl enable --only pipeline', or give --only polling if there is none",
            )
            return
        source = path if path.exists() else DEFAULT_PIPELINE
        text = read_text(source)
        publishers = parse_pipeline(source, text)
        if not any(publisher.wrapped for publisher in publishers):
            yield from _refusal("enable", lambda: enable_pipeline(source, text), Severity.ERROR)
        yield from check_publishers(self._conf, publishers, self._timeout)
        publishers = list(filter(_is_well_formed, publishers))
        ledgers = [publisher for publisher in publishers if feeds_ledger(publisher.sink().inner)]
        yield from check_ledger(self._conf, ledgers, meters, self._repairs, self._timeout)
        for publisher in (each for each in publishers if each not in ledgers):
            yield from check_endpoint(publisher, self._timeout)
            if self._sg_core and may_be_sg_core(publisher):
                yield from check_sg_core(publisher, meters)
            if publisher.wrapped:
                for each in check_sink(publisher, meters):
                    is_error = each.severity is Severity.ERROR
                    yield replace(each, repair=self._repairs.wrapping() if is_error else None)
            elif any(publisher.takes(meter.name) for meter in meters):
                yield Finding(
                    Severity.ERROR if self._enabled else Severity.WARNING,
                    f"{publisher} is not wrapped, so it takes sparse and fast samples as they come",
                    "Run 'tierctl enable' here before a tiered polling agent starts",
                    repair=self._repairs.wrapping() if self._enabled else None,
                )
        gnocchis = [
            publisher for publisher in publishers if scheme_of(publisher.sink().inner) == "gnocchi"
        ]
        if gnocchis and meters:
            yield from check_gnocchi(self._conf, gnocchis, meters, self._timeout)
        if filling := [publisher for publisher in gnocchis if publisher.sink().fill]:
            self._fills = filling == gnocchis
            yield from check_add_on(self._conf, filling, meters, now, self._timeout)


def _guarded(findings: Iterator[Finding]) -> Iterator[Finding]:
    """A check's findings, with an error as one more, so that the other checks go on."""
    try:
        yield from findings
    except TieredError as error:
        yield finding_of(error)


def _refusal(command: str, edit: Callable[[], str], severity: Severity) -> list[Finding]:
    try:
        edit()
    except TieredError as error:
        return [Finding(severity, f"'tierctl {command}' would refuse: {error.cause}", error.remedy)]
    return []


def _is_well_formed(publisher: SinkPublisher) -> bool:
    try:
        publisher.sink()
    except TieredError:
        return False
    return True
