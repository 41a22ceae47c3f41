"""Aodh's alarms: a series under one needs a fresh point in every bucket."""

import glob
import json
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from keystoneauth1.session import Session
from oslo_config import cfg

from analytics.common.http import StatusError
from analytics.profile_sources.alarms.gnocchi_index import Found, GnocchiIndex
from analytics.profile_sources.alarms.rules import (
    OfMetric,
    OfPrometheus,
    OfResource,
    OfSearch,
    Target,
    Unknown,
    scope_of,
    targets_of,
)
from analytics.profile_sources.answer import Answer
from analytics.profile_sources.promql import PREFIX, meter_glob, reads_of
from analytics.profile_sources.rest import (
    CATALOG_OPTS,
    CatalogService,
    batches,
    listed,
    listing,
    reply_of,
)
from analytics.profile_sources.source import Source, capped, is_name, literals, shown
from ceilometer_tiered.core import Field, FieldError, TieredError
from ceilometer_tiered.core.policy import Globs, Profile, Selector, matches_any

_PAGE = 500
_HISTORIES_PER_QUERY = 100
_EVERY_METER = "*"

_LIFETIME = 300


class _AlarmScope(NamedTuple):
    """Globs of the series to protect. `why_wider` is set if they exceed the alarm's."""

    meter: str
    resources: Globs = ()
    projects: Globs = ()
    why_wider: str = ""
    # The project of a resource that Gnocchi has.
    owner: str | None = None


