"""Whether a sample is charged, and how."""

import json
import logging
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from fractions import Fraction
from functools import cache, lru_cache
from typing import NamedTuple

from analytics.profile_sources.answer import Answer, Charge
from analytics.profile_sources.rest import name_of
from analytics.store.tables import hash_of
from analytics.usage.ledger.metadata import EVENT_KEYS, with_names
from analytics.usage.ledger.names import Named
from analytics.usage.resource_types import Meaning, ResourceType, ResourceTypes, shipped_types
from analytics.usage.rules.calculations import find_calculation
from analytics.usage.rules.events import FREE, State
from analytics.usage.rules.periods import true_kind
from analytics.usage.rules.readings import (
    ByState,
    ChargeMethod,
    ChargeTerms,
    Pairs,
    ReadingLabels,
    Revision,
)
from analytics.usage.rules.units import method_for, true_unit
from ceilometer_tiered.core import Facts, Kind, SeriesKey, TieredError
from ceilometer_tiered.core.policy import (
    CHARGED,
    Profile,
    Selector,
    SelectorIndex,
    combine_flags,
    matches_any,
)

LOG = logging.getLogger(__name__)

_USUAL: dict[str, str] = {Kind.CUMULATIVE: "increase", Kind.DELTA: "sum", Kind.GAUGE: "integral"}
_EVIDENCE = "raw_evidence"
_STATE_KEYS = ("status", "state", "vm_state")
_RUNNING = ("active", "running")
_BY_LIFETIME = (Meaning.SIZE, Meaning.PRESENCE)
_HOST_KEYS = ("instance_host", "host")
_FLAVOR_KEYS = ("flavor.name", "flavor_name", "instance_type")


class Verdict(NamedTuple):
    """What the profiles say of a sample. With no interval, none of them is for its series."""

    terms: ChargeTerms
    kind: str
    meaning: str
    running: bool = False
    # It is not charged only because it lacks a key that a profile asks for.
    lacks_key: bool = False
    evidence: bool = False
    # The keys of metadata that split its rows.
    grouped: tuple[str, ...] = ()
    # Its quantity depends on its unit.
    converts: bool = False


@dataclass(frozen=True, eq=False)
class _ForSeries:
    """A profile or charge, with its selector's conditions on metadata set apart."""

    selector: Selector
    metadata: Mapping[str, tuple[str, ...]]
    given: Profile | Charge


