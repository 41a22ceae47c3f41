"""The changes that switch the plugin on and off, in the order that is safe."""

import logging
from pathlib import Path

from analytics.rollout._doctor.sg_core import may_be_sg_core
from analytics.rollout._editing.change import Change
from analytics.rollout._editing.pipeline import disable_pipeline, enable_pipeline
from analytics.rollout._editing.polling import disable_polling, enable_polling, obstacles_in
from analytics.rollout._site import Site
from ceilometer_tiered.checks import require_pollster, require_publisher
from ceilometer_tiered.config import (
    DEFAULT_PIPELINE,
    NAMESPACES,
    parse_pipeline,
    parse_polling,
    read_text,
)

LOG = logging.getLogger(__name__)

_MADE_BY_US = "# Made by 'tierctl enable' from Ceilometer's default.\n"


def require_plugin(site: Site) -> None:
    if site.pipeline:
        require_publisher()
    for namespace in NAMESPACES if site.polling else ():
        require_pollster(site.conf, namespace)


def enabling(site: Site, tick: int | None, fill: bool = False) -> list[Change]:
    """The edits that enable. Publishers come first, so no sparse sample meets an unwrapped one."""
    changes = []
    if path := site.pipeline:
        before = read_text(path) if path.exists() else None
        after = enable_pipeline(path, _default_pipeline() if before is None else before, fill)
        changes.append(Change(path, before, after, disable_pipeline(path, after) == before))
        for publisher in filter(may_be_sg_core, parse_pipeline(path, after)):
            LOG.warning(
                "If %s leads to sg-core, that drops each series that a plan keeps quiet. "
                "Run 'tierctl doctor' before the agents get one.",
                publisher,
            )
    if path := site.polling:
        before = read_text(path)
        after = enable_polling(path, before, tick)
        polling = parse_polling(path, before)
        changes.append(Change(path, before, after, not polling.tiered))
        for source, why in obstacles_in(polling).items():
            LOG.warning("%s: source %r stays as it is, since it %s", path, source.name, why)
    return changes


def disabling(site: Site) -> list[Change]:
    """The edits that disable. Publishers come last, for the same reason."""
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
    return Change(path, before, after.removeprefix(_MADE_BY_US))


def _default_pipeline() -> str:
    return _MADE_BY_US + read_text(DEFAULT_PIPELINE)
