"""Generated policies, polls and faults, beside Gnocchi's own driver. STORIES=500 tells more."""

import os

import pytest

from tests.support.gnocchi_store import Pair
from tests.support.gnocchi_story import policy_for, tell


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", range(int(os.environ.get("STORIES", 15))))
def test_every_answer_is_stocks_to_the_last_bit(tmp_path, monkeypatch, seed):
    # So that a short story fills older chunks too.
    monkeypatch.setattr("gnocchi_tiered.level.RECENT_POINTS", 1 + seed % 4 * 5)

    assert tell(Pair.of(tmp_path, policy_for(seed)), seed, steps=90)
