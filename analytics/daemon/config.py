"""Reading the service's configuration, and saying what it lacks.

Ceilometer's messaging options are its defaults, since RabbitMQ refuses a queue or an exchange that
is declared in two ways.
"""

import copy
import logging
import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

import oslo_messaging
from oslo_config import cfg
from oslo_log import log
from oslo_messaging._drivers import amqp, impl_rabbit
from oslo_messaging.notify import notifier

from analytics.api.auth import API_OPTIONS
from analytics.common.keystone import auth_options
from analytics.learning.presets import load_preset
from analytics.profile_sources.loading import source_options
from analytics.service.context import Context, register_options
from analytics.service.options import CREDENTIALS, NO_BUS, OPTIONS
from analytics.service.usage.queries import Usage
from ceilometer_tiered.config.conf import parse_conf
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.policy import CHARGED, Sampling
from ceilometer_tiered.core.times import parse_zone

PROJECT = "ceilometer-tiered"

CEILOMETER_FILES = cfg.ListOpt(
    "ceilometer_config_files",
    help="Ceilometer's configuration. Its transport URLs, control_exchange and "
    "[oslo_messaging_rabbit] hold here too, unless this file sets them. By default, the "
    "ceilometer.conf in the usual places, if this user may read it. Leave it empty for none.",
)

# oslo.messaging has no public name for these. Ceilometer reaches them in the same way.
_SHARED = {
    "oslo_messaging_rabbit": [*impl_rabbit.rabbit_opts, *amqp.amqp_opts],
    "oslo_messaging_notifications": [
        each for each in notifier._notifier_opts if each.name == "transport_url"
    ],
}
# Ceilometer's own default. With oslo.messaging's 0, fanouts cannot be streams.
_PREFETCH = 100


def list_opts() -> list[tuple[str, list[cfg.Opt]]]:
    """The entry point for oslo-config-generator."""
    # oslo.messaging registers it, with a help text and a default that do not hold here.
    bus = cfg.StrOpt(
        "transport_url",
        secret=True,
        help="The message bus that the agents are on. By default, Ceilometer's.",
    )
    groups: list[tuple[str, list[cfg.Opt]]] = [
        ("DEFAULT", [bus, CEILOMETER_FILES]),
        *OPTIONS.items(),
        ("api", API_OPTIONS),
        (CREDENTIALS, auth_options()),
    ]
    return copy.deepcopy(groups) + source_options()


def load_config(files: Sequence[str | Path]) -> cfg.ConfigOpts:
    """Read these configuration files or, with none, any in oslo.config's usual places."""
    conf = cfg.ConfigOpts()
    log.register_options(conf)
    register_options(conf)
    conf.register_opts(API_OPTIONS, "api")
    conf.register_opt(CEILOMETER_FILES)
    parse_conf(conf, list(map(Path, files)), (), PROJECT, PROJECT)
    try:
        # Values are parsed when they are first read, which could be hours from now.
        for group in (*OPTIONS, "api"):
            dict(conf[group])
        # This is what registers transport_url.
        oslo_messaging.TransportURL.parse(conf, NO_BUS)
        conf.set_default("transport_url", NO_BUS)
        inherit_messaging(conf)
        if not conf.transport_url:
            conf.set_override("transport_url", NO_BUS)
    except (cfg.Error, OSError, UnicodeError) as error:
        cause = f"the configuration cannot be used: {str(error).rstrip('.')}"
        raise TieredError(cause, "Check --config-file, and what is in it") from None
    return conf


def start_logging(conf: cfg.ConfigOpts) -> None:
    # tierctl sets these to show everything, and filters at a handler that oslo.log replaces.
    for name in ("analytics", "ceilometer_tiered"):
        logging.getLogger(name).setLevel(logging.NOTSET)
    log.set_defaults(
        default_log_levels=[*log.get_default_log_levels(), "alembic=WARN", "numba=WARN"]
    )
    if not (conf.log_file or conf.log_dir or conf.use_syslog or conf.use_journal):
        conf.set_default("use_stderr", True)
    try:
        log.setup(conf, PROJECT)
    except OSError as error:
        raise TieredError(f"the log cannot be written: {error}", "Check log_file") from None


