import numpy as np
import pytest

from analytics.history.shards import as_shards
from analytics.learning.features import extract_features
from analytics.learning.sax import UNKNOWN, encode_sax
from tests.support.workloads import job, series, settings_with, ticks


def weeks_of(*days, alphabet=8):
    """A series for each day given, which has that day seven times."""
    return encode_sax(np.array([[[day] * 7] for day in days], float), alphabet)


@pytest.mark.parametrize(
    ("alphabet", "letters"), [(2, [0, 0, 0, 1, 1]), (8, [0, 0, 1, 4, 7]), (26, [0, 2, 3, 15, 25])]
)
def test_letters_rise_with_the_square_root_of_activity(alphabet, letters):
    weeks = weeks_of([0, 0.01, 0.02, 1 / 3, 1], alphabet=alphabet)
    assert weeks.letters[0, 0].tolist() == [letters] * 7


def test_a_series_letters_do_not_depend_on_the_others():
    alone = weeks_of([0, 0.001, 0.1])
    in_company = weeks_of([0, 0.001, 0.1], [1, 1, 1])
    assert alone.letters[0, 0, 0].tolist() == in_company.letters[0, 0, 0].tolist() == [0, 0, 2]


def test_unknown_is_never_a_letter():
    weeks = weeks_of([0, np.nan, 1], [np.nan] * 3)
    assert weeks.letters[:, 0, 0].tolist() == [[0, UNKNOWN, 7], [UNKNOWN] * 3]
    assert weeks.known[0, 0, 0].tolist() == [True, False, True]
    assert not weeks.activity()[1].any()


def test_one_shape_is_flat_below_the_tolerance_and_spiky_above_it():
    large = job("large", ticks(1))
    small = series("small", large.times, large.values / 100)
    weeks = extract_features(as_shards([large, small]), settings_with()).weeks
    assert np.where(weeks.known, weeks.letters, 0).max((1, 2, 3)).tolist() == [7, 0]
