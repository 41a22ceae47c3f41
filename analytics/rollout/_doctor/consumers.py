"""What sparse samples would do to those who read them, and where restoring could be turned off."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from oslo_config import cfg

from analytics.rollout._doctor.meters import Meter, as_filled, names_of
from analytics.rollout._editing.pipeline import NEVER_RESTORED
from ceilometer_tiered.config import SinkPublisher, parse_conf, scheme_of
from ceilometer_tiered.core import Kind, TieredError
from ceilometer_tiered.core.times import HOUR, format_duration
from ceilometer_tiered.diagnostics import Finding, Severity, describe

_JUMPS = "stay flat between polls and then jump, so rate() over a shorter range than"
_JUMPS_REMEDY = "Use longer ranges, or mark these counters critical in a profile and learn again"
_WHEN_SPARSE = {
    Kind.CUMULATIVE: "a difference between neighbouring points grows with the gap",
    Kind.GAUGE: "a mean leans to the busy times, and a sum across series leaves the quiet ones out",
    Kind.DELTA: "sums stay right, but each point covers a longer time",
}


@dataclass(frozen=True)
class RatingPeriod:
    """CloudKitty's period in seconds, and whether it is only the default."""

    seconds: int = HOUR
    assumed: bool = True


def read_period(seconds: int | None, config_file: Path | None) -> RatingPeriod:
    if seconds:
        return RatingPeriod(seconds, assumed=False)
    conf = cfg.ConfigOpts()
    conf.register_opt(cfg.IntOpt("period", default=HOUR, min=1), "collect")
    try:
        parse_conf(conf, [config_file] if config_file else [], [], "cloudkitty", "cloudkitty")
        return RatingPeriod(conf.collect.period, assumed=not conf.config_file)
    except (cfg.Error, TieredError) as error:
        remedy = "Mend that, or give --cloudkitty-period"
        raise TieredError(f"CloudKitty's period is unknown: {describe(error)}", remedy) from None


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


def check_exporter(meters: Sequence[Meter]) -> Iterator[Finding]:
    yield from _jumping([m for m in meters if m.max_gap], "under the Prometheus exporter")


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
