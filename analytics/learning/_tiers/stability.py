"""The stability filter: series whose weeks do not foretell each other get no tier."""

import numpy as np

from analytics.compute.arrays import Floats
from analytics.learning._blocks import in_blocks
from analytics.learning._features.expectation import mean_where
from analytics.learning._features.sax import Weeks
from analytics.learning._tiers.clusters import UNSEEN, Clusters

_ALIKE = 0.8
_CALM = 0.05
_MOST_UNFORESEEN = 0.15


def instabilities(weeks: Weeks, clusters: Clusters) -> list[str]:
    """Why each series is unstable, or '' if it is stable.

    Real weeks seldom all land in one cluster, as a single spike can move one. So unlike clusters
    are not enough: some week must also have been busy when the others gave no warning.
    """
    seen = clusters.of_week != UNSEEN
    pairs = clusters.likeness[clusters.of_week[:, :, None], clusters.of_week[:, None, :]]
    least = np.where(seen[:, :, None] & seen[:, None, :], pairs, 1).min((1, 2))
    by_week = in_blocks(
        lambda rows: _unforeseen_activity(weeks.select(rows)), len(weeks), "judging stability"
    )
    unforeseen = (by_week * seen).max(1)
    return [
        f"unstable: its weeks fall in unlike clusters (similarity {alike:.2f}), and in one of them "
        f"{share:.0%} of ticks brought a change that the others did not foretell"
        if alike < _ALIKE and share > _MOST_UNFORESEEN
        else ""
        for alike, share in zip(least, unforeseen, strict=True)
    ]


def may_be_unstable(weeks: Weeks) -> bool:
    """If not, no clustering would make any of these series unstable."""
    return bool((_unforeseen_activity(weeks) > _MOST_UNFORESEEN).any())


def _unforeseen_activity(weeks: Weeks) -> Floats:
    """Each week's mean activity, counting only times of day that the other weeks found calm."""
    activity, known = weeks.activity(), weeks.known
    totals, counts = activity.sum(2), known.sum(2)
    other_counts = counts.sum(1, keepdims=True) - counts
    others = (totals.sum(1, keepdims=True) - totals) / np.maximum(other_counts, 1)
    calm = (others < _CALM) & (other_counts > 0)
    return mean_where(activity * calm[:, :, None, :], known, (2, 3))
