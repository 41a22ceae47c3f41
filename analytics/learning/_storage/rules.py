"""Which of a series' polled samples are stored."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from analytics.compute.arrays import Floats
from analytics.compute.jit import compiled
from analytics.history.series import History, SeriesHistory, Shards, meter_steps, regularise
from analytics.learning._storage.correlation import aligned_levels, fit_line
from analytics.presets import Settings
from analytics.profiling import Correlation
from ceilometer_tiered.core import Facts, SeriesKey, owner_of
from ceilometer_tiered.core.plan import Relation, StorageMode, StorageRule
from ceilometer_tiered.core.policy import CHARGED, PolicyMatch, Storage

Rules = Mapping[SeriesKey, StorageRule]

# A follower with fewer samples beside its leader's than this has shown nothing against its line.
_FEWEST_TO_REFIT = 288


def storage_rule(
    tolerance: float, match: PolicyMatch, forced: Storage | None, settings: Settings
) -> StorageRule:
    if (forced or match.policy.storage) is Storage.CONSERVATIVE:
        return StorageRule()
    if CHARGED in match.flags and forced is None:
        return StorageRule(StorageMode.USAGE)
    return StorageRule(StorageMode.ON_CHANGE, settings.deadband * tolerance, settings.keep_alive)


def with_followers(
    rules: Rules, history: History, correlations: Sequence[Correlation], earlier: Rules
) -> dict[SeriesKey, StorageRule]:
    """The rules, with follow in place of on change for the series in the history that gain by it.

    A relation in `earlier` stands while it is still claimed and the history cannot test it.
    """
    claims = _claims((series.facts for series in history), correlations)
    return _follow(rules, history, claims, earlier)


def with_fleet_followers(
    rules: Rules, shards: Shards, correlations: Sequence[Correlation]
) -> dict[SeriesKey, StorageRule]:
    """`with_followers` for a new plan. Only the series that a correlation names are worked on."""
    named: dict[SeriesKey, tuple[StorageRule, list[SeriesKey]]] = {}
    for leader, key in _claims((each.facts for each in shards.extents), correlations):
        if leader in rules and rules[key].keep is StorageMode.ON_CHANGE:
            named.setdefault(leader, (rules[leader], []))
            named.setdefault(key, (rules[key], []))[1].append(leader)
    changed = dict(rules)
    for found in shards.map_with(_follow_in_shard, named, "fitting followers"):
        changed |= found
    return changed


def _follow_in_shard(
    history: History, named: Mapping[SeriesKey, tuple[StorageRule, list[SeriesKey]]]
) -> dict[SeriesKey, StorageRule]:
    claims = sorted((leader, key) for key, (_, leaders) in named.items() for leader in leaders)
    return _follow({key: rule for key, (rule, _) in named.items()}, history, claims, {})


def _follow(
    rules: Rules, history: History, claims: Iterable[tuple[SeriesKey, SeriesKey]], earlier: Rules
) -> dict[SeriesKey, StorageRule]:
    rules = dict(rules)
    recorded = {series.key: series for series in history}
    leading = {
        SeriesKey(key.resource_id, rule.relation.leader)
        for key, rule in rules.items()
        if rule.relation
    }
    for leader, key in claims:
        rule = rules[key]
        if rule.keep is not StorageMode.ON_CHANGE or key in leading:
            continue
        if leader not in rules or rules[leader].relation:
            continue
        levels, step = _levels(recorded.get(leader), recorded[key])
        before = earlier[key].relation if key in earlier else None
        relation = _paying_relation(leader.meter, levels, step, rules[leader], rule)
        untested = (~np.isnan(levels).any(0)).sum() < _FEWEST_TO_REFIT
        if not relation and untested and before and before.leader == leader.meter:
            relation = before
        if relation:
            rules[key] = replace(rule, keep=StorageMode.FOLLOW, relation=relation)
            leading.add(leader)
    return rules


def _claims(
    fleet: Iterable[Facts], correlations: Sequence[Correlation]
) -> list[tuple[SeriesKey, SeriesKey]]:
    """Each leader and follower that a correlation names."""
    by_meter = defaultdict(list)
    for facts in fleet:
        by_meter[facts.key.meter].append(facts)
    claims = set()
    for each in correlations:
        # A selector can name thousands of resources, so exact names are looked up.
        named = set(each.selector.resource)
        globs = tuple(name for name in each.selector.resource if set(name) & set("*?["))
        if_named = replace(each.selector, meter=(), resource=())
        otherwise = replace(if_named, resource=globs)
        for facts in by_meter[each.follower] if each.leader != each.follower else ():
            resource = facts.key.resource_id
            owner = owner_of(resource)
            is_named = not named or resource in named or owner in named
            if (is_named or globs) and (if_named if is_named else otherwise).matches(facts, owner):
                claims.add((SeriesKey(resource, each.leader), facts.key))
    return sorted(claims)


def _levels(leader: SeriesHistory | None, follower: SeriesHistory) -> tuple[Floats, int]:
    """The two series' levels and their step. No levels, unless they are polled in step."""
    if leader is not None and min(len(leader.times), len(follower.times)) > 1:
        steps = set(meter_steps([leader, follower]).values())
        if len(steps) == 1:
            step = steps.pop()
            return aligned_levels([regularise(leader, step), regularise(follower, step)]), step
    return np.empty((2, 0)), 1


def _paying_relation(
    leader: str, levels: Floats, step: int, of_leader: StorageRule, own: StorageRule
) -> Relation | None:
    """The line between the two, if it is good and would have stored less than on change."""
    line = fit_line(levels[0], levels[1])
    if line is None:
        return None
    seen = levels[0]
    if of_leader.keep is StorageMode.ON_CHANGE:
        seen = _on_change(seen, of_leader.deadband, of_leader.keep_alive // step)[0]
    keep_alive = own.keep_alive // step
    following = _count_following(levels[1], line[0] * seen + line[1], own.deadband, keep_alive)
    alone = _on_change(levels[1], own.deadband, keep_alive)[1]
    return Relation(leader, *line) if following < alone else None


@compiled()
def _on_change(levels: Floats, deadband: float, keep_alive: int) -> tuple[Floats, int]:
    """The last stored level at each tick, and how many were stored."""
    shown = np.empty(len(levels))
    kept, kept_at, count = np.nan, 0, 0
    for tick, level in enumerate(levels):
        held = abs(level - kept) <= deadband and tick - kept_at < keep_alive
        if not (held or np.isnan(level)):
            kept, kept_at, count = level, tick, count + 1
        shown[tick] = kept
    return shown, count


@compiled()
def _count_following(levels: Floats, foretold: Floats, deadband: float, keep_alive: int) -> int:
    kept_at, count = -keep_alive, 0
    for tick, level in enumerate(levels):
        held = abs(level - foretold[tick]) <= deadband and tick - kept_at < keep_alive
        if not (held or np.isnan(level)):
            kept_at, count = tick, count + 1
    return count
