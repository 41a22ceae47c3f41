import numpy as np
import pytest
from skimage.metrics import structural_similarity

from analytics.learning.clusters import cluster_weeks, similarities
from analytics.learning.sax import encode_sax


@pytest.mark.parametrize("slots", [1, 2, 96])
def test_weeks_that_are_compared_at_once_score_as_they_do_alone(slots):
    random = np.random.default_rng(0)
    weeks = random.integers(0, 8, (4, 7, slots)) * (random.random((4, 7, slots)) < 0.3)
    alone = [similarities(week[None], weeks.mean(0), 8)[0] for week in weeks]
    np.testing.assert_allclose(similarities(weeks, weeks.mean(0), 8), alone, atol=1e-4)


def test_away_from_the_edges_it_is_plain_structural_similarity():
    one, other = np.zeros((2, 7, 96))
    one[3, 40:50], other[2:5, 45:60] = 7, 3
    plain = structural_similarity(np.pad(one, 1), np.pad(other, 1), win_size=3, data_range=7)
    assert similarities(one[None], other, 8) == pytest.approx([plain], abs=1e-4)


def test_a_spike_counts_the_same_at_the_edge_of_the_week():
    flat, *spiked = np.zeros((3, 7, 96))
    spiked[0][0, 0] = spiked[1][3, 48] = 7
    monday_midnight, thursday_noon = similarities(np.array(spiked), flat, 8)
    assert monday_midnight == pytest.approx(thursday_noon)
    assert monday_midnight < 0.99


def test_like_weeks_fall_in_one_cluster():
    activity = np.zeros((5, 1, 7, 96))
    activity[1, ..., 4:12], activity[2, ..., 4:12] = 1, 0.7
    activity[3, ..., 40:70], activity[4, ..., 40:70] = 1, 0.7
    clusters = cluster_weeks(encode_sax(activity, 8), 3)
    assert sorted(each.tolist() for each in clusters) == [[0], [1, 2], [3, 4]]
