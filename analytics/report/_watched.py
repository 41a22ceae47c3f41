"""What the watch and the Gnocchi add-on would save, and why that may be little."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

from analytics.replay import Replay, ReplaySetup, sum_errors, without_warnings
from analytics.report._outcome import Outcome, outcome_of
from analytics.report._sample import Coverage, margin_of_error
from analytics.report._series import Untiered
from analytics.report._stored_bytes import StoredBytes, stored_bytes
from analytics.simulator import AgentOptions
from analytics.text import percent

SUMS_OVER = (10, 100)
# With more than this share of stock's left, the report says why.
_LITTLE_SAVED = 0.5
_METERS_NAMED = 3
_REMEDIES = {
    "policy": "Check --profiles and --policies",
    "too short": "Give a longer history, or a later --split",
    "not in the plan": "Give a later --split",
    "too gappy": "Check the steps and gaps with 'tierctl history show'",
    "too slow": "Export at a finer --granularity, or give a --preset with a longer floor",
    "unstable": "Try --method bands, which tiers them too",
    "ended": "Leave out the older part with --since",
}


@dataclass(frozen=True)
class WatchedOutcome:
    """The replay with the watch. `margin` is that of the share sent, if it is of a sample."""

    outcome: Outcome
    size: StoredBytes
    # By the number of instances in a sum, each meter's 95th percentile of the error.
    sums: dict[int, dict[str, float]]
    margin: float | None
    advice: str


def with_the_watch(
    trial: ReplaySetup, unwatched: Replay, coverage: Coverage | None
) -> WatchedOutcome:
    # Relearning has given its warnings once already.
    with without_warnings():
        played = trial.run_again(unwatched, AgentOptions(watch=True))
    outcome = outcome_of(played.tracks)
    return WatchedOutcome(
        outcome,
        stored_bytes(played.tracks),
        {owners: found for owners in SUMS_OVER if (found := sum_errors(played.tracks, owners))},
        margin_of_error(played.tracks, attrgetter("stored"), coverage),
        _why_much_is_sent(played) if outcome.savings.messages > _LITTLE_SAVED else "",
    )


def _why_much_is_sent(played: Replay) -> str:
    """The cause of most of the samples that are sent, and what would help."""
    causes: Counter[str] = Counter()
    meters: Counter[str] = Counter()
    for track in played.tracks:
        key, sent = track.series.facts.key, int(track.stored[track.start :].sum())
        planned = played.plan.series.get(key)
        kind = planned.reason.partition(":")[0] if planned and not planned.tier else ""
        causes[kind if kind in ("policy", "too slow") else ""] += sent
        meters[key.meter] += sent
    cause = causes.most_common(1)[0][0]
    if cause == "policy":
        return f"Most of what is sent is of series that a profile protects. {_REMEDIES[cause]}."
    if cause:
        return f"The samples are too far apart for the keep-alive to skip any. {_REMEDIES[cause]}."
    busiest = ", ".join(meter for meter, _ in meters.most_common(_METERS_NAMED))
    return (
        f"The series leave their tolerance at most samples, above all those of {busiest}. "
        "Give a --preset file with a wider tolerance, or --assume-type if one is a counter."
    )


def why_much_is_polled(outcome: Outcome, untiered: Sequence[Untiered], budget: float) -> str:
    """Without the watch: the cause of most of the polls and what would help, if there are many."""
    if outcome.savings.polls <= _LITTLE_SAVED:
        return ""
    polls = outcome.savings.polls * outcome.by_fleet.samples
    if 2 * sum(group.polls for group in untiered) < polls:
        if budget > _LITTLE_SAVED:
            return f"The budget is {percent(budget)} of stock's polls. Give a smaller --budget."
        return "Many series drifted from their tiers after the split. Try a later --split."
    most = max(untiered, key=attrgetter("polls"))
    remedy = _REMEDIES.get(most.kind, "See 'tierctl explain'")
    return f"Most polls are of series at full sampling, as “{most.accounts[0].reason}”. {remedy}."
