"""What sparse samples would do to those who read them, and where restoring could be turned off."""

from collections.abc import Iterator, Sequence

from analytics.rollout._doctor.meters import Meter, as_filled, names_of
from analytics.rollout._doctor.neighbours import RatingPeriod
from analytics.rollout._editing.pipeline import NEVER_RESTORED
from ceilometer_tiered.config import SinkPublisher, scheme_of, watchable_pollsters
from ceilometer_tiered.core import Kind
from ceilometer_tiered.core.times import format_duration
from ceilometer_tiered.diagnostics import Finding, Severity

_JUMPS = "stay flat between polls and then jump, so rate() over a shorter range than"
_JUMPS_REMEDY = "Use longer ranges, or mark these counters critical in a profile and learn again"
_WHEN_SPARSE = {
    Kind.CUMULATIVE: "a difference between neighbouring points grows with the gap",
    Kind.GAUGE: "a mean leans to the busy times, and a sum across series leaves the quiet ones out",
    Kind.DELTA: "sums stay right, but each point covers a longer time",
}


def check_billing(meters: Sequence[Meter], period: RatingPeriod) -> Iterator[Finding]:
    if sparse := [
        meter for meter in meters if meter.max_gap > period.seconds and not meter.assumed
    ]:
        yield Finding(
            Severity.WARNING if period.assumed else Severity.ERROR,
            f"a floor or keep-alive of {_longest(sparse)} is longer than CloudKitty's "
            f"{'default ' if period.assumed else ''}period of {format_duration(period.seconds)}, "
            f"and it bills nothing for a period that has no point yet: {names_of(sparse)}",
            f"Mark the meters that it bills as charged, or set floor and keep_alive to at most "
            f"{period.seconds} in the preset, and learn again",
        )


def check_inactivity(meters: Sequence[Meter], inactive_after: int) -> Iterator[Finding]:
    """Filled meters count too, since Gnocchi goes by the last measure that it was sent."""
    if quiet := [m for m in meters if m.max_gap and 0 < inactive_after < 2 * m.max_gap]:
        late = max(meter.max_gap for meter in quiet)
        yield Finding(
            Severity.ERROR if inactive_after <= late else Severity.WARNING,
            f"Gnocchi's metric_inactive_after is {inactive_after} s, so it would end a quiet "
            f"resource{'' if inactive_after <= late else ' after one lost sample'}, which "
            f"resource_cleanup_after then deletes. These are silent for up to {_longest(quiet)}"
            f"{' with the default preset' if quiet[0].assumed else ''}: {names_of(quiet)}",
            f"Set [metricd] metric_inactive_after to at least {3 * late} in gnocchi.conf",
        )


def check_exporter(meters: Sequence[Meter], watching: bool) -> Iterator[Finding]:
    """A watched series is exposed with its last look, sent or not."""
    watched = watchable_pollsters() if watching else frozenset()
    polled = [meter for meter in meters if meter.max_gap and meter.name not in watched]
    yield from _jumping(polled, "under the Prometheus exporter")


def check_sink(publisher: SinkPublisher, meters: Sequence[Meter]) -> Iterator[Finding]:
    sink = publisher.sink()
    taken = [m for m in (as_filled(meters) if sink.fill else meters) if publisher.takes(m.name)]
    sparse = [meter for meter in taken if meter.max_gap and not sink.restores(meter.name)]
    if scheme_of(sink.inner) == NEVER_RESTORED:
        if "*" not in sink.sparse:
            what = f"{publisher} is a push gateway, which cannot take backdated points"
            yield Finding(Severity.ERROR, what, "Put sparse=*& before to=")
        yield from _jumping(sparse, f"at {publisher}")
        return
    for kind, effect in _WHEN_SPARSE.items():
        if chosen := [meter for meter in sparse if meter.kind is kind]:
            yield Finding(
                Severity.WARNING,
                f"{publisher} gets {kind} meters with gaps of up to {_longest(chosen)}: {effect}, "
                f"and alarms lack data: {names_of(chosen)}",
                "If anything reads them in that way, take them out of sparse=",
            )
    yield from _advice(publisher, [m for m in taken if m.max_gap and sink.restores(m.name)])


def _advice(publisher: SinkPublisher, restored: Sequence[Meter]) -> Iterator[Finding]:
    optional = [
        m for m in restored if m.restored_points >= 1 and not m.is_counter and not m.charged
    ]
    for meter in sorted(optional, key=lambda each: -each.restored_points):
        yield Finding(
            Severity.NOTE,
            f"restoring can be turned off for {meter.name} at sink {publisher.sink_name!r} "
            f"({scheme_of(publisher.sink().inner)}), to save up to "
            f"{meter.restored_points:,.0f} stored points a day (an estimate from the plan, before "
            "bursts and changes)",
            f"Add {meter.name} to sparse= if no alarm, dashboard or bill needs a point at every "
            "interval. This command cannot see those",
        )


def _jumping(meters: Sequence[Meter], where: str) -> Iterator[Finding]:
    if counters := [meter for meter in meters if meter.is_counter]:
        what = f"counters {where} {_JUMPS} {_longest(counters)} misleads: {names_of(counters)}"
        yield Finding(Severity.WARNING, what, _JUMPS_REMEDY)


def _longest(meters: Sequence[Meter]) -> str:
    return format_duration(max(meter.max_gap for meter in meters))
