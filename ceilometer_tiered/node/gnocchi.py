"""Whether Gnocchi would keep what a publisher sends it, and whether its add-on works."""

import json
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import parse_qs, quote, urlsplit

from oslo_config import cfg

from ceilometer_tiered.config.pipeline import SinkPublisher
from ceilometer_tiered.core import STOCK_KINDS, Kind, TieredError
from ceilometer_tiered.core.times import DAY, HOUR, MINUTE, format_duration
from ceilometer_tiered.diagnostics import Finding, Severity, describe, listing
from ceilometer_tiered.node.publishers import connect_to_gnocchi, within

# Workers cannot be listed. One in four without the add-on escapes this many once in 10,000 times.
_PROBES = 32
_INSTALL = "Run 'gnocchi-tiered install' on each of Gnocchi's hosts, and restart Gnocchi"


def add_on_findings(gnocchi: Any) -> list[Finding]:
    """A note if Gnocchi does without the add-on, and an error if only some of its workers do."""
    from gnocchiclient.exceptions import NotFound

    answers = []
    for _ in range(_PROBES):
        try:
            # A connection that stayed open would lead to the same worker every time.
            answers.append(gnocchi.api.get("v1/tiered", headers={"Connection": "close"}).json())
        except NotFound:
            continue
    if not answers:
        what = "Gnocchi lacks the add-on, so it does stock's work, and holds no faster readings"
        return [Finding(Severity.NOTE, what, _INSTALL)]
    findings, last = [], answers[-1]
    if stock := _PROBES - len(answers):
        what = f"{stock} of {_PROBES} answers came from a Gnocchi API worker without the add-on"
        findings.append(Finding(Severity.ERROR, what, _INSTALL))
    if not last["metricd"]:
        what = "no gnocchi-metricd with the add-on has run lately, so no log is compacted"
        findings.append(Finding(Severity.ERROR, what, _INSTALL))
    if damaged := listing(each["name"] for each in last["damaged"]):
        what = f"Gnocchi's add-on has set aside damaged objects: {damaged}"
        findings.append(Finding(Severity.WARNING, what, "Check Gnocchi's storage, and its log"))
    return findings


def require_add_on(conf: cfg.ConfigOpts, timeout: float) -> None:
    try:
        findings = within(timeout, lambda: add_on_findings(connect_to_gnocchi(conf, timeout)))
    except Exception as error:
        raise TieredError(
            f"Gnocchi cannot be asked whether it has the add-on: {describe(error)}",
            "Run this where [service_credentials] can reach Gnocchi",
        ) from None
    if fault := next((each for each in findings if each.remedy == _INSTALL), None):
        raise TieredError(fault.what, fault.remedy)


def check_gnocchi(
    conf: cfg.ConfigOpts,
    publishers: Sequence[SinkPublisher],
    intervals: Mapping[str, int | None],
    timeout: float,
) -> Iterator[Finding]:
    def ask() -> tuple[str, list[Any], list[Finding]]:
        gnocchi = connect_to_gnocchi(conf, timeout)
        return gnocchi.api.get_endpoint(), gnocchi.archive_policy.list(), add_on_findings(gnocchi)

    try:
        address, listed, findings = within(timeout, ask)
    except Exception as error:
        what = f"Gnocchi's archive policies and add-on were not checked: {describe(error)}"
        yield Finding(Severity.WARNING, what, "Run this where [service_credentials] can reach it")
        return
    yield from findings
    policies = {each["name"]: each for each in listed}
    for publisher in publishers:
        try:
            policy_of, defined = _definitions(conf, publisher.sink().inner)
        except Exception as error:
            what = f"the gnocchi_resources.yaml of {publisher} cannot be read: {describe(error)}"
            yield Finding(Severity.ERROR, what, "Mend that file")
            continue
        stored: dict[str, dict[str, int | None]] = defaultdict(dict)
        for meter in filter(publisher.takes, intervals.keys() & policy_of.keys()):
            stored[policy_of[meter]][meter] = intervals[meter]
        for name, meters in sorted(stored.items()):
            if name in policies:
                yield from _check_spacing(policies[name], publisher, meters, bool(findings))
                yield from _check_back_window(policies[name], defined.get(name, {}), address)
            elif name not in defined:
                what = f"Gnocchi has no archive policy {name!r}, so it refuses {listing(meters)}"
                yield Finding(Severity.ERROR, what, "Create it, or name another")


