"""The report as one HTML file, which loads nothing else."""

import base64
import hashlib
import math
from dataclasses import dataclass
from datetime import datetime
from importlib import metadata, resources
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from analytics.report import figures
from analytics.report.charts import BLUE, GREEN, ORANGE, PURPLE, RED, compact
from analytics.report.close_up import MOST_DOTS
from analytics.report.cost import BYTES_A_DOCUMENT, GIGABYTE, MONTH, Assumptions, Bill, bill
from analytics.report.findings import Findings, Outcome
from analytics.report.fleet import LARGEST_STEP
from analytics.report.sizes import INSTANCES_A_HOST
from ceilometer_tiered.core.text import percent, plural, printable
from ceilometer_tiered.core.times import format_duration
from ceilometer_tiered.files import replacing

_MOST_DECIMALS = 8


@dataclass(frozen=True)
class ReportHeader:
    """What the page says of how it was made. `options` are those that depart from the defaults."""

    title: str
    split_was_chosen: bool = False
    synthetic: bool = False
    options: tuple[str, ...] = ()


def write_page(
    path: Path, findings: Findings, assumptions: Assumptions, preface: ReportHeader
) -> None:
    page = render(findings, assumptions, preface)
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def render(findings: Findings, assumptions: Assumptions, preface: ReportHeader) -> str:
    def when(seconds: float, form: str = "%d %b %Y") -> str:
        return datetime.fromtimestamp(seconds, findings.settings.zone).strftime(form).lstrip("0")

    environment = Environment(
        loader=PackageLoader("analytics.report", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": percent,
        "compact": compact,
        "duration": lambda seconds: format_duration(seconds).replace(" ", "\N{NO-BREAK SPACE}"),
        "when": when,
        "amount": amount,
        "whole": "{:,}".format,
    }
    environment.globals["plural"] = plural
    script = resources.files("analytics.report").joinpath("templates/money.js").read_text("utf-8")
    drawn = findings.coverage.series / findings.coverage.all_series if findings.coverage else 1
    series = assumptions.series or round(findings.active / drawn)
    measured = float(f"{findings.size.stock / findings.size.points:.3g}")
    bytes_a_point = measured if assumptions.bytes_a_point is None else assumptions.bytes_a_point

    def cost_of(share_of_points: float, share_of_bytes: float) -> Bill:
        share = share_of_bytes if bytes_a_point == measured else share_of_points
        return bill(share * findings.points_a_second * series * bytes_a_point, assumptions)

    page = environment.get_template("report.html").render(
        vars(findings),
        findings=findings,
        story=tell(findings),
        instances_a_host=INSTANCES_A_HOST,
        preface=preface,
        assumptions=assumptions,
        cloud_series=series,
        cost_of=cost_of,
        bytes_a_point=bytes_a_point,
        measured=measured,
        document=BYTES_A_DOCUMENT,
        month=MONTH,
        gigabyte=GIGABYTE,
        largest_step=LARGEST_STEP,
        most_dots=MOST_DOTS,
        figures=figures,
        colours={
            "BLUE": BLUE,
            "GREEN": GREEN,
            "ORANGE": ORANGE,
            "PURPLE": PURPLE,
            "RED": RED,
        },
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=metadata.version("ceilometer-tiered"),
    )
    return printable(page, keep="\t\n")


def amount(value: float) -> str:
    """Money or gigabytes, as the page's script writes them."""
    if 0 < value < 0.1:
        return f"{value:.{min(1 - math.floor(math.log10(value)), _MOST_DECIMALS)}f}"
    return f"{value:,.{0 if value >= 100 else 2}f}"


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
