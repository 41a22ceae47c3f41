"""`tierctl demo`."""

import argparse
import logging
import tempfile
import textwrap
from pathlib import Path

from prettytable import PrettyTable

from analytics.cli.offline.report import in_paragraphs
from ceilometer_tiered.cli.output import Command
from ceilometer_tiered.core.text import percent
from ceilometer_tiered.core.times import MINUTE, WEEK
from ceilometer_tiered.files import FileError, load_rule_set, save_plan

LOG = logging.getLogger(__name__)

_WEEKS, _WEEKS_LEARNED = 4, 3
# Nobody should have to wait for a demo.
_SHARE_OF_FLEET = 0.25
_TIERS_SHOWN = 6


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
        from analytics.demo import START, generate_fleet
        from analytics.history.sources import write_parquet
        from analytics.presets import load_preset
        from analytics.replay import ReplaySetup
        from analytics.report import ReportHeader, gather, tell, write_page

        folder = parsed_args.output
        if folder:
            _make_empty(folder)
        LOG.info("Generating a fleet, learning from three weeks of it, and replaying the fourth...")
        history = generate_fleet(_WEEKS, share=_SHARE_OF_FLEET, step=MINUTE)
        setup = ReplaySetup(history, START + _WEEKS_LEARNED * WEEK, load_preset(), load_rule_set())
        findings = gather(setup)
        instances = {series.facts.metadata["display_name"] for series in history}
        saved, seen, given_up = map(in_paragraphs, tell(findings))
        tiers = PrettyTable(["tier", "series", "ticks polled"], align="r")
        tiers.align["tier"] = "l"
        for tier in findings.tiers[:_TIERS_SHOWN]:
            tiers.add_row([tier.name, tier.series, percent(tier.polls or 0)])
        page = (folder or Path(tempfile.mkdtemp(prefix="tierctl-demo-"))) / "report.html"
        write_page(page, findings, Assumptions(), ReportHeader("the demo", synthetic=True))
        print(
            f"A synthetic fleet of {len(instances)} instances and {len(history)} series.",
            saved,
            seen,
            textwrap.indent(f"The largest tiers, where stock polls 20% of ticks:\n{tiers}", "  "),
            given_up,
            f"Open the report in a browser: {page.resolve().as_uri()}\n"
            "For one on your own cloud: tierctl report HISTORY -o report.html",
            sep="\n\n",
            file=self.app.stdout,
        )
        if folder:
            write_parquet(history, folder / "history.parquet")
            save_plan(setup.plan, folder / "plan.json")
            LOG.info("Wrote history.parquet and plan.json in %s.", folder)


def _make_empty(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(folder, None, f"cannot be made: {error.strerror}", "Name another") from None
    for name in ("history.parquet", "plan.json", "report.html"):
        if (folder / name).exists():
            raise FileError(folder, None, f"already holds a {name}", "Name a new folder")
