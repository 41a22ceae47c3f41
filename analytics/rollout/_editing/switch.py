"""The changes that switch the plugin on and off, in the order that is safe."""

from pathlib import Path

from analytics.rollout._editing.change import Change
from analytics.rollout._editing.pipeline import disable_pipeline, enable_pipeline
from analytics.rollout._editing.polling import disable_polling, enable_polling
from analytics.rollout._site import Site
from ceilometer_tiered.checks import require_pollster, require_publisher
from ceilometer_tiered.config import DEFAULT_PIPELINE, NAMESPACES, parse_polling, read_text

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
    if path := site.polling:
        before = read_text(path)
        after = enable_polling(path, before, tick)
        stock = not parse_polling(path, before).tiered
        changes.append(Change(path, before, after, stock))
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
