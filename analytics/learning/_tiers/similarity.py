"""Structural similarity (SSIM) between weeks, each an image of days by slots."""

import numpy as np
from skimage.metrics import structural_similarity

from analytics.compute.arrays import Floats
from analytics.compute.jit import compiled

_WINDOW = 3
_CELLS = _WINDOW * _WINDOW
# scikit-image's constants.
_LUMINANCE_K, _CONTRAST_K = 0.01, 0.03


def similarity(one: Floats, other: Floats, alphabet: int) -> float:
    wrapped = _wrap(np.stack([one, other]))
    return float(structural_similarity(*wrapped, win_size=_WINDOW, data_range=alphabet - 1))


def similarities(weeks: Floats, centres: Floats, alphabet: int) -> Floats:
    """`similarity` for every week and centre at once, about a hundred times as fast."""
    return np.asarray(_compare_all(_wrap(weeks), _wrap(centres), float(alphabet - 1)))


def _wrap(weeks: Floats) -> Floats:
    """Add the border that SSIM crops. A day runs into the next, and Sunday into Monday."""
    count, days, slots = weeks.shape
    positions = np.arange(-1, days + 1)[:, None] * slots + np.arange(-1, slots + 1)
    return np.asarray(weeks.reshape(count, -1).take(positions % (days * slots), axis=1), float)


@compiled(fastmath=True)
def _window_means(image: Floats, other: Floats, sums: Floats, means: Floats) -> None:
    """The mean of the product of two wrapped images, in the window round each slot."""
    for day in range(means.shape[0]):
        for slot in range(image.shape[1]):
            sums[slot] = (
                image[day, slot] * other[day, slot]
                + image[day + 1, slot] * other[day + 1, slot]
                + image[day + 2, slot] * other[day + 2, slot]
            )
        for slot in range(means.shape[1]):
            means[day, slot] = (sums[slot] + sums[slot + 1] + sums[slot + 2]) / _CELLS


@compiled(fastmath=True, error_model="numpy")
def _compare_all(weeks: Floats, centres: Floats, data_range: float) -> Floats:
    days, slots = weeks.shape[1] - 2, weeks.shape[2] - 2
    luminance = (_LUMINANCE_K * data_range) ** 2
    contrast = (_CONTRAST_K * data_range) ** 2
    unbiased = _CELLS / (_CELLS - 1)
    ones, sums = np.ones((days + 2, slots + 2)), np.empty(slots + 2)
    # Each holds the window means of an image, then those of its square.
    of_centres = np.empty((len(centres), 2, days, slots))
    of_week = np.empty((2, days, slots))
    product = np.empty((days, slots))
    for centre in range(len(centres)):
        _window_means(centres[centre], ones, sums, of_centres[centre, 0])
        _window_means(centres[centre], centres[centre], sums, of_centres[centre, 1])

    scores = np.empty((len(weeks), len(centres)))
    for week in range(len(weeks)):
        _window_means(weeks[week], ones, sums, of_week[0])
        _window_means(weeks[week], weeks[week], sums, of_week[1])
        for centre in range(len(centres)):
            _window_means(weeks[week], centres[centre], sums, product)
            total = 0.0
            for day in range(days):
                for slot in range(slots):
                    x, y = of_week[0, day, slot], of_centres[centre, 0, day, slot]
                    power = x * x + y * y
                    squares = of_week[1, day, slot] + of_centres[centre, 1, day, slot]
                    covariance = unbiased * (product[day, slot] - x * y)
                    total += (
                        (2 * x * y + luminance)
                        * (2 * covariance + contrast)
                        / ((power + luminance) * (unbiased * (squares - power) + contrast))
                    )
            scores[week, centre] = total / (days * slots)
    return scores
