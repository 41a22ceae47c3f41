"""Whether a sample is charged, and how."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from analytics.profile_sources import name_of
from analytics.profiling import Answer, Charge
from analytics.usage.rules.periods import true_kind
from analytics.usage.rules.readings import ChargeMethod, ChargeTerms, Pairs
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
# Kept with every reading, since a mended profile is likely to ask for them.
_ALWAYS_KEPT = (*_STATE_KEYS, "volume_type")


class Verdict(NamedTuple):
    """What the profiles say of a sample. With no interval, none of them is for its series."""

    terms: ChargeTerms
    evidence: bool = False
    running: bool = False
    # The keys of metadata that split its rows.
    grouped: tuple[str, ...] = ()
    # It is not charged only because it lacks a key that a profile asks for.
    lacks_key: bool = False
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
        self, answers: Iterable[Answer], intervals: Mapping[str, int], grouped: Sequence[str] = ()
    ) -> None:
        answers = list(answers)
        given: list[Profile | Charge] = [charge for answer in answers for charge in answer.charges]
        given += [p for a in answers for p in a.profiles if p.flags.keys() & {CHARGED, _EVIDENCE}]
        selectors = [each.selector for each in given]
        self._index = SelectorIndex(
            _ForSeries(replace(each.selector, metadata={}), each.selector.metadata, each)
            for each in given
        )
        self._intervals = intervals
        self._grouped = grouped
        self.metadata_keys = sorted({*_ALWAYS_KEPT, *(k for s in selectors for k in s.metadata)})
        self.meters = sorted({glob for each in selectors for glob in each.meter or ("*",)})
        self.verdict = lru_cache(maxsize=1 << 18)(self._verdict)
        # Many series fall under the same profiles.
        self._decided = lru_cache(maxsize=1 << 14)(self._decide)
        self._methods = lru_cache(maxsize=None)(_method)

    def _verdict(
        self, series: SeriesKey, project_id: str, metadata: Pairs, kind: str, unit: str
    ) -> Verdict:
        near = self._index.matching(Facts(series, project_id or None, {}))
        return self._decided(tuple(near), series.meter, metadata, kind, unit)

    def _decide(
        self, near: tuple[_ForSeries, ...], meter: str, metadata: Pairs, kind: str, unit: str
    ) -> Verdict:
        known = dict(metadata)
        given = [
            each.given
            for each in near
            if all(matches_any(known.get(key), globs) for key, globs in each.metadata.items())
        ]
        profiles = [each for each in given if isinstance(each, Profile)]
        charges = _most_specific([each for each in given if isinstance(each, Charge)])
        flags, kind = combine_flags(profiles), true_kind(meter, kind)
        interval = next(s for g, s in self._intervals.items() if matches_any(meter, (g,)))
        states = [known[key].lower() for key in _STATE_KEYS if key in known]
        running = bool(states) and all(state in _RUNNING for state in states)
        if not charges and CHARGED not in flags:
            lacks_key = any(
                all(matches_any(known[k], globs) for k, globs in e.metadata.items() if k in known)
                for e in near
                if e.metadata.keys() - known.keys()
            )
            terms = ChargeTerms((), interval if near else 0)
            return Verdict(terms, running=running, lacks_key=lacks_key)
        methods: dict[tuple[str, str], ChargeMethod] = {}
        for charge in charges or [Charge(Selector(), _USUAL[kind], factor=None)]:
            method = self._methods(meter, kind, unit, *_asked(charge))
            # Two rows with one label would be taken for one.
            same = methods.setdefault(method[:2], method)
            methods[method[:2]] = min(same, method, key=lambda each: Fraction(each.factor))
        deciding = [e.selector for e in charges] or [
            p.selector for p in profiles if p.flags.get(CHARGED)
        ]
        on_state = all(each.metadata.keys() & _STATE_KEYS for each in deciding)
        terms = ChargeTerms(tuple(sorted(methods.values())), interval, running and on_state)
        grouped = {*self._grouped, *(key for charge in charges for key in charge.metadata)}
        converts = any(charge.unit and charge.factor is None for charge in charges)
        return Verdict(terms, _EVIDENCE in flags, running, tuple(sorted(grouped)), False, converts)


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
