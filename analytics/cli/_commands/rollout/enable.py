"""`tierctl enable` and `tierctl disable`."""

from __future__ import annotations

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from analytics.cli._options.values import count_argument
from analytics.cli._output import Command
from analytics.text import printable
from ceilometer_tiered.diagnostics import add_conf, add_timeout

if TYPE_CHECKING:
    from analytics.rollout import Change, Site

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


class _EnableOrDisable(Command):
    verb: str
    order: tuple[str, str]
    between: str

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
        return parser

    def changes(self, site: Site, args: argparse.Namespace) -> list[Change]:
        raise NotImplementedError

    def write(self, change: Change) -> None:
        raise NotImplementedError

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        from analytics.rollout import find_site

        site = find_site(parsed_args)
        # Every edit is made and verified before the first is written.
        changes = self.changes(site, parsed_args)
        if parsed_args.snippets:
            self._print_snippets(changes)
            LOG.info("Nothing was written. Once these files are deployed:")
            for step in self._steps(site):
                LOG.info(step)
            return
        for change in changes:
            self._say(*change.diff() or [f"{change.path}: already {self.verb}d."])
        if not any(changes):
            return
        if parsed_args.dry_run:
            self._say("", "Nothing was written. Without --dry-run, these steps would follow:")
        else:
            self._say("")
            for change in filter(None, changes):
                self.write(change)
                self._say(f"{'Removed' if change.after is None else 'Wrote'} {change.path}.")
            self._say("", "Next, in this order:")
        self._say(*self._steps(site))

    def _steps(self, site: Site) -> list[str]:
        first, second = self.order
        here = {"polling": site.polling, "pipeline": site.pipeline}
        steps = [
            f"Restart {_AGENTS[name]} wherever it runs."
            if here[name]
            else f"Wherever {name}.yaml is not yet {self.verb}d, run "
            f"'tierctl {self.verb} --only {name}' and restart {_AGENTS[name]}."
            for name in (first, second)
        ]
        steps.insert(1, self.between)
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


class Enable(_EnableOrDisable):
    """Put the plugin into pipeline.yaml and polling.yaml."""

    verb = "enable"
    order = ("pipeline", "polling")
    between = "Run 'tierctl doctor' there, and mend its errors."

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument(
            "--tick",
            type=count_argument,
            metavar="SECONDS",
            help="the fastest that anything is polled (default: the longest that divides every "
            "interval)",
        )
        parser.add_argument(
            "--gnocchi-add-on",
            action="store_true",
            help="send Gnocchi sparse points, once each of its API workers is found to fill them",
        )
        add_timeout(parser)
        return parser

    def changes(self, site: Site, args: argparse.Namespace) -> list[Change]:
        from analytics.rollout import enabling, require_add_on, require_plugin

        # Snippets are for other machines, where the pre-start check has to answer this.
        if not args.snippets:
            require_plugin(site)
        changes = enabling(site, args.tick, args.gnocchi_add_on)
        if args.gnocchi_add_on:
            if site.pipeline and not args.snippets:
                require_add_on(site.conf, args.timeout)
            LOG.info("The add-on also needs [tiered] heartbeat = true on each compute node.")
        return changes

    def write(self, change: Change) -> None:
        if backup := change.back_up():
            self._say(f"Kept the original as {backup}.")
        change.apply()


class Disable(_EnableOrDisable):
    """Take the plugin out of polling.yaml and pipeline.yaml."""

    verb = "disable"
    order = ("polling", "pipeline")
    between = "Wait until the notification agents have emptied their queue."

    def changes(self, site: Site, args: argparse.Namespace) -> list[Change]:
        from analytics.rollout import disabling

        return disabling(site)

    def write(self, change: Change) -> None:
        change.apply()
        change.drop_backup()
