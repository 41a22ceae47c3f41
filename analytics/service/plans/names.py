"""The names of instances and projects, for people who would not type their ids."""

import glob
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import filter as fitting

from analytics.service.plans.search import NAME
from analytics.service.plans.series import PlannedSeries
from analytics.store.database import Unavailable
from ceilometer_tiered.core import Facts, owner_of

KINDS = ("resource", "project", "meter")


@dataclass(frozen=True)
class Resolution:
    """What some typed text means: itself if it fits an id, or else the ids that have that name.

    Tenants choose the names of instances, so one name may mean several. With no match it is empty.
    """

    kind: str
    text: str
    ids: tuple[str, ...]
    is_name: bool

    @property
    def globs(self) -> tuple[str, ...]:
        """For a selector. Text that fits nothing is kept, as its series may be yet to come."""
        return tuple(map(glob.escape, self.ids)) if self.is_name else (self.text,)


def resolve(
    kind: str, texts: Sequence[str], known: Iterable[Facts], project_names: Mapping[str, str]
) -> list[Resolution]:
    """Resolve ids, names and globs of either, against these series."""
    ids: set[str] = set()
    named: dict[str, set[str]] = defaultdict(set)
    for facts in known if texts else ():
        if kind == "meter":
            ids.update(filter(None, [facts.key.meter]))
        elif kind == "project" and facts.project_id:
            ids.add(facts.project_id)
            if name := project_names.get(facts.project_id):
                named[name].add(facts.project_id)
        elif kind == "resource":
            ids.update((facts.key.resource_id, owner := owner_of(facts.key.resource_id)))
            if name := facts.metadata.get(NAME):
                named[name].add(owner)

    def of(text: str) -> Resolution:
        if _matches(text, ids):
            return Resolution(kind, text, (text,), False)
        names = _matches(text, named) or [n for n in named if n.casefold() == text.casefold()]
        found = tuple(sorted({each for name in names for each in named[name]}))
        return Resolution(kind, text, found, bool(found))

    return list(map(of, texts))


def _matches(text: str, names: Collection[str]) -> list[str]:
    return [text] if text in names else fitting(names, text)


class Names:
    def __init__(self, series: PlannedSeries) -> None:
        self._series = series

    def resolve(
        self, kind: str, texts: Sequence[str], plan_id: int | None = None
    ) -> list[Resolution]:
        """Resolve against a plan: by default the active one, or else the newest."""
        return self.among(kind, texts, self._series.all_facts(plan_id) if texts else ())

    def among(self, kind: str, texts: Sequence[str], known: Iterable[Facts]) -> list[Resolution]:
        if kind != "project" or not texts:
            return resolve(kind, texts, known, {})
        found = resolve(kind, texts, known, self._series.project_names())
        unknown = [each.text for each in found if not each.ids]
        if unknown and not self._series.knows_project_names():
            raise Unavailable(
                f"Keystone does not answer, so the project {unknown[0]!r} cannot be found by name",
                "Give its id, or try again once Keystone is back",
            )
        return found
