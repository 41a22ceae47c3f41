"""What each step and each addition buys, and how the settings matter.

    python -m benchmarks.ablation HISTORY --split TIME --budget 0.21 [--only TEXT] [--owners N]

Each row changes one thing, learns again and replays with on-change storage. All but the first keep
their plan throughout, so compare them with the second.
"""

import argparse
import contextlib
from dataclasses import replace
from functools import partial
from unittest import mock

import numpy as np

from analytics.history.sources import open_history
from analytics.learning import Forced, _learn
from analytics.learning._risk import calibration
from analytics.learning._tiers import placement
from analytics.learning._tiers.clusters import Clusters
from analytics.presets import Search, TieringMethod, load_preset
from analytics.replay import replay, score, without_warnings
from analytics.replay._play import play
from analytics.simulator._engine import PREDICTORS
from ceilometer_tiered.core import owner_of
from ceilometer_tiered.core.policy import Storage
from ceilometer_tiered.core.times import parse_time
from ceilometer_tiered.files import load_rule_set

OWNERS_A_HOST = 25


def run(history, split, settings, *patches, relearn=False):
    with contextlib.ExitStack() as stack:
        for patch in patches:
            stack.enter_context(patch)
        forced = Forced(storage=Storage.AGGREGATED)
        return replay(history, split, settings, load_rule_set(), forced, relearn=relearn)


def without_predictors(*names):
    """The others are fitted without them, and the threshold is found again."""
    fit = calibration.fit_weights

    def fit_without(predictors, *rest):
        predictors[:, [PREDICTORS.index(name) for name in names]] = 0
        return replace(fit(predictors, *rest), **dict.fromkeys(names, 0.0))

    return mock.patch.object(calibration, "fit_weights", fit_without)


def on_hosts(played, split, budget_weights):
    """The same plan, with an agent and so a budget controller for each few owners."""
    plan, fleet = played.plan, [track.series for track in played.tracks]
    if not budget_weights:
        plan = replace(plan, tuning=replace(plan.tuning, appetites=()))
    owners = [owner_of(series.facts.key.resource_id) for series in fleet]
    hosts = np.unique(owners, return_inverse=True)[1] // OWNERS_A_HOST
    groups = ([fleet[each] for each in np.flatnonzero(hosts == host)] for host in np.unique(hosts))
    return replace(played, tracks=[track for each in groups for track in play(plan, each, split)])


def variants(history, split, base):
    def setting(**changes):
        return partial(run, history, split, replace(base, **changes))

    def searching(**changes):
        return setting(change_points=replace(base.change_points, **changes))

    plain = setting()
    stable = mock.patch.object(placement, "instabilities", lambda weeks, _: [""] * len(weeks))
    unseeded = mock.patch.object(Clusters, "usual", lambda self: np.zeros(len(self.of_week), int))
    yield "the defaults", partial(plain, relearn=True)
    yield "no demotion or relearning", plain
    yield "no stability filter", partial(plain, stable)
    yield "no SSIM seeds", partial(plain, unseeded)
    yield "variance bands", setting(method=TieringMethod.BANDS)
    yield "default weights", setting(fit_weights=False)
    yield "an hourly floor", setting(longest_floor=base.floor)
    yield "no daily profile", partial(plain, without_predictors("habit"))
    yield "no intra-hour profile", partial(plain, without_predictors("rhythm"))
    for name in ("wait", "departure", "coupling", "lasting"):
        yield f"no {name}", partial(plain, without_predictors(name))
    yield "no recent activity", partial(plain, without_predictors("last_step", "short", "long"))
    yield "no siblings", partial(plain, without_predictors("siblings", "coupling"))
    yield "an agent a host", lambda: on_hosts(plain(), split, budget_weights=True)
    yield (
        "an agent a host, no budget weights",
        lambda: on_hosts(plain(), split, budget_weights=False),
    )
    for most in (1, 8, 64):
        yield f"at most {most} tiers", setting(most_tiers=most)
    for alphabet in (3, 26):
        yield f"alphabet {alphabet}", setting(alphabet=alphabet)
    for slot in (300, 3600):
        yield f"slot {slot}", setting(slot=slot)
    for penalty in (1e-6, 0.5, 5):
        yield f"penalty {penalty:g}", searching(penalty=penalty)
    for window in (4, 16):
        yield f"window search {window}", searching(search=Search.WINDOW, window=window)


def reusing_features():
    """Most rows differ only after the features are extracted, which takes half the time."""
    extract, known = _learn.extract_features, {}

    def extract_once(shards, settings):
        key = settings.change_points, settings.slot, settings.alphabet
        if key not in known:
            known.clear()
            known[key] = extract(shards, settings)
        return known[key]

    return mock.patch.object(_learn, "extract_features", extract_once)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("history", nargs="+", metavar="HISTORY")
    parser.add_argument("--split", type=parse_time, required=True, metavar="TIME")
    parser.add_argument("--budget", type=float, default=0.21)
    parser.add_argument("--only", action="append", metavar="TEXT", help="rows with this text")
    parser.add_argument("--owners", type=int, help="only the first few; the window search is slow")
    args = parser.parse_args()
    history = open_history(args.history, session=None).read(None, None, None)
    owners = sorted({owner_of(series.key.resource_id) for series in history})[: args.owners]
    history = [series for series in history if owner_of(series.key.resource_id) in owners]
    print("| Change | Polls | Anomalies missed | Stale |\n|---|---|---|---|")
    with without_warnings(), reusing_features():
        base = replace(load_preset(), budget=args.budget)
        for name, variant in variants(history, args.split, base):
            if any(text in name for text in args.only) if args.only else "window" not in name:
                got = score(variant().tracks)
                cells = f"{got.polls:.1%} | {got.missed_of_anomalies:.2%} | {got.stale:.3%}"
                print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
