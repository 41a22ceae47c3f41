"""`tierctl doctor`."""

import argparse
import logging
from collections.abc import Iterable
from pathlib import Path

from ceilometer_tiered.cli.editing import add_site
from ceilometer_tiered.cli.output import TableCommand, count_argument
from ceilometer_tiered.core.text import printable
from ceilometer_tiered.diagnostics import Finding, add_timeout, describe, has_error

LOG = logging.getLogger(__name__)


class RunDoctor(TableCommand):
    """Find what would go wrong on this node, and say how to mend it."""

    columns = ("severity", "what", "remedy")

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        add_site(parser)
        parser.add_argument("--plan", type=Path, metavar="FILE", help="default: this node's plan")
        period = parser.add_mutually_exclusive_group()
        period.add_argument(
            "--cloudkitty-config", type=Path, metavar="FILE", help="default: in /etc/cloudkitty"
        )
        period.add_argument(
            "--cloudkitty-period",
            type=count_argument,
            metavar="SECONDS",
            help="default: from cloudkitty.conf",
        )
        parser.add_argument(
            "--gnocchi-config", type=Path, metavar="FILE", help="default: in /etc/gnocchi"
        )
        parser.add_argument(
            "--no-sg-core",
            action="store_true",
            help="the tcp:// and udp:// publishers lead to something that keeps every point",
        )
        parser.add_argument(
            "--fix", action="store_true", help="make the repairs that it can, and then look again"
        )
        add_timeout(parser)
        parser.set_defaults(fit_width=True)
        return parser

    def run(self, parsed_args: argparse.Namespace) -> int:
        self._findings = _examine(parsed_args)
        if parsed_args.fix and sum(map(_repair, self._findings)):
            self._findings = _examine(parsed_args)
        super().run(parsed_args)
        if not self._findings:
            LOG.info("Found nothing wrong.")
        if parsed_args.formatter == "table":
            # In a cell, a command would be wrapped and could not be copied.
            for command in filter(None, (each.command for each in self._findings)):
                print(f"\n{printable(command)}", file=self.app.stdout)
        if not parsed_args.fix and (count := sum(bool(each.repair) for each in self._findings)):
            LOG.info("--fix would mend %d of these.", count)
        return 1 if has_error(self._findings) else 0

    def rows(self, args: argparse.Namespace) -> Iterable[list[object]]:
        for each in self._findings:
            command = "the command below" if args.formatter == "table" else each.command
            remedy = f"{each.remedy} with: {command}" if each.command else each.remedy
            yield [str(each.severity), each.what, remedy]


def _repair(finding: Finding) -> bool:
    if finding.repair is None:
        return False
    try:
        LOG.info("%s", finding.repair())
    except Exception as error:
        LOG.warning("a repair failed: %s", describe(error))
    return True


def _examine(args: argparse.Namespace) -> list[Finding]:
    from ceilometer_tiered.node.doctor import Doctor
    from ceilometer_tiered.node.site import find_site
    from ceilometer_tiered.node.skipping import Readers

    others = args.cloudkitty_period, args.cloudkitty_config, args.gnocchi_config
    readers = Readers(*others, sg_core=not args.no_sg_core)
    return Doctor(find_site(args), args.timeout, args.plan, readers).examine()
