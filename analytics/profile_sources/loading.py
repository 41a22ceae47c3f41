"""Finding, configuring and opening the sources that are installed."""

import copy
from collections.abc import Callable, Collection
from functools import cache

from keystoneauth1.session import Session
from oslo_config import cfg
from stevedore import ExtensionManager

from analytics.profile_sources.source import Source
from ceilometer_tiered.core import TieredError, suggest

_NAMESPACE = "ceilometer_tiered.profile_sources"
_GROUP = "profiles"
_SOURCES = cfg.ListOpt(
    "sources",
    default=[],
    help="The sources that fill in profiles: any of aodh, cloudkitty, correlation, files, "
    "inventory, metadata and usage_classes, or a plugin's name. The options of each are in "
    "[profiles_NAME].",
)


def source_options() -> list[tuple[str, list[cfg.Opt]]]:
    groups: list[tuple[str, list[cfg.Opt]]] = [(_GROUP, [_SOURCES])]
    for name, kind in sorted(_installed().items()):
        interval = cfg.IntOpt(
            "interval",
            default=kind.default_interval,
            min=1,
            help="Seconds between two readings of this source.",
        )
        groups.append((_group_of(name), [interval, *kind.opts]))
    return copy.deepcopy(groups)


def register_source_options(conf: cfg.ConfigOpts) -> None:
    for group, opts in source_options():
        for opt in opts:
            if group not in conf or opt.dest not in conf[group]:
                conf.register_opt(opt, group)


def open_sources(
    conf: cfg.ConfigOpts, session: Callable[[], Session], flags: Collection[str]
) -> dict[str, Source]:
    register_source_options(conf)
    installed = _installed()
    sources: dict[str, Source] = {}
    for name in filter(None, conf[_GROUP].sources):
        if name not in installed:
            cause = f"[{_GROUP}] sources names {name!r}, which is not installed"
            raise TieredError(cause, suggest(name, installed))
        group = _group_of(name)
        try:
            # Values are parsed when they are first read, which would be in the midst of a fetch.
            dict(conf[group])
        except cfg.Error as error:
            raise TieredError(f"[{group}] has a bad value: {error}", "Mend that option") from None
        sources[name] = installed[name](group, conf[group], session, flags)
    return sources


def _group_of(name: str) -> str:
    return f"{_GROUP}_{name}"


@cache
def _installed() -> dict[str, type[Source]]:
    # stevedore logs a plugin that fails to load, and leaves it out.
    plugins: ExtensionManager[Source] = ExtensionManager(_NAMESPACE)
    return {each.name: each.entry_point.load() for each in plugins}