class Charging:
    """What the profile sources charge. `intervals` maps globs of meters to seconds."""

    def __init__(
        self,
        answers: Iterable[Answer],
        intervals: Mapping[str, int],
        grouped: Sequence[str] = (),
        types: ResourceTypes | None = None,
    ) -> None:
        answers = list(answers)
        charges = [charge for answer in answers for charge in answer.charges]
        profiles = [p for a in answers for p in a.profiles if p.flags.keys() & {CHARGED, _EVIDENCE}]
        given: list[Profile | Charge] = [*charges, *profiles]
        selectors = [each.selector for each in given]
        self._index = SelectorIndex(
            _ForSeries(replace(each.selector, metadata={}), each.selector.metadata, each)
            for each in given
        )
        self._intervals = intervals
        self._grouped = grouped
        self._asked = {key for each in selectors for key in each.metadata}
        self._split_by = {*grouped, *(key for charge in charges for key in charge.metadata)}
        self._named_meters = tuple(glob for each in selectors for glob in each.meter)
        self.types = types or shipped_types()
        self.meters = sorted({glob for each in selectors for glob in each.meter or ("*",)})
        # The name of each charged profile by its key, and the keys that a sample has matched.
        self.profiles = {_key(p.selector): p.name for p in profiles if p.flags.get(CHARGED)}
        self.matched: set[str] = set()
        self.keys_of = cache(self._keys_of)
        self.telling_keys = cache(self._telling_keys)
        self.names = cache(self._names)
        self.verdict = lru_cache(maxsize=1 << 18)(self._verdict)
        # Many series fall under the same profiles.
        self._decided = lru_cache(maxsize=1 << 14)(self._decide)
        self._methods = cache(_method)

    def asks_for(self, key: str) -> bool:
        """Whether any row depends on this key of metadata."""
        return key in self._asked or key in self._split_by

    def revision(
        self, series: SeriesKey, labels: ReadingLabels, month: int, names: Mapping[Named, str]
    ) -> Revision | None:
        """Today's terms for a stored reading, unless too little of its metadata was kept."""
        resource_type = self.types.of_meter(series.meter)[0]
        known = dict.fromkeys(_FLAVOR_KEYS, labels.flavor) if labels.flavor else {}
        given = tuple(sorted((known | dict(labels.metadata) | dict(labels.matched)).items()))
        metadata = with_names(given, resource_type, names)
        verdict = self.verdict(series, labels.project_id, metadata, labels.kind, labels.unit)
        if verdict.lacks_key or not labels.unit:
            return None
        terms = verdict.terms
        terms = terms._replace(interval=labels.interval) if labels.estimated else terms
        return Revision(month, terms, metadata=with_names(labels.metadata, resource_type, names))

    def _keys_of(self, resource_type: ResourceType) -> tuple[str, ...]:
        """The keys that are kept with a reading: those asked for, and those likely to be."""
        named = resource_type.named
        return tuple(sorted({*self._asked, *resource_type.state_keys, *named, *named.values()}))

    def _telling_keys(self, resource_type: ResourceType) -> tuple[str, ...]:
        """Every key of a poll's metadata that bears on its reading, or holds one that does."""
        wanted = {*self.keys_of(resource_type), *self._split_by, "display_name", *_FLAVOR_KEYS}
        paths = {path for key in wanted for path in resource_type.keys_for(key)}
        sizes = (each.key for each in resource_type.in_metadata[:1])
        others = (*resource_type.polled_keys, *EVENT_KEYS, *_HOST_KEYS, *sizes, "tiered_restored")
        outer = (path[:place] for path in paths for place, mark in enumerate(path) if mark == ".")
        return tuple({*paths, *outer, *others})

    def _names(self, meter: str) -> bool:
        """Whether a profile names the meter, and does not merely leave every meter open."""
        return matches_any(meter, self._named_meters)

    def _verdict(
        self, series: SeriesKey, project_id: str, metadata: Pairs, kind: str, unit: str
    ) -> Verdict:
        near = self._index.matching(Facts(series, project_id or None, {}))
        return self._decided(tuple(near), series.meter, metadata, kind, unit)

    def _decide(
        self, near: tuple[_ForSeries, ...], meter: str, metadata: Pairs, kind: str, unit: str
    ) -> Verdict:
        (resource_type, meaning), known = self.types.of_meter(meter), dict(metadata)
        kind = Kind.CUMULATIVE if meaning == Meaning.LOG else true_kind(meter, kind)
        if meaning == Meaning.PRESENCE and unit == "status":
            unit = resource_type.name
        interval = next(s for g, s in self._intervals.items() if matches_any(meter, (g,)))
        said = [known[key].lower() for key in _STATE_KEYS if key in known]
        running = bool(said) and all(state in _RUNNING for state in said)
        # A size is charged by the state that its events give, so each state is judged here.
        state_keys = {*_STATE_KEYS, *resource_type.state_keys} if meaning in _BY_LIFETIME else set()
        given = [each for each in near if _fits(each, known, resource_type, state_keys)]
        charged = self._charged_by(given, meter, kind, unit)
        by_state: ByState = ()
        if any(each.metadata.keys() & state_keys for each in given):
            by_state = tuple(
                (state, self._charged_by(fitting, meter, kind, unit).methods)
                for state, fitting in _for_each_state(given, known, resource_type, state_keys)
            )
        methods = {m for _, each in by_state for m in each} if by_state else charged.methods
        if not methods:
            lacks_key = any(
                _fits(each, known, resource_type, state_keys | absent)
                for each in near
                if (absent := each.metadata.keys() - known.keys() - state_keys)
            )
            terms = ChargeTerms((), interval if near else 0)
            return Verdict(terms, kind, meaning, running, lacks_key)
        self.matched.update(_key(each.given.selector) for each in given)
        on_state = all(each.metadata.keys() & _STATE_KEYS for each in charged.selectors)
        terms = ChargeTerms(tuple(sorted(methods)), interval, running and on_state, by_state)
        grouped = {*self._grouped, *(key for charge in charged.charges for key in charge.metadata)}
        return Verdict(
            terms,
            kind,
            meaning,
            running,
            evidence=_EVIDENCE in charged.flags,
            grouped=tuple(sorted(grouped)),
            converts=any(
                each.unit and each.factor is None and not find_calculation(name).unit
                for each in charged.charges
                if (name := name_of(each.calculation))
            ),
        )

    def _charged_by(
        self, fitting: Sequence[_ForSeries], meter: str, kind: str, unit: str
    ) -> "_Charged":
        given = [each.given for each in fitting]
        profiles = [each for each in given if isinstance(each, Profile)]
        charges = _most_specific([each for each in given if isinstance(each, Charge)])
        flags = combine_flags(profiles)
        methods: dict[tuple[str, str], ChargeMethod] = {}
        usual = [Charge(Selector(), _USUAL[kind], factor=None)] * (CHARGED in flags)
        for charge in charges or usual:
            method = self._methods(meter, kind, unit, *_asked(charge))
            # Two rows with one label would be taken for one.
            same = methods.setdefault(method[:2], method)
            methods[method[:2]] = min(same, method, key=lambda each: Fraction(each.factor))
        selectors = [each.selector for each in charges] or [
            each.selector for each in profiles if each.flags.get(CHARGED)
        ]
        return _Charged(tuple(sorted(methods.values())), charges, flags, selectors)


