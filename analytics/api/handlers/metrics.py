"""Metrics for Prometheus. All come from the database, so every API process gives the same."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from flask import Response
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from analytics.api.permissions import Permission
from analytics.api.routes import ApiRequest, endpoint
from analytics.service.health.problems import Link
from analytics.service.overview import status_and_fleet
from analytics.service.results import Json
from analytics.service.savings import SAVED
from analytics.service.service import Service
from ceilometer_tiered.core.times import parse_time


@endpoint(
    "GET",
    "/metrics",
    Permission.READ_METRICS,
    secret="metrics_secret",
    media_type="text/plain",
    reply=str,
)
def show_metrics(call: ApiRequest) -> Response:
    """Give metrics, in Prometheus' text format."""
    text = generate_latest(_Snapshot(call.service))
    return Response(text, content_type="text/plain; version=0.0.4; charset=utf-8")


class _Snapshot(Collector):
    def __init__(self, service: Service) -> None:
        self._now = service.context.now()
        self._learning_interval = service.context.conf.learning.interval
        status, fleet = status_and_fleet(service)
        self._status: Json = dict(status)
        self._usage = service.usage.status()
        self._agents = [dict(each.describe()) for each in fleet.pollers]

    def collect(self) -> Iterator[Metric]:
        state = self._status
        for name, meaning, value in (
            ("active_plan", "The active plan's id, or 0.", state["plan"] or 0),
            ("plan_series", "The series in that plan.", state["plan_series"]),
            ("suspended", "Whether plans are suspended.", state["suspended"]),
            ("fast_agents", "Agents that take faster readings.", state["fast"]["agents"]),
            ("warnings", "How many warnings 'tierctl status' shows.", len(state["warnings"])),
        ):
            yield GaugeMetricFamily(f"tiered_{name}", meaning, value)
        yield _gauge("overrides", "Overrides in force.", "ground", state["overrides"])
        for name, meaning, saved in (
            ("share_of_stock", "Work as a share of stock's, in the last week.", state["saved"]),
            ("recent_share_of_stock", "The same, since yesterday.", state["recently_saved"]),
        ):
            shares = {work: 1 - saved[work] for work in SAVED if saved[work] is not None}
            yield _gauge(name, meaning, "work", shares)
        wrong = {"fleet": state["verdict"] and state["verdict"]["wrong"]}
        yield _gauge("wrong_share", "Samples that a reader would get wrong.", "yardstick", wrong)
        yield from _problem_gauges(state["problems"])
        yield from self._upkeep_gauges()
        yield from _watch_gauges(state["watch"])
        yield from _agent_gauges(self._agents)
        yield from _source_gauges(state["sources"])
        yield from _usage_gauges(self._usage)

    def _upkeep_gauges(self) -> Iterator[Metric]:
        state, learning, backlog = self._status, self._status["learning"], self._status["backlog"]
        for name, meaning, value in (
            ("worker_up", "Whether a worker is running.", state["has_worker"]),
            (
                "plan_age_seconds",
                "Since the active plan was made.",
                self._age(state["plan_created"]),
            ),
            (
                "suspended_seconds",
                "Since plans were suspended.",
                self._age(state["suspended_since"]),
            ),
            ("untiered_share", "The active plan's series with no tier.", state["untiered_share"]),
            ("learning_interval_seconds", "[learning] interval.", self._learning_interval),
            (
                "learning_age_seconds",
                "Since learning last succeeded.",
                self._age(learning["succeeded"]),
            ),
            ("learning_failed", "Whether learning failed when last run.", bool(learning["error"])),
            ("unread_series", "Series that learning could not read.", learning["unread_series"]),
            ("refused_candidates", "In a row, by auto_apply.", learning["refused_candidates"]),
            ("unfinished_jobs", "Jobs that are queued or running.", backlog["jobs"]),
            ("oldest_job_age_seconds", "Of those jobs, or 0.", self._age(backlog["since"]) or 0),
            (
                "usage_lag_seconds",
                "How far the ledger is behind its queue.",
                self._age(self._usage["queue_read_until"]),
            ),
        ):
            if value is not None:
                yield GaugeMetricFamily(f"tiered_{name}", meaning, value)

    def _age(self, time: str | None) -> int | None:
        return None if time is None else self._now - parse_time(time)


