"""The demo: tiered against fixed polling, on the synthetic fleet."""

from dataclasses import dataclass, replace

import numpy as np

from analytics.demo._fleet import START, STEP, generate_fleet
from analytics.history._series import History
from analytics.learning._learn import Forced
from analytics.learning._settings import Basis, load_preset
from analytics.replay._player import Track
from analytics.replay._replay import replay
from analytics.replay._savings import Savings, savings
from analytics.replay._score import Score, score
from ceilometer_tiered._core.plan import Plan
from ceilometer_tiered._core.policy import Storage
from ceilometer_tiered._core.times import WEEK, format_duration
from ceilometer_tiered._files.loaders import load_rulebook


@dataclass(frozen=True)
class Outcome:
    policy: str
    savings: Savings
    by_fleet: Score
    by_own: Score


@dataclass(frozen=True)
class Demo:
    history: History
    plan: Plan
    comparison: list[Outcome]


def run_demo() -> Demo:
    """The last two outcomes are the shipped defaults, and the same with storage on change."""
    history = generate_fleet(weeks=5)
    defaults, on_change = (
        replay(history, START + 3 * WEEK, load_preset(), load_rulebook(), Forced(storage=storage))
        for storage in (None, Storage.AGGREGATED)
    )
    tiered = [_outcome("tiered", defaults.tracks), _outcome("and on change", on_change.tracks)]
    # Rounded so that fixed polling has at least as many polls to spend.
    as_cheap = max(2, int(1 / tiered[0].savings.polls))
    fixed = [_fixed(defaults.tracks, every) for every in (1, as_cheap)]
    return Demo(history, defaults.plan, [*fixed, *tiered])


def _outcome(policy: str, tracks: list[Track]) -> Outcome:
    return Outcome(policy, savings(tracks), score(tracks, Basis.FLEET), score(tracks, Basis.OWN))


def _fixed(tracks: list[Track], every: int) -> Outcome:
    masks = [np.arange(track.series.first, track.series.end) % every == 0 for track in tracks]
    thinned = [replace(t, polled=m, stored=m) for t, m in zip(tracks, masks, strict=True)]
    outcome = _outcome(f"every {format_duration(every * STEP)}", thinned)
    # Stock restores nothing.
    return replace(
        outcome, savings=replace(outcome.savings, stored_points=outcome.savings.messages)
    )