class _Charged(NamedTuple):
    methods: tuple[ChargeMethod, ...]
    charges: list[Charge]
    flags: frozenset[str]
    # Of the charges or profiles that decided it.
    selectors: list[Selector]


def _key(selector: Selector) -> str:
    return hash_of(json.dumps(asdict(selector), sort_keys=True))


def _fits(
    each: _ForSeries, known: Mapping[str, str], resource_type: ResourceType, but: Container[str]
) -> bool:
    """Whether the conditions on metadata hold, but for some keys. An id does for its name."""
    return all(
        matches_any(known.get(key), globs)
        or matches_any(known.get(resource_type.named.get(key, key)), globs)
        for key, globs in each.metadata.items()
        if key not in but
    )


def _for_each_state(
    given: Sequence[_ForSeries],
    known: Mapping[str, str],
    resource_type: ResourceType,
    state_keys: Container[str],
) -> Iterator[tuple[str, list[_ForSeries]]]:
    """The profiles and charges that hold in each state, and under "" those for any other."""
    conditions = {
        each: [
            tuple(map(str.lower, globs)) for k, globs in each.metadata.items() if k in state_keys
        ]
        for each in given
    }
    named = {glob for each in conditions.values() for globs in each for glob in globs}
    states = {state for _, state in resource_type.states} | {resource_type.state_in(known), ""}
    for state in sorted(states | set(map(resource_type.state_called, named)) - {State.DELETED}):
        words = resource_type.words_for(state) if state else []
        words += [word for word in named if state and resource_type.state_called(word) == state]
        fitting = [
            each
            for each in given
            if all(any(matches_any(word, globs) for word in words) for globs in conditions[each])
        ]
        is_named = any(conditions[each] and _charges(each.given) for each in fitting)
        if state != State.DELETED:
            yield state, fitting if is_named or state not in FREE else []


def _charges(given: Profile | Charge) -> bool:
    return isinstance(given, Charge) or given.flags.get(CHARGED, False)


def _asked(charge: Charge) -> tuple[str, str, Fraction | None]:
    return name_of(charge.calculation), charge.unit, charge.factor


def _most_specific(charges: Iterable[Charge]) -> list[Charge]:
    """For each calculation, the charges of the selector that says the most."""
    alike = defaultdict(list)
    for charge in charges:
        alike[charge.calculation].append(charge)
    chosen = []
    for each in alike.values():
        best = max((charge.selector for charge in each), key=_specificity)
        chosen += [charge for charge in each if charge.selector == best]
    return chosen


def _specificity(selector: Selector) -> tuple[int, ...]:
    def of(globs: Sequence[str]) -> int:
        """A name outranks any glob, and a longer glob a shorter."""
        lengths = (len(g.strip("*")) if any(m in g for m in "*?[") else 1 << 16 for g in globs)
        return min(lengths, default=0)

    conditions = bool(of(selector.project)) + len(selector.metadata)
    return of(selector.resource), conditions, of(selector.project), of(selector.meter)


def _method(
    meter: str, kind: str, unit: str, calculation: str, wanted: str, factor: Fraction | None
) -> ChargeMethod:
    given = unit if wanted.removesuffix("-hours") == unit else true_unit(meter, unit)
    if kind == Kind.CUMULATIVE and calculation == "p95" and given:
        given += "/s"
        # A counter's unit alone asks for that unit each second.
        wanted += "/s" * (factor is None and bool(wanted) and not wanted.endswith("/s"))
    elif kind == Kind.CUMULATIVE and calculation in ("sum", "min", "max", "mean", "integral"):
        LOG.warning("%s is a counter, so its %s is of readings and not of use", meter, calculation)
    try:
        return method_for(calculation, given, wanted, factor)
    except TieredError as error:
        # The quantity is right in the unit that its row names, so nothing is lost.
        if given:
            LOG.warning("Usage of %s is kept in its meter's own unit: %s", meter, error)
        return method_for(calculation, given, "", None)
