"""`tierctl demo`."""

import argparse
import logging
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import astuple
from pathlib import Path

from prettytable import PrettyTable

from analytics.cli._commands.service.tier import tier_rows
from analytics.cli._output import Command
from ceilometer_tiered.files import FileError, save_plan

LOG = logging.getLogger(__name__)

_LEGEND = """\
points      stored without the add-on, when the publisher restores those that were skipped
unrestored  stored with restoring off
missed      anomalies not polled: steps of a tenth of the meter's high level in the fleet
own         the same by each series' own level, which the default preset does not aim at
"""


class RunDemo(Command):
    """Learn and replay a synthetic fleet. Needs no server."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument(
            "-o",
            "--output",
            type=Path,
            metavar="FOLDER",
            help="a new folder for report.html, and a history and a plan to try other commands on",
        )
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        from analytics.cost import Assumptions
        from analytics.demo import run_demo
        from analytics.history.sources import write_parquet
        from analytics.report import ReportHeader, write_page

        folder = parsed_args.output
        if folder:
            _make_empty(folder)
        LOG.info("Generating a fleet, learning from three weeks of it, and replaying two more...")
        demo = run_demo()
        resources = {series.facts.metadata["display_name"] for series in demo.history}
        self._say(
            f"A synthetic fleet of {len(resources)} instances and {len(demo.history)} series, "
            f"sampled every {demo.plan.tick} s.\n\nThe tiers that were learned:"
        )
        self._table(
            ("tier", "series", "scheduled polls"),
            ((name, count, f"{polls:.0%}") for name, count, polls, *_ in tier_rows(demo.plan)),
        )
        self._say("\nThe replay without the watch, against fixed polling:")
        self._table(
            ("policy", "polls", "calls", "messages", "points", "unrestored", "missed", "own"),
            (
                (
                    policy,
                    *(f"{share:.0%}" for share in astuple(row.savings)),
                    f"{row.by_fleet.missed_of_anomalies:.1%}",
                    f"{row.by_own.missed_of_anomalies:.1%}",
                )
                for policy, row in demo.comparison.items()
            ),
        )
        page = (folder or Path(tempfile.mkdtemp(prefix="tierctl-demo-"))) / "report.html"
        write_page(page, demo.findings, Assumptions(), ReportHeader("the demo", synthetic=True))
        left = demo.findings.tiered.savings
        self._say(
            f"{_LEGEND}\nTiered polling saved {1 - left.polls:.0%} of polls, {1 - left.calls:.0%} "
            f"of libvirt calls and {1 - left.messages:.0%} of messages.\n"
            "\nWith the watch and the Gnocchi add-on, as shares of stock:"
        )
        watched = demo.watched
        sizes = (watched.savings.messages, demo.at_rest.points, demo.at_rest.size)
        errors = (watched.by_fleet.wrong, watched.by_own.wrong)
        self._table(
            ("policy", "samples", "points", "bytes", "wrong", "wrong, own"),
            [("watched", *(f"{s:.0%}" for s in sizes), *(f"{e:.2%}" for e in errors))],
        )
        self._say(
            "bytes       at rest, worked out in Gnocchi's format\n"
            "wrong       points that a reader gets further than the tolerance from stock's\n"
            f"\nOpen the report in a browser: {page.resolve().as_uri()}\n"
            "For one on your own cloud: tierctl report HISTORY -o report.html"
        )
        if folder:
            write_parquet(demo.history, folder / "history.parquet")
            save_plan(demo.plan, folder / "plan.json")
            LOG.info("Wrote history.parquet and plan.json in %s.", folder)

    def _say(self, text: str) -> None:
        print(text, file=self.app.stdout)

    def _table(self, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        table = PrettyTable(list(headers), align="r")
        table.align[headers[0]] = "l"
        table.add_rows([list(row) for row in rows])
        self._say(table.get_string())


def _make_empty(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(folder, None, f"cannot be made: {error.strerror}", "Name another") from None
    for name in ("history.parquet", "plan.json", "report.html"):
        if (folder / name).exists():
            raise FileError(folder, None, f"already holds a {name}", "Name a new folder")
