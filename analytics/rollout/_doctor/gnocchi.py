"""Whether Gnocchi would keep what a publisher sends it, and with the same meaning."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from oslo_config import cfg

from analytics.rollout._doctor.archives import ArchivePolicy, ask_gnocchi, read_definitions
from analytics.rollout._doctor.meters import Meter, as_filled, names_of
from ceilometer_tiered.config import SinkPublisher
from ceilometer_tiered.core.restore import Sink
from ceilometer_tiered.core.times import format_duration
from ceilometer_tiered.diagnostics import Finding, Severity, describe


def check_gnocchi(
    conf: cfg.ConfigOpts,
    publishers: Sequence[SinkPublisher],
    meters: Sequence[Meter],
    timeout: float,
) -> Iterator[Finding]:
    live = None
    try:
        live = ask_gnocchi(conf, timeout)
    except Exception as error:
        yield Finding(
            Severity.WARNING,
            "Gnocchi could not be asked, so archive policies were read from "
            f"gnocchi_resources.yaml and may differ from the real ones: {describe(error)}",
            "Run this where [service_credentials] can reach Gnocchi",
        )
    for publisher in publishers:
        # An unwrapped publisher is judged as 'tierctl enable' would leave it.
        sink = publisher.sink() if publisher.wrapped else Sink(publisher.url)
        try:
            names, defined = read_definitions(conf, sink.inner)
        except Exception as error:
            what = f"the gnocchi_resources.yaml of {publisher} cannot be read: {describe(error)}"
            yield Finding(Severity.ERROR, what, "Mend that file")
            continue
        taken = [meter for meter in meters if publisher.takes(meter.name)]
        yield from check_policies(sink, taken, names, defined | (live or {}), live is not None)


def check_policies(
    sink: Sink,
    taken: Sequence[Meter],
    policy_of: Mapping[str, str],
    archives: Mapping[str, ArchivePolicy],
    asked: bool,
) -> Iterator[Finding]:
    stored = defaultdict(list)
    for meter in as_filled(taken) if sink.fill else taken:
        if meter.name in policy_of:
            stored[policy_of[meter.name]].append(meter)
    for name, meters in sorted(stored.items()):
        if name in archives:
            yield from check_archive(archives[name], sink, meters)
        elif asked:
            what = f"Gnocchi has no archive policy {name!r}, so it would refuse {names_of(meters)}"
            yield Finding(Severity.ERROR, what, "Create it, or name another")
        else:
            what = f"archive policy {name!r} was not checked, as gnocchi_resources.yaml lacks it"
            yield Finding(Severity.WARNING, what, "Run this where Gnocchi can be asked")


def check_archive(archive: ArchivePolicy, sink: Sink, meters: Sequence[Meter]) -> Iterator[Finding]:
    yield from _back_window(archive, [m for m in meters if m.max_gap and sink.restores(m.name)])
    policy = f"archive policy {archive.name!r}"
    sizes = ", ".join(map(format_duration, archive.granularities))
    for interval in sorted({meter.interval for meter in meters if meter.interval}):
        if all(size % interval for size in archive.granularities):
            yield Finding(
                Severity.WARNING,
                f"a default interval of {interval} s does not fit {policy} ({sizes}), so its "
                "buckets get no points or uneven numbers of them: "
                f"{names_of([meter for meter in meters if meter.interval == interval])}",
                "Use an interval that divides a granularity, or another policy",
            )
    fast = [m for m in meters if sink.fast and m.tick and m.interval and m.tick < m.interval]
    if averaged := [m for m in fast if m.interval and archive.granularities[0] >= m.interval]:
        yield Finding(
            Severity.WARNING,
            f"a tick of {averaged[0].tick} s does not fit {policy} ({sizes}), which averages its "
            f"faster points away: {names_of(averaged)}",
            "Remove fast=true, or use a policy with the tick as a granularity",
        )
    rated = [meter for meter in meters if archive.has_rate and meter.is_counter]
    if fast_counters := [meter for meter in rated if meter in fast]:
        yield Finding(
            Severity.ERROR,
            f"fast=true shrinks rate:mean in {policy} during every burst, because it is not "
            f"divided by time: {names_of(fast_counters)}",
            "Send these counters through a sink without fast=true",
        )
    if sparse_counters := [
        meter for meter in rated if meter.max_gap and not sink.restores(meter.name)
    ]:
        yield Finding(
            Severity.ERROR,
            f"rate:mean in {policy} would have gaps and inflated points, since these counters "
            f"are sparse: {names_of(sparse_counters)}",
            "Take them out of sparse=",
        )


def _back_window(archive: ArchivePolicy, restored: Sequence[Meter]) -> Iterator[Finding]:
    late = max((meter.max_gap for meter in restored), default=0)
    block = archive.granularities[-1]
    if archive.back_window * block >= late:
        return
    # Twice the lateness also covers a sparse message that is overtaken by the next sparse one.
    wanted = math.ceil(2 * late / block)
    assumed = restored[0].assumed
    what = (
        f"the back window of archive policy {archive.name!r} is {archive.back_window} x "
        f"{format_duration(block)}, but restored points come up to {format_duration(late)} late"
        f"{' with the default preset' if assumed else ''}, and Gnocchi would silently drop any "
        "that a newer one overtakes"
    )
    if assumed:
        what += ". A smaller budget makes them later still, so check again with --plan"
    severity = Severity.WARNING if assumed else Severity.ERROR
    if archive.address:
        command, repair = archive.command_to_raise(wanted), partial(archive.raise_window, wanted)
        yield Finding(severity, what, f"Raise it to {wanted}", command, repair)
    else:
        yield Finding(
            severity,
            what,
            f"Set its back_window to {wanted} in gnocchi_resources.yaml. If Gnocchi already has "
            "the policy, run this where Gnocchi can be asked, for the command that raises it",
        )
