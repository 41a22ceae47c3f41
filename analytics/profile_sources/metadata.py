"""Marks in Nova's instance metadata, such as tiered:critical=true."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote

from oslo_config import cfg
from oslo_utils import strutils

from analytics.common.http import StatusError
from analytics.profile_sources.answer import Answer
from analytics.profile_sources.rest import CATALOG_OPTS, CatalogService, listed, listing, reply_of
from analytics.profile_sources.source import Source, capped, literals, shown, some_of
from ceilometer_tiered.core import Field, TieredError, suggest
from ceilometer_tiered.core.policy import Profile, Selector

_PREFIX = "tiered:"


class _Marked(NamedTuple):
    """A marked instance. The oldest sorts first, so a new one never displaces another."""

    created: str
    id: str
    flags: tuple[str, ...]


class MetadataSource(Source):
    default_interval = 300
    opts = (
        cfg.ListOpt(
            "flags",
            default=["critical"],
            help="The flags that metadata may set, as tiered:FLAG=true. Tenants write metadata, "
            "so list only flags that add protection under your policies.",
        ),
        cfg.IntOpt("quota", default=10, min=0, help="The instances that a project may mark."),
        cfg.ListOpt("exempt_projects", default=[], help="The ids of projects with no quota."),
        *CATALOG_OPTS,
    )
    _known: frozenset[str] = frozenset()

    def fetch(self) -> Answer:
        for flag in self.required("flags"):
            if flag not in self.flags:
                cause = f"[{self.group}] flags names {flag!r}, which the policies do not know"
                raise TieredError(cause, suggest(flag, self.flags))
        projects: dict[str, set[_Marked]] = defaultdict(set)
        ignored: list[str] = []
        with reply_of("Nova"):
            for server in self._servers():
                if flags := self._marks(server, ignored):
                    marked = _Marked(server["created"].text(), server["id"].text(), flags)
                    projects[server["tenant_id"].text()].add(marked)
        self._known = frozenset(each.id for marks in projects.values() for each in marks)
        profiles, over = [], []
        for project, marks in sorted(projects.items()):
            ordered = sorted(marks)
            quota = len(marks) if project in self.options.exempt_projects else self.options.quota
            profiles += [
                Profile(
                    f"metadata of instance {each.id}",
                    Selector(resource=literals([each.id])),
                    dict.fromkeys(each.flags, True),
                )
                for each in ordered[:quota]
            ]
            if ordered[quota:]:
                over.append(
                    f"project {project} marks {len(marks)} instances, over its quota of {quota}; "
                    f"not protected: {some_of(each.id for each in ordered[quota:])}"
                )
        return Answer(tuple(profiles), warnings=capped(over + ignored))

    def _servers(self) -> Iterator[Field]:
        nova = CatalogService("Nova", "compute", self)

        def page(marker: str | None) -> list[Field]:
            params = {"all_tenants": 1, "limit": 1000, "marker": marker}
            return listed(nova.ask("/servers/detail", params)["servers"])

        missing = set(self._known)
        for server in listing("Nova", page, "id"):
            missing.discard(server["id"].text())
            yield server
        # A listing can leave out the instances of a cell that is down, with no sign of it.
        for server_id in sorted(missing):
            try:
                yield nova.ask(f"/servers/{quote(server_id, safe='')}")["server"]
            except StatusError as error:
                if error.status != 404:
                    raise

    def _marks(self, server: Field, ignored: list[str]) -> tuple[str, ...]:
        if not server["metadata"]:
            server.fail("an instance has no 'metadata'", "Check that every cell is up")
        flags = set()
        for key, value in server["metadata"].entries():
            if not key.lower().startswith(_PREFIX):
                continue
            flag, word = key[len(_PREFIX) :].strip().lower(), str(value.value).strip().lower()
            allowed = [each for each in self.options.flags if each.lower() == flag]
            if allowed and word in strutils.TRUE_STRINGS:
                flags.update(allowed)
            elif not allowed or word not in strutils.FALSE_STRINGS:
                choices = " or ".join(f"{_PREFIX}{each}=true" for each in self.options.flags)
                ignored.append(
                    f"{shown(f'{key}={value.value}')} on instance {server['id'].text()} is "
                    f"ignored; write {choices}"
                )
        return tuple(sorted(flags))
