"""Every check of a node, in the order that samples travel."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from ceilometer_tiered.bus import Broker, batch_topic, stock_topics
from ceilometer_tiered.config.conf import DEFAULT_PIPELINE, read_text, sends_notifications
from ceilometer_tiered.config.pipeline import SinkPublisher, parse_pipeline, scheme_of
from ceilometer_tiered.config.polling import parse_polling, stock_pollsters
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.policy import matches_any
from ceilometer_tiered.diagnostics import Finding, Severity, describe, guarded
from ceilometer_tiered.node.checks import (
    check_plan,
    intervals_of,
    pipeline_findings,
    polling_findings,
)
from ceilometer_tiered.node.gnocchi import check_gnocchi
from ceilometer_tiered.node.ledger_queue import check_ledger
from ceilometer_tiered.node.ledger_sink import feeds_ledger
from ceilometer_tiered.node.pipeline_file import enable_pipeline
from ceilometer_tiered.node.polling_file import disable_polling, enable_polling, obstacles_in
from ceilometer_tiered.node.publishers import check_endpoint, check_publishers, within
from ceilometer_tiered.node.repairs import Repairs
from ceilometer_tiered.node.service import call_service
from ceilometer_tiered.node.site import Site
from ceilometer_tiered.node.skipping import Readers, check_sparse


@dataclass
class Doctor:
    site: Site
    timeout: float
    plan_file: Path | None
    readers: Readers

    def examine(self) -> list[Finding]:
        """The findings, worst first."""
        site, self._repairs = self.site, Repairs(self.site)
        # Each polled meter's default interval. Without polling.yaml, any pollster may be polled.
        self._intervals: Mapping[str, int | None] = {}
        self._charged: tuple[str, ...] = ()
        plan, findings = check_plan(site.conf, self.plan_file)
        if not (site.polling or self.plan_file):
            # Only polling agents have plans.
            findings = []
        findings += guarded(self._ask_service())
        if site.polling:
            findings += polling_findings(site.conf, site.polling, repairs=self._repairs)
            findings += guarded(self._polling(site.polling))
        if site.pipeline:
            findings += guarded(self._pipeline(site.pipeline, plan))
        return sorted(dict.fromkeys(findings), key=lambda f: list(Severity).index(f.severity))

    def _ask_service(self) -> Iterator[Finding]:
        """What 'tierctl status' says of this host."""
        conf = self.site.conf
        review = conf.tiered.service_keys and call_service(
            conf, self.timeout, "review", host=conf.host
        )
        if review:
            self._charged = tuple(review["charged"])
            for each in review["problems"]:
                yield Finding(Severity.WARNING, f"{each['link']}: {each['what']}", each["remedy"])

    def _polling(self, path: Path) -> Iterator[Finding]:
        text = read_text(path)
        polling = parse_polling(path, text)
        self._intervals = intervals_of(polling.entries(), stock_pollsters(self.site.conf))
        if polling.tiered:
            yield from _refusal("disable", lambda: disable_polling(path, text), Severity.WARNING)
            yield from self._bus()
        elif refusal := _refusal("enable", lambda: enable_polling(path, text), Severity.ERROR):
            yield from refusal
            return
        else:
            yield Finding(Severity.NOTE, f"{path} has no tiered source", "Run 'tierctl enable'")
        for source, obstacle in obstacles_in(polling).items():
            what = f"source {source.name!r} cannot be wrapped, since it {obstacle.cause}"
            yield Finding(Severity.NOTE, what, obstacle.remedy)

    def _bus(self) -> Iterator[Finding]:
        conf = self.site.conf

        def lacking() -> str | None:
            if (broker := Broker.of(conf)) is None:
                return "the bus is not RabbitMQ"
            if not all(broker.count(batch_topic(topic))[0] for topic in stock_topics(conf)):
                return "no notification agent that has the plugin is listening"
            return None

        try:
            why = within(self.timeout, lacking) if sends_notifications(conf) else None
        except Exception as error:
            why = f"the broker cannot be asked who takes batches: {describe(error)}"
        if why:
            remedy = "Install the plugin where the notification agents run, and restart them"
            yield Finding(Severity.WARNING, f"samples go as stock's do, since {why}", remedy)

    def _pipeline(self, path: Path, plan: Plan | None) -> Iterator[Finding]:
        conf, timeout = self.site.conf, self.timeout
        if not path.exists() and self.site.polling:
            what = (
                f"there is no {path}, so a notification agent here would use Ceilometer's default"
            )
            remedy = "Run 'tierctl enable --only pipeline', or give --only polling if there is none"
            yield Finding(Severity.NOTE, what, remedy)
            return
        source = path if path.exists() else DEFAULT_PIPELINE
        text = read_text(source)
        yield from pipeline_findings(conf, source, self._repairs)
        publishers = parse_pipeline(source, text)
        if not any(publisher.wrapped for publisher in publishers):
            yield from _refusal("enable", lambda: enable_pipeline(source, text), Severity.ERROR)
        yield from check_publishers(conf, publishers, timeout)
        publishers = list(filter(_is_well_formed, publishers))
        meters = self._intervals or dict.fromkeys(stock_pollsters(conf))
        charged = {name for name in meters if matches_any(name, self._charged)}
        charged |= {
            k.meter for k, a in (plan.series if plan else {}).items() if "charged" in a.flags
        }
        ledgers = [publisher for publisher in publishers if feeds_ledger(publisher.sink().inner)]
        yield from check_ledger(conf, ledgers, charged, self._repairs, timeout)
        for publisher in publishers:
            yield from check_endpoint(publisher, timeout)
            yield from guarded(check_sparse(publisher, meters, plan, self.readers))
        if gnocchis := [each for each in publishers if scheme_of(each.sink().inner) == "gnocchi"]:
            yield from check_gnocchi(conf, gnocchis, meters, timeout)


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
