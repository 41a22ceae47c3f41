"""The page's charts, from its findings."""

import numpy as np
from markupsafe import Markup

from analytics.report.charts import (
    BLUE,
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
    time_axis,
    week_heat_map,
)
from analytics.report.findings import Curve, Findings
from analytics.report.fleet import TierWeek
from ceilometer_tiered.core.text import percent


def bus_bars(findings: Findings) -> Markup:
    bus = findings.bus
    sizes = (("Stock", bus.stock, GREY), ("One message a host", bus.batches, BLUE))
    bars = [
        Bar(name, size, f"{size / bus.samples:,.0f} bytes a sample", c) for name, size, c in sizes
    ]
    return bar_chart(bars, "Bytes on the bus")


def spike_bars(findings: Findings) -> Markup:
    outcomes = (("Stock", findings.stock, GREY), ("Tiers", findings.tiered, BLUE))
    seen = ((name, 1 - outcome.by_fleet.unseen, colour) for name, outcome, colour in outcomes)
    bars = [Bar(name, share, f"{percent(share)} of spikes", colour) for name, share, colour in seen]
    return bar_chart(bars, "Spikes that a reader sees", full=1)


def curve_chart(findings: Findings, curve: Curve) -> LineChart:
    dots = [
        Dot(readings, seen, ORANGE, 6)
        if budget == findings.settings.budget
        else Dot(readings, seen, BLUE if budget else GREY)
        for budget, (readings, seen) in curve.points.items()
    ]
    return LineChart(
        "Spikes seen, against the readings taken",
        linear_axis(0, max(dot.x for dot in dots), lambda times: f"{times:g}", steps=5),
        _shares_up_to(1),
        [ChartLine(list(curve.points.values()), width=2)],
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
