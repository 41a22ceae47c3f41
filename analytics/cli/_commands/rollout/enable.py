"""`tierctl enable` and `tierctl disable`."""

from __future__ import annotations

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from analytics.cli._options.values import argument_type, count_argument
from analytics.cli._output import Command
from analytics.text import printable
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.diagnostics import add_conf, add_timeout

if TYPE_CHECKING:
    from analytics.rollout import Change, Site

LOG = logging.getLogger(__name__)

_SHORT_TICK = 60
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
        metavar="URL",
        help="a RabbitMQ virtual host for the ledger, unless Ceilometer's queues are durable",
    )


def _parse_key(text: str) -> str:
    from ceilometer_tiered.delivery import parse_public_key

    return parse_public_key(text)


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
        add_timeout(parser)
        return parser

    def changes(self, site: Site, args: argparse.Namespace) -> list[Change]:
        raise NotImplementedError

    def write(self, change: Change) -> None:
        raise NotImplementedError

    def after_writing(self, site: Site, args: argparse.Namespace, wrote: bool) -> None:
        raise NotImplementedError

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        from analytics.rollout import find_site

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
            self._say("", "Next, in this order:" if written else unwritten)
            self._say(*self._steps(site, changes))

    def _steps(self, site: Site, changes: list[Change]) -> list[str]:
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
        group = parser.add_argument_group("with the service")
        group.add_argument(
            "--service-key",
            type=argument_type(_parse_key),
            metavar="KEY",
            help="from 'tierctl setup'. This also writes [tiered], its folder and --pre-start",
        )
        group.add_argument(
            "--group", action="append", metavar="NAME", help="a group of hosts that this one is in"
        )
        group.add_argument(
            "--ledger", action="append", metavar="METER", help="send this to the usage ledger"
        )
        add_ledger_bus(group)
        parser.add_argument(
            "--pre-start", action="store_true", help="add the pre-start check to the agents' units"
        )
        return parser

    def changes(self, site: Site, args: argparse.Namespace) -> list[Change]:
        from analytics.rollout import (
            checking_units,
            configuring,
            enabling,
            feeding_ledger,
            require_add_on,
            require_plugin,
        )

        if args.ledger_bus and not args.ledger:
            raise TieredError("--ledger-bus needs --ledger", "Name the charged meters, or '*'")
        # Snippets are for other machines, where the pre-start check has to answer this.
        if not args.snippets:
            require_plugin(site)
        changes = enabling(site, args.tick, args.gnocchi_add_on)
        if args.gnocchi_add_on and site.pipeline and not args.snippets:
            require_add_on(site.conf, args.timeout)
        if args.ledger:
            changes = feeding_ledger(site, changes, args.ledger, args.ledger_bus)
        options = {
            "service_keys": args.service_key,
            "groups": args.group and ",".join(args.group),
            "heartbeat": args.gnocchi_add_on and site.polling and "true",
        }
        chosen = {name: value for name, value in options.items() if value}
        changes += configuring(site, chosen, bool(args.ledger and site.pipeline), args.snippets)
        if (args.service_key and not args.snippets) or args.pre_start:
            given = {"--config-file": args.config_file, "--config-dir": args.config_dir}
            changes += checking_units(
                site,
                [f"{flag}={path.resolve()}" for flag, paths in given.items() for path in paths],
            )
        if not args.tick:
            _offer_shorter_tick(site, changes)
        return changes

    def after_writing(self, site: Site, args: argparse.Namespace, wrote: bool) -> None:
        from analytics.rollout import make_folder

        folder = Path(site.conf.tiered.state_folder)
        if args.service_key and site.polling and not args.dry_run and not folder.is_dir():
            make_folder(folder, site)
            self._say(f"Made {folder}.")

    def write(self, change: Change) -> None:
        if backup := change.back_up():
            self._say(f"Kept the original as {backup}.")
        change.apply()


class Disable(_EnableOrDisable):
    """Take the plugin out of polling.yaml and pipeline.yaml."""

    verb = "disable"
    order = ("polling", "pipeline")
    between = "Wait until the notification agents have emptied their queue."

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument(
            "--purge",
            action="store_true",
            help="also remove [tiered], pre-start checks, agents' state and the ledger's sink",
        )
        return parser

    def changes(self, site: Site, args: argparse.Namespace) -> list[Change]:
        from analytics.rollout import disabling

        return disabling(site)

    def write(self, change: Change) -> None:
        change.apply()
        change.drop_backup()

    def after_writing(self, site: Site, args: argparse.Namespace, wrote: bool) -> None:
        from analytics.rollout import leftovers, retire

        if wrote and site.conf.tiered.service_keys:
            try:
                retire(site, args.timeout)
            except TieredError as error:
                LOG.warning("%s", error)
        left = []
        for each in leftovers(site):
            if args.purge and each.is_removable and not args.dry_run:
                each.remove()
                self._say(f"Removed: {each.what.partition(', which')[0]}.")
            else:
                left.append(f"  - {each.what}{' (--purge removes it)' * each.is_removable}")
        self._say(*(["", "Still here:", *left] if left else ()))


def _offer_shorter_tick(site: Site, changes: list[Change]) -> None:
    from ceilometer_tiered.config import parse_polling

    for change in changes:
        if change.path == site.polling and change.from_stock and change.after:
            entries = parse_polling(change.path, change.after).entries()
            tick = min((entry.tick for entry in entries if entry.tick), default=0)
            if tick > _SHORT_TICK and not tick % _SHORT_TICK:
                LOG.info(
                    "The tick is %d s, so a spike between two polls is missed, as under stock. "
                    "With --tick %d, series that are likely to change are also polled in between, "
                    "within the plan's budget. Only a sink with fast=true stores those points.",
                    tick,
                    _SHORT_TICK,
                )