class AodhSource(Source):
    role = "alarms"
    default_interval = 60
    opts = (
        cfg.ListOpt(
            "other_metrics",
            default=["up", "node_*"],
            help="Globs of Prometheus metrics that owe nothing to Ceilometer. Any other name "
            "without the prefix ceilometer_ may be a recording rule, so an alarm on it protects "
            "every meter.",
        ),
        cfg.ListOpt(
            "admin_projects",
            default=[],
            help="The ids of projects whose alarms may protect other projects' series, even if "
            "their users lack the admin role.",
        ),
        *CATALOG_OPTS,
    )

    def __init__(
        self, group: str, options: Any, session: Callable[[], Session], flags: Collection[str]
    ) -> None:
        super().__init__(group, options, session, flags)
        self._aodh = CatalogService("Aodh", "alarming", self)
        self._index = GnocchiIndex(CatalogService("Gnocchi", "metric", self))
        self._owners = Owners(CatalogService("Keystone", "identity", self, "/v3"))
        self._scopes: dict[tuple[str, str], str | None] = {}

    def fetch(self) -> Answer:
        with reply_of("Aodh"):
            alarms = [a for a in listing("Aodh", self._page, "alarm_id") if a["enabled"].boolean()]
            self._find_projects([each for each in alarms if each["type"].value == "prometheus"])
            targets = {_name(each): self._targets(each) for each in alarms}
            tenants = {_name(each): self._tenant_of(each) for each in alarms}
        found = self._index.resolve(each for group in targets.values() for each in group)
        profiles: list[Profile] = []
        # The alarms that lose their protection come first, and then those that cost the most.
        warnings: list[tuple[int, str]] = []
        for name, group in targets.items():
            asked = [scope for target in group for scope in self._scopes_of(target, found)]
            scopes = list(_confined(asked, tenants[name]))
            if len(scopes) < len(asked):
                warnings.append(
                    (0, f"{name} is a tenant's, so it protects no other project's series")
                )
            profiles += [Profile(name, each, {"critical": True}) for each in _selectors(scopes)]
            warnings += [
                (1 + (each.meter != _EVERY_METER), _warning(name, each))
                for each in scopes
                if each.why_wider
            ]
        if self._owners.doubt:
            warnings.append((0, f"every alarm counts as an admin's, as {self._owners.doubt}"))
        return Answer(tuple(profiles), warnings=capped(text for _, text in sorted(warnings)))

    def _tenant_of(self, alarm: Field) -> str | None:
        is_trusted = alarm["project_id"].value in self.options.admin_projects
        return None if is_trusted else self._owners.tenant_of(alarm)

    def _scopes_of(self, target: Target, found: Mapping[Any, Found]) -> Iterable[_AlarmScope]:
        if isinstance(target, OfPrometheus):
            return _prometheus_scopes(target, tuple(self.options.other_metrics))
        if isinstance(target, Unknown):
            return [_AlarmScope(_EVERY_METER, why_wider=target.reason)]
        return _gnocchi_scopes(target, found[target])

    def _page(self, marker: str | None) -> list[Field]:
        everyone = {"q.field": "all_projects", "q.op": "eq", "q.value": "true"}
        params = {**everyone, "sort": "alarm_id:asc", "limit": _PAGE, "marker": marker}
        return listed(self._aodh.ask("/v2/alarms", params))

    def _targets(self, alarm: Field) -> list[Target]:
        scope = self._scopes.get(_revision(alarm))
        return [
            OfPrometheus(each.query, scope) if scope and isinstance(each, OfPrometheus) else each
            for each in targets_of(alarm)
        ]

    def _find_projects(self, alarms: Sequence[Field]) -> None:
        """Find the project to which Aodh confines each query. Only its history shows that."""
        scopes = {key: self._scopes[key] for key in map(_revision, alarms) if key in self._scopes}
        new = [each for each in alarms if _revision(each) not in scopes]
        for batch in batches(new, _HISTORIES_PER_QUERY):
            # Without its history an alarm counts as unconfined, which only protects more.
            with suppress(StatusError):
                rules = self._recorded_rules([each["alarm_id"].text() for each in batch])
                for alarm in batch:
                    rule = rules.get(alarm["alarm_id"].text(), Field(None))
                    current = rule["query"].value == alarm["prometheus_rule"]["query"].value
                    scopes[_revision(alarm)] = scope_of(rule) if current else None
        self._scopes = scopes

    def _recorded_rules(self, alarm_ids: Sequence[str]) -> dict[str, Field]:
        wanted = [{"in": {"alarm_id": alarm_ids}}, {"in": {"type": ["creation", "rule change"]}}]
        body = {"filter": json.dumps({"and": wanted}), "orderby": '[{"timestamp": "asc"}]'}
        rules = {}
        for change in listed(self._aodh.ask("/v2/query/alarms/history", body=body)):
            with suppress(ValueError, RecursionError, FieldError):
                if (rule := Field(json.loads(change["detail"].text()))["rule"]).entries():
                    rules[change["alarm_id"].text()] = rule
        return rules


def _name(alarm: Field) -> str:
    return f"alarm {shown(alarm['name'].text(''))} ({alarm['alarm_id'].text()})"


def _revision(alarm: Field) -> tuple[str, str]:
    return alarm["alarm_id"].text(), alarm["timestamp"].text("")


def _gnocchi_scopes(target: OfResource | OfMetric | OfSearch, found: Found) -> list[_AlarmScope]:
    if found is None:
        return _unresolved(target)
    series = []
    for resource in found:
        if isinstance(target, OfMetric):
            meters = list(resource.metrics)
        elif isinstance(target, OfSearch) and glob.has_magic(target.metric):
            meters = [each for each in resource.metrics if fnmatchcase(each, target.metric)]
        else:
            meters = [target.metric]
        series += [
            _AlarmScope(glob.escape(each), resource.globs, owner=resource.project)
            for each in meters
            if is_name(each)
        ]
    return series


def _unresolved(target: OfResource | OfMetric | OfSearch) -> list[_AlarmScope]:
    if isinstance(target, OfMetric):
        return [
            _AlarmScope(_EVERY_METER, why_wider=f"Gnocchi has no metric {shown(target.metric_id)}")
        ]
    if not is_name(target.metric):
        return []
    meter = glob.escape(target.metric)
    if isinstance(target, OfResource):
        return [
            _AlarmScope(meter, why_wider=f"Gnocchi has no resource {shown(target.resource_id)}")
        ]
    meter = _EVERY_METER if glob.has_magic(target.metric) else meter
    projects = literals(filter(None, [target.project]))
    return [_AlarmScope(meter, (), projects, "its query cannot be run in Gnocchi")]


