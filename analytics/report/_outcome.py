"""What a way of polling saved and missed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from analytics.learning._settings import Basis
from analytics.playback._stage import Track
from analytics.replay._savings import Savings, savings
from analytics.replay._score import Score, score


@dataclass(frozen=True)
class Outcome:
    savings: Savings
    by_fleet: Score
    by_own: Score


def outcome_of(tracks: Sequence[Track]) -> Outcome:
    return Outcome(savings(tracks), score(tracks, Basis.FLEET), score(tracks, Basis.OWN))


def as_cheap_as(outcome: Outcome) -> int:
    """Ticks between fixed polls, rounded so that fixed polling has at least as many to spend."""
    return int(1 / outcome.savings.polls) if outcome.savings.polls else 1


def fixed_polling(tracks: Sequence[Track], every: int) -> Outcome:
    """Stock Ceilometer with a longer interval. It sends what it polls, and restores nothing."""
    masks = [np.arange(track.series.first, track.series.end) % every == 0 for track in tracks]
    thinned = zip(tracks, masks, strict=True)
    outcome = outcome_of([Track(each.series, each.start, mask, mask) for each, mask in thinned])
    left = outcome.savings
    return replace(outcome, savings=replace(left, stored_points=left.messages))
