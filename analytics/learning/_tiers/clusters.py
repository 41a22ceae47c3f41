"""Weeks clustered by structural similarity."""

from dataclasses import dataclass

import numpy as np

from analytics.compute.arrays import Floats, Ints, Mask
from analytics.learning._blocks import in_blocks
from analytics.learning._features.expectation import mean_where
from analytics.learning._features.sax import Weeks
from analytics.learning._tiers.similarity import similarities, similarity

UNSEEN = -1

_MOST_WEEKS_FOR_CENTRES = 4000
_ROUNDS = 4
_SAME = 0.97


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
    counted = in_blocks(lambda rows: _counted(weeks.select(rows)), len(weeks), "clustering")
    centres = _find_centres(weeks, counted, most)

    def assign(rows: slice) -> Ints:
        block, seen = weeks.select(rows), counted[rows]
        of_week = np.full(seen.shape, UNSEEN)
        of_week[seen] = _nearest(_fill_unknown(block)[seen], centres, weeks.alphabet)
        return of_week

    likeness = np.eye(len(centres))
    for one, other in zip(*np.triu_indices(len(centres), 1), strict=True):
        score = similarity(centres[one], centres[other], weeks.alphabet)
        likeness[one, other] = likeness[other, one] = score
    return Clusters(in_blocks(assign, len(weeks), "clustering"), likeness)


def _counted(weeks: Weeks) -> Mask:
    coverage = weeks.known.mean((2, 3))
    return np.asarray(coverage >= np.minimum(0.5, coverage.max(1, keepdims=True)))


def _find_centres(weeks: Weeks, counted: Mask, most: int) -> Floats:
    # A fixed seed, so that the same input gives the same plan.
    random = np.random.default_rng(0)
    drawn = np.sort(random.permutation(int(counted.sum()))[:_MOST_WEEKS_FOR_CENTRES])
    series, week = np.argwhere(counted)[drawn].T

    def images(rows: slice) -> Floats:
        filled = _fill_unknown(weeks.select(series[rows]))
        return np.asarray(filled[np.arange(len(filled)), week[rows]])

    sample = in_blocks(images, len(drawn), "clustering")
    centres = _spread_centres(sample, most, weeks.alphabet, random)
    for _ in range(_ROUNDS):
        nearest = _nearest(sample, centres, weeks.alphabet)
        # The flat centre stays flat. The least blur would make it unlike a flat week.
        moved = [sample[nearest == each].mean(0) for each in np.unique(nearest[nearest > 0])]
        centres = np.array([centres[0], *moved])
    return centres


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
    return np.asarray(similarities(images, centres, alphabet).argmax(1))
