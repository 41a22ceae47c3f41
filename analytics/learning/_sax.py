"""Activity as SAX letters. Letter 0 is flat, and the top letter is a surprise at every tick."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from analytics._arrays import Floats, Letters, Mask

UNKNOWN = 255


@dataclass(frozen=True, eq=False)
class Weeks:
    """Letters by series, week, day and slot."""

    letters: Letters
    alphabet: int

    @property
    def known(self) -> Mask:
        return np.asarray(self.letters != UNKNOWN)

    def activity(self) -> Floats:
        """The middle of what each letter stands for. Both flat and unknown give 0."""
        table = np.zeros(UNKNOWN + 1)
        table[1 : self.alphabet] = ((np.arange(1, self.alphabet) + 0.5) / self.alphabet) ** 2
        return table[self.letters]

    def select(self, series: Mask | slice) -> "Weeks":
        return Weeks(self.letters[series], self.alphabet)


def encode(activity: Floats, alphabet: int) -> Weeks:
    """Encode the mean activity of each slot, given by series, week, day and slot.

    SAX expects normal data and has Gaussian breakpoints. Scaling each series by itself would turn
    idle noise into spikes, so all share one map instead, anchored to the tolerance: the square
    root of activity, which gives a lone spike a letter of its own, as a normal quantile.
    """
    with warnings.catch_warnings():
        # tslearn takes seconds to import, and warns of optional packages that SAX never uses.
        warnings.simplefilter("ignore")
        from tslearn.piecewise import SymbolicAggregateApproximation

    unknown = np.isnan(activity)
    scores = ndtri(np.clip(np.sqrt(np.where(unknown, 0, activity)), 1e-9, 1 - 1e-9))
    # Series-weeks go in as the channels of one row, because tslearn loops over rows in Python.
    channels = scores.reshape(-1, activity.shape[-2] * activity.shape[-1]).T
    sax = SymbolicAggregateApproximation(len(channels), alphabet, scale=False)
    letters = sax.fit_transform(channels[None])[0].T.reshape(activity.shape).astype(np.uint8)
    letters[unknown] = UNKNOWN
    return Weeks(letters, alphabet)
