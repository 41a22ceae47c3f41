"""What other services' own files say that limits how quiet a series may be."""

from dataclasses import dataclass
from pathlib import Path

from oslo_config import cfg

from ceilometer_tiered.config import parse_conf
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import HOUR
from ceilometer_tiered.diagnostics import describe

_PERIOD = cfg.IntOpt("period", default=HOUR, min=1)


@dataclass(frozen=True)
class RatingPeriod:
    """CloudKitty's period in seconds, and whether it is only the default."""

    seconds: int = HOUR
    assumed: bool = True


def read_period(seconds: int | None, config_file: Path | None) -> RatingPeriod:
    if seconds:
        return RatingPeriod(seconds, assumed=False)
    try:
        found = _read("cloudkitty", config_file, "collect", _PERIOD)
    except (cfg.Error, TieredError) as error:
        remedy = "Mend that, or give --cloudkitty-period"
        raise TieredError(f"CloudKitty's period is unknown: {describe(error)}", remedy) from None
    return RatingPeriod() if found is None else RatingPeriod(found, assumed=False)


def read_inactive_after(config_file: Path | None) -> int:
    """The seconds of silence after which Gnocchi ends a resource, or 0 if none are known."""
    try:
        found = _read("gnocchi", config_file, "metricd", cfg.IntOpt("metric_inactive_after"))
    except (cfg.Error, TieredError) as error:
        raise TieredError(
            f"Gnocchi's metric_inactive_after is unknown: {describe(error)}",
            "Mend that, or give a copy of gnocchi.conf with --gnocchi-config",
        ) from None
    return max(found or 0, 0)


def _read(project: str, config_file: Path | None, group: str, option: cfg.Opt) -> int | None:
    """From this file, or else the project's usual ones. None if it has none here."""
    conf = cfg.ConfigOpts()
    conf.register_opt(option, group)
    parse_conf(conf, [config_file] if config_file else [], [], project, project)
    return conf[group][option.name] if conf.config_file else None
