"""What polling.yaml and the plan do to each meter, as far as its consumers can tell."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from ceilometer_tiered.config import watchable_pollsters
from ceilometer_tiered.core import STOCK_KINDS, Facts, Kind, SeriesKey
from ceilometer_tiered.core.plan import Assignment, EffectivePlan, Plan, StorageMode
from ceilometer_tiered.core.policy import CHARGED
from ceilometer_tiered.core.sampling import SamplerConfigFactory, is_thinned, watched_keep_alive
from ceilometer_tiered.core.times import DAY, HOUR
from ceilometer_tiered.diagnostics import listing
from gnocchi_tiered import LONGEST_KEEP_ALIVE

# The floor and the keep-alive of the default preset, assumed until there is a plan.
DEFAULT_MAX_GAP = HOUR


@dataclass(frozen=True)
class Meter:
    """One wrapped meter, as its consumers get it.

    `max_gap` is the most seconds between two samples of a series, or 0 if none is sparse.
    `restored_points` is the most points a day that are stored only because they are restored.
    """

    name: str
    kind: Kind
    interval: int | None
    tick: int | None
    max_gap: int
    restored_points: float = 0
    charged: bool = False
    assumed: bool = False

    @property
    def is_counter(self) -> bool:
        return self.kind is Kind.CUMULATIVE

    @property
    def why_not_filled(self) -> str:
        """Why the Gnocchi add-on could not keep its answers within tolerance, if it could not."""
        if self.name not in watchable_pollsters():
            return "no look covers them, so a change between two polls is unknown"
        if self.kind is Kind.DELTA:
            return "they are deltas, whose sums must stay exact"
        if self.max_gap > LONGEST_KEEP_ALIVE:
            return f"a keep-alive is longer than {LONGEST_KEEP_ALIVE // HOUR} h"
        return ""


def as_filled(meters: Iterable[Meter]) -> list[Meter]:
    """The meters as a reader of a Gnocchi with the add-on gets them."""
    return [m if m.why_not_filled else replace(m, max_gap=0, restored_points=0) for m in meters]


def names_of(meters: Iterable[Meter]) -> str:
    return listing(meter.name for meter in meters)


def describe_meters(
    intervals: Mapping[str, int | None] | None,
    tick: int | None,
    plan: Plan | None,
    watches: bool,
    counts: Mapping[SeriesKey, int] | None = None,
) -> list[Meter]:
    """The wrapped meters. A node with no polling.yaml has no intervals, and goes by the plan.

    `counts` says how many series each of the plan's stands for, if not one.
    """
    if plan is None:
        return [
            Meter(name, _stock_kind(name), interval, tick, DEFAULT_MAX_GAP, assumed=True)
            for name, interval in sorted((intervals or {}).items())
        ]
    series = defaultdict(list)
    for key, assignment in plan.series.items():
        series[key.meter].append((assignment, counts[key] if counts else 1))
    return [
        _planned(name, series[name], plan, (intervals or {}).get(name), tick, watches)
        for name in sorted(series if intervals is None else intervals)
    ]


def _stock_kind(name: str) -> Kind:
    return STOCK_KINDS.get(name, Kind.GAUGE)


def _unplanned_gap(name: str, plan: Plan, step: int) -> int:
    """The watch covers a meter that the plan lacks, unless a profile protects all of it."""
    if name not in watchable_pollsters():
        return 0
    configs = SamplerConfigFactory(EffectivePlan(plan), step)
    config = configs.config_for(Facts(SeriesKey("", name)), _stock_kind(name), step, has_look=True)
    return config.keep_alive * step if config.watched else 0


def _planned(
    name: str,
    counted: list[tuple[Assignment, int]],
    plan: Plan,
    interval: int | None,
    tick: int | None,
    watches: bool,
) -> Meter:
    step, series = interval or plan.tick, [each for each, _ in counted]
    shares = {tier: plan.tiers[tier].share(step) for tier in {s.tier for s in series} if tier}
    max_gap, restored_points = (
        _unplanned_gap(name, plan, step) if watches and not series else 0,
        0.0,
    )
    for each, count in counted:
        sent = shares[each.tier] if each.tier else 1.0
        if each.tier:
            max_gap = max(max_gap, plan.tiers[each.tier].floor)
        if each.storage.keep in (StorageMode.ON_CHANGE, StorageMode.FOLLOW):
            max_gap = max(max_gap, each.storage.keep_alive)
            sent = 1 / max(1, each.storage.keep_alive // step)
        if watches and name in watchable_pollsters() and is_thinned(each):
            max_gap = max(max_gap, watched_keep_alive(plan, each, each.tier))
        restored_points += count * (1 - sent) * DAY / step
    return Meter(
        name,
        series[0].kind if series else _stock_kind(name),
        interval,
        tick,
        max_gap if max_gap > step else 0,
        restored_points,
        charged=any(CHARGED in each.flags for each in series),
    )
