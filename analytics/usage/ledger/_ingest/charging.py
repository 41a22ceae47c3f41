"""Whether a sample is charged, and how."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from analytics.profile_sources import name_of
from analytics.profiling import Answer, Charge
from analytics.usage._aggregate.readings import ChargeMethod
from analytics.usage._aggregate.units import method_for
from ceilometer_tiered.core import Facts, Kind, SeriesKey, TieredError
from ceilometer_tiered.core.policy import (
    CHARGED,
    Selector,
    SelectorIndex,
    combine_flags,
    matches_any,
)

LOG = logging.getLogger(__name__)

_USUAL = {Kind.CUMULATIVE: "increase", Kind.DELTA: "sum", Kind.GAUGE: "integral"}
_EVIDENCE = "raw_evidence"


@dataclass(frozen=True, slots=True)
class ChargeTerms:
    methods: tuple[ChargeMethod, ...]
    interval: int
    evidence: bool


class Charging:
    """What the profile sources charge. `intervals` maps globs of meters to seconds."""

    def __init__(self, answers: Iterable[Answer], intervals: Mapping[str, int]) -> None:
        answers = list(answers)
        profiles = [p for a in answers for p in a.profiles if p.flags.keys() & {CHARGED, _EVIDENCE}]
        charges = [charge for answer in answers for charge in answer.charges]
        self._profiles, self._charges = SelectorIndex(profiles), SelectorIndex(charges)
        self._intervals = intervals
        selectors = [p.selector for p in profiles] + [charge.selector for charge in charges]
        self.metadata_keys = sorted({key for selector in selectors for key in selector.metadata})
        self.meters = sorted({glob for each in selectors for glob in each.meter or ("*",)})
        self._judge = lru_cache(maxsize=1 << 18)(self._judge_afresh)
        self._methods = lru_cache(maxsize=None)(_method)

    def terms(self, facts: Facts, kind: Kind, unit: str) -> ChargeTerms | None:
        read = tuple((k, facts.metadata[k]) for k in self.metadata_keys if k in facts.metadata)
        return self._judge(facts.key, facts.project_id, read, kind, unit)

    def _judge_afresh(
        self,
        series: SeriesKey,
        project_id: str | None,
        metadata: tuple[tuple[str, str], ...],
        kind: Kind,
        unit: str,
    ) -> ChargeTerms | None:
        facts = Facts(series, project_id, dict(metadata))
        flags, charges = (
            combine_flags(self._profiles.matching(facts)),
            self._charges.matching(facts),
        )
        if not charges and CHARGED not in flags:
            return None
        methods = {
            self._methods(charge.calculation, unit, charge.unit, charge.factor)
            for charge in charges or [Charge(Selector(), _USUAL[kind], factor=None)]
        }
        interval = next(s for g, s in self._intervals.items() if matches_any(series.meter, (g,)))
        return ChargeTerms(tuple(sorted(methods)), interval, _EVIDENCE in flags)


def _method(calculation: str, given: str, wanted: str, factor: Fraction | None) -> ChargeMethod:
    try:
        return method_for(name_of(calculation), given, wanted, factor)
    except TieredError as error:
        # The quantity is right in the unit that its row names, so nothing is lost.
        LOG.warning("Usage is kept in its meter's own unit: %s", error)
        return method_for(name_of(calculation), given, "", None)
