"""What the commands that read or edit a node's files share."""

from __future__ import annotations

import argparse
import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ceilometer_tiered.cli.output import Command
from ceilometer_tiered.core.text import printable
from ceilometer_tiered.diagnostics import add_conf, add_timeout

if TYPE_CHECKING:
    from ceilometer_tiered.node.change import Change
    from ceilometer_tiered.node.site import Site

LOG = logging.getLogger(__name__)

_AGENTS = {"pipeline": "ceilometer-agent-notification", "polling": "every ceilometer-polling agent"}


def add_site(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "files", "With --polling or --pipeline and no --config-file, only those files are used."
    )
    add_conf(group)
    for name in ("polling", "pipeline"):
        group.add_argument(
            f"--{name}", type=Path, metavar="FILE", help=f"default: the agents' {name}.yaml"
        )
    group.add_argument("--only", choices=sorted(_AGENTS), help="leave the other file alone")
    group.add_argument(
        "--units", type=Path, metavar="FOLDER", help="of systemd (default: /etc/systemd/system)"
    )


def add_ledger_bus(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--ledger-bus",
        default="",
        type=_given_or_piped,
        metavar="URL",
        help="a RabbitMQ virtual host for the ledger, unless Ceilometer's queues are durable; "
        "'-' reads it from standard input, where other users cannot see its password",
    )


def _given_or_piped(text: str) -> str:
    if text == "-" and not (text := sys.stdin.readline().strip()):
        raise argparse.ArgumentTypeError("standard input has no URL")
    return text


class EditingCommand(Command):
    verb: str

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        add_site(parser)
        instead = parser.add_mutually_exclusive_group()
        instead.add_argument("--dry-run", action="store_true", help="show the diff; write nothing")
        instead.add_argument(
            "--snippets",
            action="store_true",
            help="print the new files, for Kolla or Ansible; write nothing",
        )
        add_timeout(parser)
        return parser

    def changes(self, site: Site, args: argparse.Namespace) -> list[Change]:
        raise NotImplementedError

    def write(self, change: Change) -> None:
        raise NotImplementedError

    def after_writing(self, site: Site, args: argparse.Namespace, wrote: bool) -> None:
        raise NotImplementedError

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        from ceilometer_tiered.node.site import find_site

        site = find_site(parsed_args)
        # Every edit is made and verified before the first is written.
        changes = self.changes(site, parsed_args)
        if parsed_args.snippets:
            self._print_snippets(changes)
            LOG.info("Nothing was written. Once these files are deployed:")
            for step in self._steps(site, changes):
                LOG.info(step)
            return
        for change in changes:
            self._say(*change.diff() or [f"{change.path}: already {self.verb}d."])
        written = [] if parsed_args.dry_run else list(filter(None, changes))
        self._say(*[""] * bool(written))
        for change in written:
            self.write(change)
            self._say(f"{'Removed' if change.after is None else 'Wrote'} {change.path}.")
        self.after_writing(site, parsed_args, bool(written))
        if any(changes):
            unwritten = "Nothing was written. Without --dry-run, these steps would follow:"
            self._say("", "Next:" if written else unwritten)
            self._say(*self._steps(site, changes))

    def _steps(self, site: Site, changes: list[Change]) -> list[str]:
        agents = [agent for name, agent in _AGENTS.items() if getattr(site, name)]
        steps = [f"Restart {' and '.join(agents)} on this node. Nodes may go in any order."]
        if any(change and site.units in change.path.parents for change in changes):
            steps.insert(0, "Run 'systemctl daemon-reload'.")
        return [f"  {number}. {step}" for number, step in enumerate(steps, 1)]

    def _print_snippets(self, changes: list[Change]) -> None:
        for change in changes:
            text = change.after or f"# Deploy no {change.path.name}: the default will do.\n"
            # One file alone is printed exactly, so that it can be redirected.
            if len(changes) > 1:
                body = text.lstrip("\ufeff").rstrip()
                text = f"# ==> {printable(change.path.name)} <==\n{body}\n\n"
            self.app.stdout.write(text)

    def _say(self, *lines: str) -> None:
        for line in lines:
            print(printable(line), file=self.app.stdout)
