"""The service's configuration, made from ceilometer.conf."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from oslo_config import cfg

from ceilometer_tiered.core import TieredError
from ceilometer_tiered.node.conf_file import conf_files, literal
from ceilometer_tiered.node.ledger_sink import ledger_bus

Sections = dict[str, dict[str, str]]


@dataclass(frozen=True)
class ServiceChoices:
    """What ceilometer.conf cannot say. `ledger` is its bus, or empty for Ceilometer's."""

    folder: Path
    no_alarms: bool
    no_billing: bool
    cloudkitty: Path | None
    profiles: Sequence[Path]
    database: str | None = None
    ledger: str | None = None
    prometheus: str | None = None


def service_conf(conf: cfg.ConfigOpts, choices: ServiceChoices) -> str:
    files = conf_files(conf)
    if not files:
        raise TieredError("found no ceilometer.conf", "Give the agents' --config-file")
    own = {
        "DEFAULT": {"ceilometer_config_files": ",".join(str(each.resolve()) for each in files)},
        "database": {"connection": choices.database or f"sqlite:///{choices.folder}/tiered.db"},
        "history": {"cache_folder": f"{choices.folder}/cache"},
        "agents": {"first_mode": "shadow", "topic": conf.tiered.topic},
        **_profiles(choices),
    }
    if choices.prometheus:
        own["history"]["locations"] = choices.prometheus
    credentials = _credentials(conf, files)
    if not (credentials or choices.prometheus):
        raise TieredError(
            f"[{conf.gnocchi.auth_section}] in ceilometer.conf has no auth_type",
            "Run this on a node whose agent writes to Gnocchi, or give --prometheus",
        )
    if conf.tiered.transport_url:
        own["DEFAULT"]["transport_url"] = conf.tiered.transport_url
    if choices.ledger is not None:
        own["ledger"] = {
            "transport_url": ledger_bus(conf, choices.ledger),
            "telemetry_secret": conf.publisher.telemetry_secret,
        }
    literals = {name: {k: literal(v) for k, v in each.items()} for name, each in own.items()}
    blocks = (
        "\n".join([f"[{name}]", *(f"{key} = {value}" for key, value in options.items())])
        for name, options in (literals | credentials).items()
    )
    return "\n\n".join(["# Made by 'tierctl setup'. It may be edited.", *blocks]) + "\n"


def _profiles(choices: ServiceChoices) -> Sections:
    sources = {
        "aodh": not choices.no_alarms,
        "cloudkitty": choices.cloudkitty,
        "files": choices.profiles,
    }
    absent = {"alarms": choices.no_alarms, "billing": choices.no_billing}
    sections = {"profiles": {"sources": _chosen(sources), "absent": _chosen(absent)}}
    if choices.cloudkitty:
        sections["profiles_cloudkitty"] = {"path": str(choices.cloudkitty.resolve())}
    if choices.profiles:
        sections["profiles_files"] = {"paths": ",".join(str(p.resolve()) for p in choices.profiles)}
    return sections


def _chosen(names: Mapping[str, object]) -> str:
    return ",".join(name for name, is_chosen in names.items() if is_chosen)


def _credentials(conf: cfg.ConfigOpts, files: Sequence[Path]) -> Sections:
    """Those with which Ceilometer writes to Gnocchi, as they are written."""
    parsed: dict[str, dict[str, list[str]]] = {}
    for path in files:
        cfg.ConfigParser(str(path), parsed).parse()

    def section(name: str) -> dict[str, str]:
        return {key: values[-1] for key, values in parsed.get(name, {}).items()}

    credentials = section(conf.gnocchi.auth_section)
    credentials |= section(credentials.pop("auth_section", ""))
    return {"service_credentials": credentials} if "auth_type" in credentials else {}
