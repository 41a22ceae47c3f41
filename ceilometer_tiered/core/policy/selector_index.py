"""Finding the few selectors that match a series among thousands, such as one for each alarm."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Generic, Protocol, TypeVar

from ceilometer_tiered.core import Facts, owner_of
from ceilometer_tiered.core.policy.profile import Globs, Selector


class _Selecting(Protocol):
    @property
    def selector(self) -> Selector: ...


_T = TypeVar("_T", bound=_Selecting)


class SelectorIndex(Generic[_T]):
    def __init__(self, items: Iterable[_T]) -> None:
        self._items = list(items)
        self._general: list[int] = []
        self._by_owner: dict[str, list[int]] = defaultdict(list)
        # The general ones again: by project or meter where they name those, and the rest.
        self._by_project: dict[str | None, list[int]] = defaultdict(list)
        self._by_meter: dict[str, list[int]] = defaultdict(list)
        self._rest: list[int] = []
        for position, item in enumerate(self._items):
            named = () if item.selector.resource_globs else item.selector.resource
            owners = {owner_of(resource) for resource in named}
            for owner in owners:
                self._by_owner[owner].append(position)
            if not owners:
                self._add_general(position, item.selector)

    def _add_general(self, position: int, selector: Selector) -> None:
        self._general.append(position)
        if _are_names(selector.project):
            for project in selector.project:
                self._by_project[project].append(position)
        elif _are_names(selector.meter):
            for meter in selector.meter:
                self._by_meter[meter].append(position)
        else:
            self._rest.append(position)

    def near(self, owners: Iterable[str]) -> list[_T]:
        """In their given order, the items that could match a series of these owners."""
        named = (position for owner in owners for position in self._by_owner.get(owner, ()))
        return [self._items[position] for position in sorted({*self._general, *named})]

    def matching(self, facts: Facts) -> list[_T]:
        if not self._items:
            return []
        owner = owner_of(facts.key.resource_id)
        positions = {
            *self._by_owner.get(owner, ()),
            *self._by_project.get(facts.project_id, ()),
            *self._by_meter.get(facts.key.meter, ()),
            *self._rest,
        }
        items = map(self._items.__getitem__, sorted(positions))
        return [item for item in items if item.selector.matches(facts, owner)]


def _are_names(globs: Globs) -> bool:
    return bool(globs) and not any(mark in glob for glob in globs for mark in "*?[")