def _prometheus_scopes(target: OfPrometheus, others: Globs) -> Iterator[_AlarmScope]:
    scope = literals(filter(None, [target.project]))
    if (reads := reads_of(target.query)) is None:
        yield _AlarmScope(_EVERY_METER, (), scope, "its query cannot be read")
    for read in reads or ():
        if not read.names:
            yield _AlarmScope(_EVERY_METER, (), scope, "its query names no metric")
        for name in read.names:
            if name.startswith(PREFIX) and ":" not in name and name != PREFIX:
                projects = scope or literals(filter(is_name, read.projects))
                yield _AlarmScope(meter_glob(name), literals(read.resources), projects)
            elif not matches_any(name, others):
                why_wider = f"{shown(name)} may be a recording rule, and is not in other_metrics"
                yield _AlarmScope(_EVERY_METER, (), scope, why_wider)


def _confined(scopes: Iterable[_AlarmScope], tenant: str | None) -> Iterator[_AlarmScope]:
    """What a tenant may read of these scopes. With no tenant, all of them."""
    for scope in scopes:
        if tenant is None or scope.owner == tenant:
            yield scope
        elif scope.owner is None and (not scope.projects or glob.escape(tenant) in scope.projects):
            yield scope._replace(projects=literals([tenant]))


def _selectors(scopes: Sequence[_AlarmScope]) -> Iterator[Selector]:
    merged: dict[tuple[str, Globs], list[Globs]] = defaultdict(list)
    for scope in scopes:
        merged[scope.meter, scope.projects].append(scope.resources)
    for (meter, projects), parts in sorted(merged.items()):
        resources = sorted({each for part in parts for each in part}) if all(parts) else ()
        yield Selector((meter,), tuple(resources), projects)


def _warning(name: str, scope: _AlarmScope) -> str:
    what = "every meter" if scope.meter == _EVERY_METER else f"all of {shown(scope.meter)}"
    where = f"project {shown(scope.projects[0])}" if scope.projects else "every project"
    return f"{name} protects {what} in {where}, as {scope.why_wider}"


class Owners:
    """`doubt` says why Keystone has never answered, and so every alarm counts as an admin's."""

    def __init__(self, keystone: CatalogService, clock: Callable[[], float] = time.time) -> None:
        self._keystone = keystone
        self._clock = clock
        self._admins: frozenset[str] = frozenset()
        self._expiry = 0.0
        self.doubt: str | None = None

    def tenant_of(self, alarm: Field) -> str | None:
        """The project to which an alarm is confined, or None for an admin's."""
        user, project = alarm["user_id"].text(""), alarm["project_id"].text("")
        if not (user and is_name(project)):
            return None
        if self._clock() >= self._expiry:
            self._refresh()
        return project if self._admins and user not in self._admins else None

    def _refresh(self) -> None:
        self._expiry = self._clock() + _LIFETIME
        try:
            with reply_of("Keystone"):
                self._admins = self._find_admins() or self._admins
            cause = "Keystone lists no user with the admin role"
        except TieredError as error:
            cause = error.cause
        self.doubt = None if self._admins else cause

    def _find_admins(self) -> frozenset[str]:
        admins: set[str] = set()
        for role in listed(self._keystone.ask("/roles", {"name": "admin"})["roles"]):
            query = {"role.id": role["id"].text(), "effective": "true"}
            reply = self._keystone.ask("/role_assignments", query)
            if reply["truncated"].value:
                raise TieredError("Keystone lists only some admins", "Raise its list_limit")
            # The admin of one domain is a tenant here.
            admins.update(
                each["user"]["id"].text()
                for each in listed(reply["role_assignments"])
                if each["user"] and not each["scope"]["domain"]
            )
        return frozenset(admins)
