"""The changes that switch the plugin on and off."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from oslo_config import cfg

from ceilometer_tiered.config.conf import DEFAULT_PIPELINE, find_file, read_text
from ceilometer_tiered.config.pipeline import parse_pipeline
from ceilometer_tiered.config.polling import NAMESPACES, parse_polling
from ceilometer_tiered.node.change import Change
from ceilometer_tiered.node.checks import require_pollster
from ceilometer_tiered.node.conf_file import setting, with_options
from ceilometer_tiered.node.ledger_sink import (
    EVENTS,
    PATIENT_RETRY,
    ledger_publisher,
    meters_for,
    with_definitions,
    with_ledger,
)
from ceilometer_tiered.node.pipeline_file import disable_pipeline, enable_pipeline
from ceilometer_tiered.node.polling_file import disable_polling, enable_polling, obstacles_in
from ceilometer_tiered.node.publishers import require_publisher
from ceilometer_tiered.node.site import Site
from ceilometer_tiered.node.state import checking_before_start, units_of

LOG = logging.getLogger(__name__)

MADE_BY_US = "# Made by 'tierctl enable' from Ceilometer's default.\n"
_DEFINITIONS = "event_definitions.yaml"


def require_plugin(site: Site) -> None:
    if site.pipeline:
        require_publisher()
    for namespace in NAMESPACES if site.polling else ():
        require_pollster(site.conf, namespace)


def enabling(site: Site, tick: int | None) -> list[Change]:
    changes = []
    if path := site.pipeline:
        before = read_text(path) if path.exists() else None
        after = enable_pipeline(path, _default_pipeline() if before is None else before)
        changes.append(Change(path, before, after, disable_pipeline(path, after) == before))

    if path := site.polling:
        before = read_text(path)
        after = enable_polling(path, before, tick)
        polling = parse_polling(path, before)
        changes.append(Change(path, before, after, not polling.tiered))
        for source, why in obstacles_in(polling).items():
            LOG.warning("%s: source %r stays as it is, since it %s", path, source.name, why)
    return changes


def feeding_ledger(
    site: Site, changes: Sequence[Change], meters: Sequence[str], bus: str
) -> list[Change]:
    """These changes, and the ledger's sinks for these meters and for resources' events."""
    url, fed = ledger_publisher(site.conf, bus), []
    for change in changes:
        if change.path == site.pipeline and change.after:
            change = replace(
                change,
                after=with_ledger(change.path, change.after, "meters", meters_for(meters), url),
            )
        fed.append(change)
    if site.pipeline and (path := event_pipeline_of(site)):
        before = read_text(path) if path.exists() else None
        text = before or MADE_BY_US + read_text(DEFAULT_PIPELINE.with_name("event_pipeline.yaml"))
        fed.append(Change(path, before, with_ledger(path, text, "events", EVENTS, url)))
    if site.pipeline and (path := event_definitions_of(site)):
        before = read_text(path) if path.exists() else None
        text = before or MADE_BY_US + read_text(DEFAULT_PIPELINE.with_name(_DEFINITIONS))
        fed.append(Change(path, before, with_definitions(path, text)))
    return fed


def event_pipeline_of(site: Site) -> Path | None:
    return _found(site, site.conf.event_pipeline_cfg_file, "event_pipeline.yaml")


def event_definitions_of(site: Site) -> Path | None:
    return _found(site, site.conf.event.definitions_cfg_file, _DEFINITIONS)


def _found(site: Site, name: str, default: str) -> Path | None:
    """Where the agent finds a file, or would."""
    return find_file(site.conf, name) or (
        site.pipeline.with_name(name) if site.pipeline and name == default else None
    )


def configuring(
    site: Site, options: Mapping[str, str], ledger: bool, snippet: bool
) -> list[Change]:
    """The edits of ceilometer.conf. A snippet has only the new options, and so no password."""
    sections = {
        "tiered": options,
        "oslo_messaging_notifications": {"retry": PATIENT_RETRY} if ledger else {},
    }
    changes: dict[Path, Change] = {}
    for section, each in sections.items():
        if each and snippet:
            path = Path("ceilometer.conf")
            before = changes[path].after if changes else ""
            changes[path] = Change(path, None, with_options(before or "", section, each))
        elif each:
            changes |= {
                c.path: c for c in setting(site.conf, section, each, list(changes.values()))
            }
    return list(changes.values())


def checking_units(site: Site, conf_arguments: Sequence[str]) -> list[Change]:
    units = units_of(site)
    if not units:
        LOG.warning("no systemd unit of an agent was found, so none gets the pre-start check")
    return [checking_before_start(site.units, unit, conf_arguments) for unit in units]


def is_enabled(conf: cfg.ConfigOpts, but: Collection[Path | None]) -> bool:
    """Whether any of the node's files but these has the plugin."""
    polling, pipeline = (
        find_file(conf, conf.polling.cfg_file),
        find_file(conf, conf.pipeline_cfg_file),
    )
    if polling and polling not in but and parse_polling(polling, read_text(polling)).tiered:
        return True
    if not pipeline or pipeline in but:
        return False
    return any(each.wrapped for each in parse_pipeline(pipeline, read_text(pipeline)))


def disabling(site: Site) -> list[Change]:
    changes = []
    if path := site.polling:
        before = read_text(path)
        changes.append(Change(path, before, disable_polling(path, before)))
    if path := site.pipeline:
        changes.append(_disabling_pipeline(path) if path.exists() else Change(path, None, None))
    return changes


def _disabling_pipeline(path: Path) -> Change:
    before = read_text(path)
    after = disable_pipeline(path, before)
    if after == _default_pipeline():
        return Change(path, before, None)
    return Change(path, before, after.removeprefix(MADE_BY_US))


def _default_pipeline() -> str:
    return MADE_BY_US + read_text(DEFAULT_PIPELINE)
