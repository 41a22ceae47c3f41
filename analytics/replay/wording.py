"""A plan's expected figures in words, for the command line and the console alike."""

from collections.abc import Mapping
from typing import Any

from ceilometer_tiered.core.text import percent, plural


def preview_in_words(preview: Mapping[str, Any] | None) -> list[str]:
    """Empty if nothing is known, as of a plan with too little history or of an earlier release."""
    known = {name: each for name, each in (preview or {}).items() if each is not None}
    sentences = []
    if {"readings", "unseen", "unseen_by_stock"} <= known.keys():
        sentences.append(
            f"With {known['readings']:.2g} times stock's readings, the tiers are expected to miss "
            f"{percent(known['unseen'])} of spikes, where stock misses "
            f"{percent(known['unseen_by_stock'])}."
        )
    if {"skip_polls", "skip_wrong"} <= known.keys():
        sums = known.get("skip_sum_error")
        sentences.append(
            f"On hosts that skip polls, it would make {percent(known['skip_polls'])} of stock's. "
            f"A reader would be wrong at {percent(known['skip_wrong'])} of samples"
            + ("." if sums is None else f", and a sum over many instances by {percent(sums)}.")
        )
    if known.get("stored", 1) < 1 and "stored_wrong" in known:
        sentences.append(
            f"Aggregated storage would keep {percent(known['stored'])} of stock's values, and a "
            f"reader would be wrong at {percent(known['stored_wrong'])} of samples."
        )
    if sentences:
        sentences.append(
            f"These figures replay {plural(known['series'], 'series', 'series')} over "
            f"{known['days']:.3g} days that the plan learned from, so they are optimistic."
        )
    return sentences
