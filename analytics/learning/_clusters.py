"""Weeks clustered by structural similarity."""

from dataclasses import dataclass

import numpy as np

from analytics._arrays import Floats, Ints
from analytics.learning._expectation import mean_where
from analytics.learning._sax import Weeks
from analytics.learning._similarity import similarities, similarity

UNSEEN = -1

_MOST_WEEKS_FOR_CENTRES = 4000
_ROUNDS = 4
_SAME = 0.97
_CHUNK = 2000


@dataclass(frozen=True, eq=False)
class Clusters:
    """The cluster of each series' each week, and the similarity between every two clusters."""

    of_week: Ints
    likeness: Floats

    def usual(self) -> Ints:
        """The cluster that most of each series' weeks landed in."""
        votes = self.of_week[:, :, None] == np.arange(len(self.likeness))
        return np.asarray(votes.sum(1).argmax(1))


def cluster_weeks(weeks: Weeks, most: int) -> Clusters:
    coverage = weeks.known.mean((2, 3))
    counted = coverage >= np.minimum(0.5, coverage.max(1, keepdims=True))
    images = _fill_unknown(weeks)[counted]
    # A fixed seed, so that the same input gives the same plan.
    random = np.random.default_rng(0)
    sample = images[np.sort(random.permutation(len(images))[:_MOST_WEEKS_FOR_CENTRES])]
    centres = _spread_centres(sample, most, weeks.alphabet, random)
    for _ in range(_ROUNDS):
        nearest = _nearest(sample, centres, weeks.alphabet)
        # The flat centre stays flat. The least blur would make it unlike a flat week.
        moved = [sample[nearest == each].mean(0) for each in np.unique(nearest[nearest > 0])]
        centres = np.array([centres[0], *moved])
    of_week = np.full(counted.shape, UNSEEN)
    of_week[counted] = _nearest(images, centres, weeks.alphabet)
    likeness = np.eye(len(centres))
    for one, other in zip(*np.triu_indices(len(centres), 1), strict=True):
        score = similarity(centres[one], centres[other], weeks.alphabet)
        likeness[one, other] = likeness[other, one] = score
    return Clusters(of_week, likeness)


def _fill_unknown(weeks: Weeks) -> Floats:
    """Fill each unknown slot from the series' other weeks, or else from its other days."""
    letters, known = weeks.letters.astype(float), weeks.known
    daily = mean_where(letters, known, (1, 2))[:, None]
    usual = np.where(known.any(1), mean_where(letters, known, (1,)), daily)
    return np.where(known, letters, usual[:, None])


def _spread_centres(
    images: Floats, most: int, alphabet: int, random: np.random.Generator
) -> Floats:
    """A flat week, then weeks drawn as in k-means++: the less like any centre, the likelier."""
    centres = [np.zeros_like(images[0])]
    best = np.full(len(images), -1.0)
    while len(centres) < most:
        best = np.maximum(best, similarities(images, centres[-1][None], alphabet)[:, 0])
        odds = np.where(best < _SAME, (1 - best) ** 2, 0)
        if not odds.any():
            break
        centres.append(images[random.choice(len(images), p=odds / odds.sum())])
    return np.array(centres)


def _nearest(images: Floats, centres: Floats, alphabet: int) -> Ints:
    chunks = (images[start : start + _CHUNK] for start in range(0, len(images), _CHUNK))
    return np.concatenate([similarities(chunk, centres, alphabet).argmax(1) for chunk in chunks])