def _definitions(conf: cfg.ConfigOpts, url: str) -> tuple[dict[str, str], dict[str, Any]]:
    """From a publisher's gnocchi_resources.yaml: each meter's policy, and the policies."""
    # A site without Gnocchi need not have its client.
    from ceilometer.publisher.gnocchi import GnocchiPublisher

    options = {name: values[-1] for name, values in parse_qs(urlsplit(url).query).items()}
    resources, policies = GnocchiPublisher._load_definitions(
        conf,
        options.get("archive_policy"),
        options.get("resources_definition_file", "gnocchi_resources.yaml"),
    )
    policy_of = {
        meter: settings["archive_policy_name"]
        for resource in resources
        for meter, settings in resource.metrics.items()
    }
    return policy_of, {each["name"]: each for each in policies}


def _check_spacing(
    policy: Any, publisher: SinkPublisher, meters: Mapping[str, int | None], lacks_add_on: bool
) -> Iterator[Finding]:
    name, sink = f"archive policy {policy['name']!r}", publisher.sink()
    sizes = sorted(seconds_in(item["granularity"]) for item in policy["definition"])
    for interval in sorted(filter(None, set(meters.values()))):
        if all(size % interval for size in sizes):
            yield Finding(
                Severity.WARNING,
                f"a default interval of {interval} s does not fit {name} "
                f"({', '.join(map(format_duration, sizes))}), so its buckets get no points or "
                f"uneven numbers of them: {listing(m for m in meters if meters[m] == interval)}",
                "Use an interval that divides a granularity, or another policy",
            )
    has_rate = any(each.startswith("rate:") for each in policy["aggregation_methods"])
    counters = [each for each in meters if has_rate and STOCK_KINDS.get(each) is Kind.CUMULATIVE]
    if counters and sink.fast and lacks_add_on:
        yield Finding(
            Severity.ERROR,
            f"fast=true shrinks rate:mean in {name} during every burst, because it is not "
            f"divided by time: {listing(counters)}",
            "Take fast=true out. With the add-on, faster readings change no other answer",
        )
    if sparse := list(filter(sink.can_skip, counters)):
        yield Finding(
            Severity.ERROR,
            f"with --skip-polls, rate:mean in {name} has gaps and inflated points, since these "
            f"counters are sparse: {listing(sparse)}",
            "Take them out of sparse=",
        )


def _check_back_window(policy: Any, defined: Mapping[str, Any], address: str) -> Iterator[Finding]:
    wanted = int(defined.get("back_window", 0))
    if policy["back_window"] <= wanted:
        return
    # The API wants the definition too, and Gnocchi's own client cannot set the window.
    kept = [
        {k: item[k] for k in ("granularity", "points") if item[k]} for item in policy["definition"]
    ]
    body = json.dumps({"back_window": wanted, "definition": kept})
    url = f"{address.rstrip('/')}/v1/archive_policy/{quote(policy['name'], safe='')}"
    yield Finding(
        Severity.NOTE,
        f"the back window of archive policy {policy['name']!r} is {policy['back_window']}, and the "
        "plugin needs none: it sends nothing late",
        f"If you raised it for the plugin, you may lower it to {wanted}",
        'curl -fsS -X PATCH -H "X-Auth-Token: $(openstack token issue -f value -c id)" '
        f"-H 'Content-Type: application/json' -d {shlex.quote(body)} {shlex.quote(url)}",
    )


def seconds_in(span: str) -> float:
    """Of a time span as Gnocchi's API writes it, such as '1 day, 0:05:00'."""
    days, _, clock = span.rpartition(", ")
    hours, minutes, seconds = map(float, clock.split(":"))
    return int(days.partition(" ")[0] or 0) * DAY + hours * HOUR + minutes * MINUTE + seconds
