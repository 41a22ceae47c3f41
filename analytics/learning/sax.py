"""Activity as SAX letters. Letter 0 is flat; the top one passes the tolerance at every tick."""

import threading
import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from analytics.common.arrays import Floats, Ints, Letters, Mask

UNKNOWN = 255
# Threads that catch warnings at the same time restore each other's filters.
_IMPORTING = threading.Lock()


@dataclass(frozen=True, eq=False)
class Weeks:
    """Letters by series, week, day and slot."""

    letters: Letters
    alphabet: int

    def __len__(self) -> int:
        return len(self.letters)

    @property
    def known(self) -> Mask:
        return np.asarray(self.letters != UNKNOWN)

    def activity(self) -> Floats:
        """The middle of what each letter stands for. Both flat and unknown give 0."""
        table = np.zeros(UNKNOWN + 1)
        table[1 : self.alphabet] = ((np.arange(1, self.alphabet) + 0.5) / self.alphabet) ** 2
        return table[self.letters]

    def select(self, series: Mask | Ints | slice) -> "Weeks":
        return Weeks(self.letters[series], self.alphabet)


def encode_sax(activity: Floats, alphabet: int) -> Weeks:
    """Encode the mean activity of each slot, given by series, week, day and slot.

    SAX expects normal data and has Gaussian breakpoints. Scaling each series by itself would turn
    idle noise into spikes, so all share one map instead, anchored to the tolerance: the square
    root of activity, which gives a lone spike a letter of its own, as a normal quantile.
    """
    letters = np.isnan(activity) * np.uint8(UNKNOWN)
    # Most slots are flat, and need no work.
    if (active := activity > 0).any():
        scores = ndtri(np.clip(np.sqrt(activity[active]), 1e-9, 1 - 1e-9))
        letters[active] = _transform(scores, alphabet)
    return Weeks(letters, alphabet)


def _transform(scores: Floats, alphabet: int) -> Letters:
    # tslearn takes seconds to import, and warns of optional packages that SAX never uses.
    with _IMPORTING, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from tslearn.piecewise import SymbolicAggregateApproximation

    # It loops in Python over series and segments, but takes all channels at once.
    sax = SymbolicAggregateApproximation(n_segments=1, alphabet_size_avg=alphabet, scale=False)
    return np.asarray(sax.fit_transform(scores.reshape(1, 1, -1)), np.uint8).ravel()
