"""A report's three findings in a few sentences, for its page and for the terminal."""

from typing import NamedTuple

from analytics.report.findings import Findings, Outcome
from ceilometer_tiered.core.text import percent, plural
from ceilometer_tiered.core.times import format_duration


class Chapter(NamedTuple):
    heading: str
    sentences: list[str]


def tell(findings: Findings) -> tuple[Chapter, Chapter, Chapter]:
    """What is saved with nothing lost, what the tiers then see, and what giving up detail adds."""
    bus, size = findings.bus, findings.size
    saved = (
        "Every sample of stock's still arrives, with the same value at the same time. Sent as one "
        f"message a host, they take {percent(bus.batches / bus.stock)} of stock's bytes on the bus."
    )
    skipping = (
        f"--skip-polls would make {percent(findings.skipping.by_fleet.polls)} of stock's polls. "
        + _lost(findings.skipping)
    )
    aggregating = (
        f"Aggregated storage would take {percent(size.aggregated / size.stock)} of stock's bytes "
        f"in Gnocchi's format. {_lost(findings.aggregating)}"
    )
    return (
        Chapter("Saved, with nothing lost", [saved]),
        Chapter("What the tiers see that stock misses", _seen(findings)),
        Chapter("What giving up detail would add", [skipping, aggregating]),
    )


def _seen(findings: Findings) -> list[str]:
    stock, tiered = findings.stock.by_fleet, findings.tiered.by_fleet
    interval, tick = map(format_duration, (findings.replayed_interval, findings.steps[0]))
    margin = f" (± {findings.readings_margin:.2f})" if findings.readings_margin else ""
    times = findings.replayed_interval // findings.steps[0]
    seen = (
        f"Of {plural(tiered.anomalies, 'spike')}, stock's poll every {interval} shows "
        f"{percent(1 - stock.unseen)}, and the tiers show {percent(1 - tiered.unseen)}."
        if tiered.anomalies
        else "No series had a spike in the time replayed."
    )
    cost = (
        f"The tiers take {findings.readings:.1f}{margin} times stock's readings. Polling "
        f"everything every {tick} would take {times} times."
    )
    stand_in = (
        f"This history has nothing between its samples, so {tick} stood in for the tick, and "
        f"{interval} for the default interval. An export at a finer step would show the real gain."
    )
    return [f"{seen} {cost}", *[stand_in] * findings.is_stand_in]


def _lost(outcome: Outcome) -> str:
    wrong = outcome.by_fleet.wrong
    lost = (
        f"{percent(wrong)} of samples would be off by more than the tolerance"
        if wrong
        else "No sample would be off by more than the tolerance"
    )
    if outcome.worst_sum is None:
        return f"{lost}."
    return (
        f"{lost}, and one sum in twenty over ten instances by {percent(outcome.worst_sum)} or "
        "more, for the worst meter."
    )
