"""`tierctl report`, and `tierctl demo`, which is a report on a synthetic fleet."""

from __future__ import annotations

import argparse
import logging
import math
import tempfile
import textwrap
import time
from pathlib import Path
from typing import TYPE_CHECKING

from prettytable import PrettyTable

from analytics.cli.options import (
    add_history,
    add_learning,
    add_scratch,
    no_samples,
    require_writable,
    rule_set_from,
    settings_from,
    source_from,
    time_argument,
)
from analytics.cli.plans import warn_if_mostly_untiered
from analytics.history.request import parse_location
from analytics.report.cost import BYTES_A_DOCUMENT, Assumptions
from ceilometer_tiered.cli.output import Command, argument_type, count_argument
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.policy import Storage
from ceilometer_tiered.core.text import percent
from ceilometer_tiered.core.times import MINUTE, WEEK, format_time
from ceilometer_tiered.files import FileError, load_rule_set, save_plan

if TYPE_CHECKING:
    from analytics.report.page import Chapter


LOG = logging.getLogger(__name__)

_WIDTH = 78
_LARGEST = 1e12
_SOURCES_NAMED = 3

_WEEKS, _WEEKS_LEARNED = 4, 3
# Nobody should have to wait for a demo.
_SHARE_OF_FLEET = 0.25
_TIERS_SHOWN = 6


class WriteReport(Command):
    """Write one page that shows what the plugin would save, see and give up on a history."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        add_history(parser)
        add_learning(parser)
        parser.add_argument(
            "-o", "--output", type=Path, required=True, metavar="FILE", help="the page to write"
        )
        parser.add_argument(
            "--split",
            type=time_argument,
            metavar="TIME",
            help="where learning ends (default: after whole weeks, about 60%% of the history)",
        )
        parser.add_argument(
            "--storage",
            choices=list(map(str, Storage)),
            help="put every series under this rule, unless it is charged or critical",
        )
        parser.add_argument(
            "--correlate", action="store_true", help="find meters that move together, as learn does"
        )
        parser.add_argument(
            "--default-interval",
            type=count_argument,
            metavar="SECONDS",
            help="stock's interval (default: 300, or the history's step if that is longer)",
        )
        parser.add_argument("--title", help="what to call the history (default: its files' names)")
        group = parser.add_argument_group("large fleets")
        group.add_argument(
            "--max-samples",
            type=count_argument,
            metavar="N",
            help="past this, report on a sample of whole instances "
            "(default: 100 million, or 25 million from Gnocchi)",
        )
        add_scratch(group)
        _add_assumptions(parser)
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        from analytics.history.series import between
        from analytics.learning.learn import Forced, with_correlations
        from analytics.replay.trial import ReplaySetup
        from analytics.report.findings import gather
        from analytics.report.page import ReportHeader, tell, write_page
        from analytics.report.sample import choose_split, read_sample

        args = parsed_args
        settings, rule_set = settings_from(args), rule_set_from(args)
        require_writable(args.output, args)
        history, coverage = read_sample(
            source_from(args), args.since, int(time.time()), args.max_samples, args.scratch
        )
        if not history:
            raise no_samples()
        if coverage:
            LOG.warning(
                "the report is of a sample, %d of %d instances; --max-samples takes more",
                coverage.owners,
                coverage.all_owners,
            )
        if (split := args.split) is None:
            split = choose_split(history)
            LOG.info("Learning up to %s; --split sets another time.", format_time(split))
        rule_set = Forced(storage=args.storage and Storage(args.storage)).onto(rule_set)
        if args.correlate and (earlier := between(history, None, split)):
            rule_set = with_correlations(earlier, rule_set)
        setup = ReplaySetup(history, split, settings, rule_set)
        warn_if_mostly_untiered(setup.plan, "at the split, ")
        findings = gather(setup, args.default_interval, coverage)
        preface = ReportHeader(
            args.title or _title(args), args.split is None, options=_options(args)
        )
        write_page(args.output, findings, _assumptions(args), preface)
        LOG.info("Wrote %s.", args.output)
        # The log escapes any line break within a message.
        for line in "\n\n".join(map(in_paragraphs, tell(findings))).split("\n"):
            LOG.info("%s", line)


def in_paragraphs(part: Chapter) -> str:
    wrapped = (textwrap.fill(each, _WIDTH) for each in part.sentences)
    return f"{part.heading}\n" + textwrap.indent("\n".join(wrapped), "  ")


def _add_assumptions(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("money", "The page can change these too.")
    usual, amount = Assumptions(), argument_type(_parse_amount)
    size = group.add_mutually_exclusive_group()
    size.add_argument(
        "--store",
        choices=("gnocchi", "documents"),
        default="gnocchi",
        help="gnocchi, the default, is measured on these points; whole documents take 1,024 bytes",
    )
    size.add_argument("--bytes-per-point", type=amount, metavar="BYTES", help="for another store")
    group.add_argument(
        "--price",
        type=amount,
        default=usual.price,
        help="of a gigabyte for a month (default: %(default)s)",
    )
    group.add_argument(
        "--currency", default=usual.currency, metavar="SIGN", help="default: %(default)s"
    )
    group.add_argument(
        "--months-kept",
        type=count_argument,
        default=usual.months_kept,
        metavar="N",
        help="how long points are stored (default: %(default)s)",
    )
    group.add_argument(
        "--cloud-series",
        type=count_argument,
        metavar="N",
        help="the series in the whole cloud, if the history is a part of it",
    )


def _parse_amount(text: str) -> float:
    try:
        amount = float(text)
    except ValueError:
        amount = math.nan
    if not 0 <= amount <= _LARGEST:
        raise TieredError(f"{text!r} is not an amount", "Give a plain number, such as 8 or 0.07")
    return amount


def _assumptions(args: argparse.Namespace) -> Assumptions:
    size = BYTES_A_DOCUMENT if args.store == "documents" else args.bytes_per_point
    return Assumptions(size, args.price, args.months_kept, args.cloud_series, args.currency)


def _title(args: argparse.Namespace) -> str:
    """The history's name, with no folder and no URL: the page gets passed round."""
    places = map(parse_location, args.history)
    names = list({p.resolve().name if isinstance(p, Path) else "a server": 0 for p in places})
    more = len(names) - _SOURCES_NAMED
    return ", ".join(names[:_SOURCES_NAMED]) + (f" and {more} more" if more > 0 else "")


def _options(args: argparse.Namespace) -> tuple[str, ...]:
    """The options that shape the figures, besides those that the page gives in words."""
    given = [
        *(("meter", glob) for glob in args.meter),
        *(("profiles", path.name) for path in args.profiles),
        ("policies", args.policies and args.policies.name),
        *((name, getattr(args, name)) for name in ("storage", "method", "search", "cost")),
        ("max-tiers", args.max_tiers),
    ]
    options = tuple(f"--{name} {value}" for name, value in given if value)
    return (*options, "--correlate") if args.correlate else options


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
        from analytics.learning.presets import load_preset
        from analytics.replay.trial import ReplaySetup
        from analytics.report.cost import Assumptions
        from analytics.report.demo import START, generate_fleet, write_parquet
        from analytics.report.findings import gather
        from analytics.report.page import ReportHeader, tell, write_page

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
