"""The page's charts, from its findings."""

import numpy as np
from markupsafe import Markup

from analytics.charts import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    Axis,
    Bar,
    ChartLine,
    Dot,
    LineChart,
    bar_chart,
    fast_minutes,
    linear_axis,
    log_axis,
    time_axis,
    week_heat_map,
)
from analytics.report._findings import Findings
from analytics.report._fleet import TierWeek
from analytics.report._outcome import Curve, Outcome
from analytics.report._watched import WatchedOutcome
from analytics.text import percent


def savings_bars(findings: Findings, restoring: bool) -> Markup:
    left = findings.tiered.savings
    shares = {
        "Polls": left.polls,
        "libvirt calls": left.calls,
        "Messages": left.messages,
        "Stored points": left.stored_points if restoring else left.stored_points_without_restoring,
    }
    return _bars(shares)


def watched_bars(watched: WatchedOutcome) -> Markup:
    sent, size = watched.outcome.savings.messages, watched.size
    return _bars(
        {
            "Samples sent": sent,
            "Points stored": watched.outcome.by_fleet.delivered,
            "Bytes at rest": size.sparse / size.stock,
            "Pipeline's CPU, estimated": sent,
        }
    )


def _bars(shares: dict[str, float]) -> Markup:
    bars = [
        Bar(name, share, f"{percent(share)} left", BLUE)
        if share < 1
        else Bar(name, 1, "no saving", GREY)
        for name, share in shares.items()
    ]
    return bar_chart(bars, "What is left of stock Ceilometer's costs", full=1)


def curve_chart(findings: Findings, curve: Curve, own: bool) -> LineChart:
    def missed(outcome: Outcome) -> float:
        return (outcome.by_own if own else outcome.by_fleet).missed_of_anomalies

    chosen = findings.settings.budget
    points = [(budget, missed(outcome)) for budget, outcome in curve.outcomes.items()]
    dots = [
        Dot(budget, share, ORANGE, 6, f"misses {percent(share)}")
        if budget == chosen
        else Dot(budget, share)
        for budget, share in points
    ]
    if curve.owners < curve.all_owners:
        dots.append(Dot(chosen, missed(findings.tiered), GREEN, 4.5))
    least, most = min(dot.y for dot in dots), max(dot.y for dot in dots)
    return LineChart(
        f"Anomalies missed at each budget, by the {'own' if own else 'fleet'} yardstick",
        linear_axis(0, max(curve.outcomes), percent, steps=5),
        # The smallest budget can miss so much that the rest would look level.
        log_axis(least, most, percent) if 0 < 10 * least < most else _shares_up_to(most),
        [ChartLine(points, width=2)],
        dots,
    )


def tier_map(tier: TierWeek) -> Markup:
    # By the square root, or rare changes would not show at all.
    heat = np.sqrt(tier.heat).tolist()
    return week_heat_map(heat, f"The week of the tier {tier.name}", fast_minutes(tier.schedule))


def change_chart(findings: Findings) -> Markup:
    rates = [rate for _, rate in findings.rate_of_change if not np.isnan(rate)]
    return LineChart(
        "The fleet's mean rate of change over time",
        time_axis(findings.span.start, findings.span.stop, findings.settings.zone),
        _shares_up_to(max(rates, default=0)),
        [ChartLine(findings.rate_of_change, width=1.25)],
        divider=(findings.split, "the split"),
    ).draw()


def _shares_up_to(highest: float) -> Axis:
    return linear_axis(0, highest or 0.01, lambda share: f"{100 * share:.4g}%", steps=5)
