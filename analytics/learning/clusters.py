"""Weeks clustered by structural similarity (SSIM), each as an image of days by slots."""

import numpy as np
from skimage.metrics import structural_similarity

from analytics.common.arrays import Floats, Ints
from analytics.learning.sample import at_most
from analytics.learning.sax import Weeks

_MOST_SERIES, _MOST_WEEKS = 1000, 256
_WINDOW = 3
_SAME = 0.97


def cluster_weeks(weeks: Weeks, most: int) -> list[Ints]:
    """Cluster a sample of the distinct weeks. For each cluster, the series that its weeks are of.

    The first centre is the flat week. The rest are drawn as in k-means++: the less like any
    centre, the likelier.
    """
    rows = at_most(_MOST_SERIES, len(weeks))
    sample = weeks.select(rows)
    coverage = sample.known.mean((2, 3))
    series, week = np.nonzero(coverage >= np.minimum(0.5, coverage.max(1, keepdims=True)))
    distinct = {sample.letters[at].tobytes(): at for at in zip(series, week, strict=True)}
    series, week = np.array(list(distinct.values()))[at_most(_MOST_WEEKS, len(distinct))].T
    images = _fill_unknown(sample.select(series))[np.arange(len(series)), week]
    # A fixed seed, so that the same input gives the same plan.
    random = np.random.default_rng(0)
    scores = [similarities(images, np.zeros_like(images[0]), weeks.alphabet)]
    while len(scores) < most:
        best = np.max(scores, 0)
        odds = np.where(best < _SAME, (1 - best) ** 2, 0)
        if not odds.any():
            break
        centre = images[random.choice(len(images), p=odds / odds.sum())]
        scores.append(similarities(images, centre, weeks.alphabet))
    nearest = np.argmax(scores, 0)
    return [rows[np.unique(series[nearest == each])] for each in np.unique(nearest)]


def similarities(weeks: Floats, centre: Floats, alphabet: int) -> Floats:
    """Each week's SSIM with a centre. They are stacked into one image, which takes one call."""
    stacked = _wrap(weeks)
    pair = stacked, np.broadcast_to(_wrap(centre[None]), stacked.shape)
    _, scores = structural_similarity(
        *(each.reshape(-1, stacked.shape[2]) for each in pair),
        win_size=_WINDOW,
        data_range=alphabet - 1,
        full=True,
    )
    return np.asarray(scores.reshape(stacked.shape)[:, 1:-1, 1:-1].mean((1, 2), float))


def _wrap(weeks: Floats) -> Floats:
    """Add the border that SSIM crops. A day runs into the next, and Sunday into Monday."""
    count, days, slots = weeks.shape
    positions = np.arange(-1, days + 1)[:, None] * slots + np.arange(-1, slots + 1)
    wrapped = weeks.reshape(count, -1).take(positions % (days * slots), axis=1)
    return np.asarray(wrapped, np.float32)


def _fill_unknown(weeks: Weeks) -> Floats:
    """Fill each unknown slot from the same time on the series' other days."""
    known = weeks.known
    daily = (weeks.letters * known).sum((1, 2)) / np.maximum(known.sum((1, 2)), 1)
    return np.where(known, weeks.letters, daily[:, None, None])
