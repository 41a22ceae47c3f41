import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.metrics import structural_similarity

from analytics.learning._tiers.similarity import similarities, similarity


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10_000),
    slots=st.sampled_from([1, 2, 24, 96]),
    alphabet=st.sampled_from([2, 8, 26]),
    density=st.sampled_from([0, 0.02, 0.5, 1]),
)
def test_the_batched_similarity_equals_scikit_images(seed, slots, alphabet, density):
    random = np.random.default_rng(seed)
    shape = (3, 7, slots)
    weeks = random.integers(0, alphabet, shape) * (random.random(shape) < density)
    centres = np.array([np.zeros(shape[1:]), weeks.mean(0)])
    one_by_one = [[similarity(week, centre, alphabet) for centre in centres] for week in weeks]
    np.testing.assert_allclose(similarities(weeks, centres, alphabet), one_by_one, atol=1e-9)


def test_away_from_the_edges_it_is_plain_structural_similarity():
    one, other = np.zeros((2, 7, 96))
    one[3, 40:50], other[2:5, 45:60] = 7, 3
    plain = structural_similarity(np.pad(one, 1), np.pad(other, 1), win_size=3, data_range=7)
    assert similarity(one, other, 8) == pytest.approx(plain)


def test_a_spike_counts_the_same_at_the_edge_of_the_week():
    flat, monday_midnight, thursday_noon = np.zeros((3, 7, 96))
    monday_midnight[0, 0] = thursday_noon[3, 48] = 7
    assert similarity(flat, monday_midnight, 8) < 0.99
    assert similarity(flat, monday_midnight, 8) == pytest.approx(similarity(flat, thursday_noon, 8))