def require_usable(context: Context) -> None:
    """Fail at the start on what would otherwise fail in every job."""
    load_preset(context.conf.learning.preset)
    context.session()
    list(context.sources)
    parse_zone(context.conf.ledger.time_zone)
    for option, url in (
        ("[DEFAULT] transport_url", None),
        ("[ledger] transport_url", context.conf.ledger.transport_url),
        ("[profiles] alarm_transport_url", context.conf.profiles.alarm_transport_url),
    ):
        try:
            oslo_messaging.get_rpc_transport(context.conf, url).cleanup()
        except (oslo_messaging.MessagingException, ValueError):
            # The error quotes the URL, which may hold a password.
            raise TieredError(
                f"{option} cannot be used",
                "Write it like rabbit://user:password@host/",
            ) from None


def require_same_zone(context: Context) -> None:
    with Usage(context).ledger.reading():
        pass


def misplaced_boundaries(context: Context) -> Iterator[str]:
    """Warn if billing hours are not the plan's, around which agents poll charged counters."""
    conf, mapping = context.conf, context.mapping()
    planned, billed = load_preset(conf.learning.preset).zone, parse_zone(conf.ledger.time_zone)
    year = (datetime.fromtimestamp(context.now(), UTC) + timedelta(30 * n) for n in range(12))
    agree = all(day.astimezone(planned).minute == day.astimezone(billed).minute for day in year)
    # Each row is tried on the plainest charged profile that it could apply to.
    profiles = (frozenset({CHARGED, *filter(row.when.get, row.when)}) for row in mapping.rows)
    if not agree and any(mapping.policy_for(p).sampling is Sampling.TIERED for p in profiles):
        yield (
            f"Hours in {planned.key}, the preset's time_zone, do not start with those in "
            f"{billed.key}, so tiered charged counters are not billed exactly. Set it to "
            f"{billed.key}, and learn a new plan."
        )


def omissions(conf: cfg.ConfigOpts) -> Iterator[str]:
    for path in unreadable_files(conf):
        yield (
            f"This user cannot read {path}, so the messaging options may differ from Ceilometer's. "
            "Add it to that file's group, or name a copy in ceilometer_config_files."
        )
    if conf.transport_url == NO_BUS:
        yield "[DEFAULT] transport_url names no broker, so agents cannot be served. Give theirs."
    credentials = conf[CREDENTIALS]
    if "gnocchi:" in conf.history.locations and not (
        credentials.auth_type or credentials.auth_section
    ):
        yield (
            f"[{CREDENTIALS}] has no credentials, so Gnocchi cannot be found and nothing can be "
            "learned. Set auth_type there, or name other [history] locations."
        )


def unreadable_files(conf: cfg.ConfigOpts) -> list[str]:
    """Those that were not named, and that would have been read if this user could."""
    if conf.ceilometer_config_files is not None:
        return []
    return [path for path in _usual_files() if not os.access(path, os.R_OK)]


def _usual_files() -> list[str]:
    return sorted(set(cfg.find_config_files("ceilometer", "ceilometer")))


def _literal(value: object) -> object:
    """oslo.config would expand a password's $ a second time."""
    return value.replace("$", "$$") if isinstance(value, str) else value


def inherit_messaging(conf: cfg.ConfigOpts) -> None:
    files = conf.ceilometer_config_files
    if files is None:
        files = [] if unreadable_files(conf) else _usual_files()
    if not files:
        return
    theirs = cfg.ConfigOpts()
    theirs.register_opts([cfg.StrOpt("transport_url"), cfg.StrOpt("control_exchange")])
    for group, options in _SHARED.items():
        for each in (conf, theirs):
            each.register_opts(options, group)
    theirs.set_default("rabbit_qos_prefetch_count", _PREFETCH, "oslo_messaging_rabbit")
    # oslo.config adds the usual ceilometer.conf.d, as it does for the agents.
    parse_conf(theirs, list(map(Path, files)), (), "ceilometer", "ceilometer")
    for group in _SHARED:
        for name, value in theirs[group].items():
            conf.set_default(name, _literal(value), group)
    if theirs.transport_url:
        conf.set_default("transport_url", _literal(theirs.transport_url))
    if theirs.control_exchange:
        conf.set_default("exchange", theirs.control_exchange, "ledger")
