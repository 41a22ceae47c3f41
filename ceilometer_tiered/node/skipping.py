"""What skipped counters would do to the readers of a sink that has sparse=."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from oslo_config import cfg

from ceilometer_tiered.config.conf import parse_conf
from ceilometer_tiered.config.pipeline import SinkPublisher, scheme_of
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.times import HOUR, format_duration
from ceilometer_tiered.diagnostics import Finding, Severity, describe, listing


@dataclass(frozen=True)
class Readers:
    """What doctor is told of other services. Without a file, it reads their usual ones."""

    cloudkitty_period: int | None = None
    cloudkitty_config: Path | None = None
    gnocchi_config: Path | None = None
    sg_core: bool = True


def check_sparse(
    publisher: SinkPublisher, meters: Iterable[str], plan: Plan | None, readers: Readers
) -> Iterator[Finding]:
    sink = publisher.sink()
    counters = listing(each for each in meters if publisher.takes(each) and sink.can_skip(each))
    if not (counters and plan and plan.tiers):
        return
    floor = max(tier.floor for tier in plan.tiers.values())
    gaps = (
        f"from hosts with --skip-polls, {publisher} gets no point for up to "
        f"{format_duration(floor)} of {counters}"
    )
    remedy = "Take them out of sparse=, and they are polled at every default interval"
    scheme, harms = scheme_of(sink.inner), []
    if scheme in ("tcp", "udp") and readers.sg_core:
        harms.append("sg-core drops a series after 200 to 400 s (if it is not, give --no-sg-core)")
    if scheme == "gnocchi":
        period = readers.cloudkitty_period or _read(
            "cloudkitty", readers.cloudkitty_config, "collect", cfg.IntOpt("period", default=HOUR)
        )
        if period and floor > period:
            harms.append(f"CloudKitty bills nothing for a period of {period} s that has no point")
        option = cfg.IntOpt("metric_inactive_after", default=0)
        if (
            0
            < (inactive := _read("gnocchi", readers.gnocchi_config, "metricd", option))
            < 2 * floor
        ):
            harms.append(f"Gnocchi's metric_inactive_after ends a resource after {inactive} s")
    for harm in harms:
        yield Finding(Severity.ERROR, f"{gaps}, and {harm}", remedy)
    if not harms:
        yield Finding(Severity.WARNING, f"{gaps}, so rates and sums have gaps there", remedy)


def _read(project: str, config_file: Path | None, group: str, option: cfg.Opt) -> int:
    """From this file, or else the project's usual ones. 0 if it has none here."""
    conf = cfg.ConfigOpts()
    conf.register_opt(option, group)
    try:
        parse_conf(conf, [config_file] if config_file else [], [], project, project)
        return int(conf[group][option.name]) if conf.config_file else 0
    except (cfg.Error, TieredError) as error:
        raise TieredError(
            f"{project}'s {option.name} is unknown: {describe(error)}",
            f"Mend that, or give a copy of {project}.conf with --{project}-config",
        ) from None