def _problem_gauges(problems: list[Json]) -> Iterable[Metric]:
    links = Counter(each["link"] for each in problems)
    by_link = {str(link): links[link] for link in Link}
    yield _gauge("link_problems", "The problems that 'tierctl status' shows.", "link", by_link)
    labels = ("link", "check", "severity")
    gauge = GaugeMetricFamily("tiered_problem", "The same, by their checks.", labels=labels)
    found = ((p["link"], p["check"], "critical" if p["critical"] else "warning") for p in problems)
    for values, count in Counter(found).items():
        gauge.add_metric(values, count)
    yield gauge


def _watch_gauges(watch: Json) -> Iterable[Metric]:
    yield _gauge("watch_agents", "Agents, by the state of their watch.", "state", watch["agents"])
    yield GaugeMetricFamily("tiered_watched_series", "Series that are watched.", watch["series"])
    meters = dict.fromkeys(watch["unwatched_meters"], 1)
    yield _gauge("unwatched_meter", "Meters that the watch does not cover.", "meter", meters)


def _usage_gauges(usage: Json) -> Iterable[Metric]:
    for name, meaning in (
        ("samples_to_fold", "Samples that are committed, but in no total yet."),
        ("series_to_settle", "Series that wait for a p95, a class at a URL or an adjustment."),
        ("set_aside", "Messages and samples that the ledger could not take."),
    ):
        yield GaugeMetricFamily(f"tiered_usage_{name}", meaning, usage[name])
    if usage["has_queue"]:
        yield GaugeMetricFamily(
            "tiered_usage_queue_read_timestamp_seconds",
            "The time up to which the ledger's queue has been read, or 0.",
            parse_time(usage["queue_read_until"]) if usage["queue_read_until"] else 0,
        )


def _agent_gauges(agents: list[Json]) -> Iterable[Metric]:
    for name, meaning, values in (
        ("last_contact_timestamp_seconds", "Its last sync.", _times(agents, "last_contact")),
        ("silent", "Whether it has stopped syncing.", {a["name"]: a["silent"] for a in agents}),
        ("stuck", "Whether it syncs but stays behind.", {a["name"]: a["stuck"] for a in agents}),
        (
            "report_refused",
            "Whether its last was.",
            {a["name"]: bool(a["problem"]) for a in agents},
        ),
        ("plan", "The plan that it obeys, or 0.", {a["name"]: a["plan"] or 0 for a in agents}),
    ):
        yield _gauge(f"agent_{name}", meaning, "agent", values)
    accounts = [each["readings"] | {"name": each["name"]} for each in agents if each["readings"]]
    for name, key, meaning in (
        ("readings", "taken", "The readings that it has taken since it started."),
        ("readings_received", "received", "Those that notification agents have had."),
        ("lost_batches", "lost_batches", "Its batches that none has had."),
    ):
        yield _gauge(f"agent_{name}", meaning, "agent", {a["name"]: a[key] for a in accounts})
    meaning = "When its newest reading was published, or 0."
    yield _gauge("agent_newest_timestamp_seconds", meaning, "agent", _times(accounts, "newest"))


def _source_gauges(sources: list[Json]) -> Iterable[Metric]:
    is_up = {each["name"]: bool(each["synced"] and not each["error"]) for each in sources}
    yield _gauge("source_up", "Whether it answered when last asked.", "source", is_up)
    synced = _times(sources, "synced")
    yield _gauge("source_synced_timestamp_seconds", "Its last answer, or 0.", "source", synced)


def _times(items: list[Json], key: str) -> dict[str, int]:
    return {each["name"]: parse_time(each[key]) if each[key] else 0 for each in items}


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float | None]) -> Metric:
    gauge = GaugeMetricFamily(f"tiered_{name}", meaning, labels=[label])
    for key, value in values.items():
        if value is not None:
            gauge.add_metric([key], value)
    return gauge
