"""What each part of the method buys, and how well a plan does on another history than its own.

    python -m benchmarks.ablation HISTORY --split TIME [--only TEXT] [--owners N] [--skip-polls]

Each row changes one thing, learns again and replays. The tick is the history's step, and the
default interval is five steps, or with --skip-polls one.
"""

import argparse
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np

from analytics.history.series import between
from analytics.history.sources import read_history
from analytics.learning import learn as learning
from analytics.learning import response, tiers
from analytics.learning.engine import PREDICTORS
from analytics.learning.learn import learn
from analytics.learning.presets import TieringMethod, load_preset
from analytics.learning.response import TICKS_AN_INTERVAL
from analytics.learning.sample import by_owner
from analytics.learning.simulator import AgentOptions
from analytics.replay.scoring import score, yardsticks
from analytics.replay.trial import ReplaySetup, play, without_warnings
from ceilometer_tiered.core import owner_of
from ceilometer_tiered.core.plan.model import Response
from ceilometer_tiered.core.times import parse_time
from ceilometer_tiered.files import load_rule_set

OWNERS_A_HOST = 25


def with_tiers(plan, change):
    return replace(plan, tiers={name: change(tier) for name, tier in plan.tiers.items()})


def thinned(history, kept):
    return [
        replace(each, times=each.times[mask], values=each.values[mask], interval=None)
        for each in history
        if (mask := kept(each)).any()
    ]


def variants(setup, options):
    """Each row's name, and what gives its tracks."""
    earlier, base = between(setup.history, None, setup.split), setup.plan

    def played(plan, fleet=setup.fleet, start=setup.split):
        return play(plan, fleet, start, options)

    def learned(history=earlier, **changes):
        return learn(history, replace(setup.settings, **changes), setup.rule_set)

    def without(*names):
        fit, zeros = response.fit_powers, dict.fromkeys(names, 0.0)

        def fit_without(predictors, *rest):
            predictors = predictors.copy()
            predictors[:, [PREDICTORS.index(name) for name in names]] = 0
            return fit(predictors, *rest)

        def default(*powers):
            return Response(*powers) if powers else Response(**zeros)

        with mock.patch.multiple(response, fit_powers=fit_without, Response=default):
            return played(learned())

    def unseeded():
        with mock.patch.object(tiers, "cluster_weeks", return_value=[]):
            return played(learned())

    def on_hosts():
        owners = [owner_of(series.facts.key.resource_id) for series in setup.fleet]
        hosts = np.unique(owners, return_inverse=True)[1] // OWNERS_A_HOST
        tracks = {}
        for host in np.unique(hosts):
            rows = np.flatnonzero(hosts == host)
            tracks |= zip(rows, played(base, [setup.fleet[row] for row in rows]), strict=True)
        return [tracks[row] for row in sorted(tracks)]

    def from_stocks_samples():
        interval = options.default_interval or base.tick
        return thinned(earlier, lambda each: each.times % interval < base.tick)

    def from_own_readings():
        """Those of the weeks before the split, under the plan from stock's samples of them."""
        tracks = played(learned(from_stocks_samples()), start=base.learned.first)
        read = {track.series.facts.key: track.series.times[track.read] for track in tracks}
        return thinned(earlier, lambda each: np.isin(each.times, read[each.key]))

    yield "stock", lambda: played(None)
    yield "the defaults", lambda: played(base)
    for most in (1, 8):
        yield f"--max-tiers {most}", lambda most=most: played(learned(most_tiers=most))
    yield "--method bands", lambda: played(learned(method=TieringMethod.BANDS))
    yield "no SSIM seeds", unseeded
    yield "no windows", lambda: played(with_tiers(base, lambda tier: replace(tier, windows=())))
    yield "the default response", lambda: played(learned(fit_weights=False))
    for names in (("pattern",), ("siblings",), ("departure",), ("last_step", "short", "long")):
        yield f"no {', '.join(names)}", lambda names=names: without(*names)
    yield f"an agent for each {OWNERS_A_HOST} instances", on_hosts
    yield "every instance new: the general tier", lambda: played(replace(base, series={}))
    yield "learned from stock's samples", lambda: played(learned(from_stocks_samples()))
    yield "learned from the tiers' own readings", lambda: played(learned(from_own_readings()))


def reusing_features():
    """Most rows differ only after the features are extracted, which takes half the time."""
    extract, known = learning.extract_features, {}

    def extract_once(shards, settings):
        samples = sum(each.samples for each in shards.extents)
        if samples not in known:
            known[samples] = extract(shards, settings)
        return known[samples]

    return mock.patch.object(learning, "extract_features", extract_once)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("history", nargs="+", type=Path, metavar="HISTORY")
    parser.add_argument("--split", type=parse_time, required=True, metavar="TIME")
    parser.add_argument("--budget", type=float, default=load_preset().budget)
    parser.add_argument("--skip-polls", action="store_true")
    parser.add_argument("--only", action="append", metavar="TEXT", help="rows with this text")
    parser.add_argument("--owners", type=int, help="only so many instances")
    args = parser.parse_args()
    owners = by_owner(read_history(args.history))[: args.owners]
    history = sorted((series for owner in owners for series in owner), key=lambda each: each.key)
    settings = replace(load_preset(), budget=args.budget)
    setup = ReplaySetup(history, args.split, settings, load_rule_set())
    print("| Change | Readings | Spikes unseen |\n|---|---|---|")
    with without_warnings(), reusing_features():
        interval = 0 if args.skip_polls else TICKS_AN_INTERVAL * setup.plan.tick
        options = AgentOptions(True, interval, args.skip_polls)
        limits = cache(lambda: yardsticks(play(None, setup.fleet, args.split, options)))
        for name, variant in variants(setup, options):
            if not args.only or any(text in name for text in args.only):
                got = score(variant(), limits())
                print(f"| {name} | {got.polls:.1%} | {got.unseen:.2%} |", flush=True)


if __name__ == "__main__":
    main()
