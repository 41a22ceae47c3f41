"""What tiers add to the watch, and what the watch saves when instances are short-lived.

python -m benchmarks.watch_tiers TRACE --split TIME [--owners N] [--only tiers|lifetimes]
"""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

from prettytable import PrettyTable

from analytics.history.series import between, meter_steps, regularise, span
from analytics.history.sources import read_history
from analytics.learning import Forced, by_owner, learn
from analytics.presets import Basis, load_preset
from analytics.replay import replay, score
from analytics.replay._play import play
from analytics.simulator import AgentOptions
from ceilometer_tiered.core.policy import Storage
from ceilometer_tiered.core.risk import Weights
from ceilometer_tiered.core.times import DAY, parse_time
from ceilometer_tiered.files import load_rule_set

ON_CHANGE = Forced(storage=Storage.AGGREGATED)
TICKS_BETWEEN_LOOKS = 5
LIFETIME = 14 * DAY


def row(name, tracks):
    fleet, own = score(tracks, Basis.FLEET), score(tracks, Basis.OWN)
    between_looks = sum(int((each.polled & ~each.looked).sum()) for each in tracks) / fleet.samples
    shares = between_looks, fleet.stored, fleet.wrong, own.wrong, fleet.unseen
    return [name, *(f"{share:.2%}" for share in shares)]


def tiers(history, split):
    steps = meter_steps(history)
    fleet = [regularise(series, steps[series.key.meter]) for series in history]
    plan = learn(
        between(history, None, split), load_preset("aggressive"), load_rule_set(), ON_CHANGE
    )

    def with_tiers(**changes):
        return replace(plan, tiers={n: replace(t, **changes) for n, t in plan.tiers.items()})

    def without_risk(one):
        never = Weights(-100, *[0] * 10)
        return replace(one, tuning=replace(one.tuning, weights=never, threshold=1000))

    watch = AgentOptions(watch=True)
    yield row("one keep-alive for all", play(with_tiers(keep_alive=None), fleet, split, watch))
    yield row("each tier's keep-alive", play(plan, fleet, split, watch))
    slower = AgentOptions(watch=True, default_interval=TICKS_BETWEEN_LOOKS * plan.tick)
    for name, variant in {
        "neither": without_risk(with_tiers(windows=())),
        "windows": without_risk(plan),
        "risk": with_tiers(windows=()),
        "windows and risk": plan,
    }.items():
        yield row(f"a look in {TICKS_BETWEEN_LOOKS}; {name}", play(variant, fleet, split, slower))


def lifetimes(history, split):
    """Each instance is replaced by a new one every 14 days, and the replacements are staggered."""
    first, last = span(history)
    owners, lives = by_owner(history), []
    for number, owner in enumerate(owners):
        births = range(first - LIFETIME * number // len(owners), last, LIFETIME)
        for life, born in enumerate(births):
            for series in between(owner, born, born + LIFETIME):
                key = series.key._replace(resource_id=f"vm-{number}-life-{life}")
                lives.append(replace(series, facts=replace(series.facts, key=key)))
    lives.sort(key=lambda series: series.key)
    options = AgentOptions(watch=True)
    played = replay(lives, split, load_preset(), load_rule_set(), ON_CHANGE, options=options)
    yield row("instances live 14 days", played.tracks)


def main():
    studies = {"tiers": tiers, "lifetimes": lifetimes}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("trace", type=Path)
    parser.add_argument("--split", type=parse_time, required=True)
    parser.add_argument("--owners", type=int, help="use only so many instances")
    parser.add_argument("--only", choices=studies)
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    owners = by_owner(read_history([args.trace]))[: args.owners]
    history = sorted((series for owner in owners for series in owner), key=lambda each: each.key)
    table = PrettyTable(["", "polls between looks", "sent", "wrong", "wrong, own", "unseen"])
    for name in [args.only] if args.only else studies:
        table.add_rows(list(studies[name](history, args.split)))
    print(table)


if __name__ == "__main__":
    main()
