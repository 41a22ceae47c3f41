"""`tierctl enable` and `tierctl disable`."""

from __future__ import annotations

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from ceilometer_tiered.cli.editing import EditingCommand, add_ledger_bus
from ceilometer_tiered.cli.output import argument_type, count_argument
from ceilometer_tiered.core import TieredError

if TYPE_CHECKING:
    from ceilometer_tiered.node.change import Change
    from ceilometer_tiered.node.site import Site


LOG = logging.getLogger(__name__)


def _parse_key(text: str) -> str:
    from ceilometer_tiered.delivery.envelope import parse_public_key

    return parse_public_key(text)


class Enable(EditingCommand):
    """Put the plugin into pipeline.yaml and polling.yaml."""

    verb = "enable"

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument(
            "--tick",
            type=count_argument,
            metavar="SECONDS",
            help="the fastest that anything is polled (default: a fifth of the interval)",
        )
        parser.add_argument(
            "--gnocchi-add-on",
            action="store_true",
            help="write nothing unless all of Gnocchi has the add-on, which is used in any case",
        )
        parser.add_argument(
            "--skip-polls",
            action="store_true",
            help="give up detail: let quiet series be polled less often than under stock",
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
        from ceilometer_tiered.node.gnocchi import require_add_on
        from ceilometer_tiered.node.switch import (
            checking_units,
            configuring,
            enabling,
            feeding_ledger,
            require_plugin,
        )

        if args.ledger_bus and not args.ledger:
            raise TieredError("--ledger-bus needs --ledger", "Name the charged meters, or '*'")
        is_more = any((args.service_key, args.group, args.ledger, args.pre_start, args.skip_polls))
        if is_more and site.only_files and not args.snippets:
            raise TieredError(
                "these options change more than the named files", "Give --config-file"
            )
        # Snippets are for other machines, where the pre-start check has to answer this.
        if not args.snippets:
            require_plugin(site)
        changes = enabling(site, args.tick)
        if args.gnocchi_add_on and site.pipeline and not args.snippets:
            require_add_on(site.conf, args.timeout)
        if args.ledger:
            changes = feeding_ledger(site, changes, args.ledger, args.ledger_bus)

        options = {
            "service_keys": args.service_key,
            "groups": args.group and ",".join(args.group),
            "skip_polls": args.skip_polls and site.polling and "true",
        }
        chosen = {name: value for name, value in options.items() if value}
        changes += configuring(site, chosen, bool(args.ledger and site.pipeline), args.snippets)
        if (args.service_key and not args.snippets) or args.pre_start:
            given = {"--config-file": args.config_file, "--config-dir": args.config_dir}
            changes += checking_units(
                site,
                [f"{flag}={path.resolve()}" for flag, paths in given.items() for path in paths],
            )
        return changes

    def after_writing(self, site: Site, args: argparse.Namespace, wrote: bool) -> None:
        from ceilometer_tiered.node.state import make_folder

        if args.skip_polls:
            self._say(
                "Skipped polls are lost for good. See first what they save and what readers lose, "
                "with 'tierctl replay HISTORY' and in shadow mode."
            )
        folder = Path(site.conf.tiered.state_folder)
        if args.service_key and site.polling and not args.dry_run and not folder.is_dir():
            make_folder(folder, site)
            self._say(f"Made {folder}.")

    def write(self, change: Change) -> None:
        if backup := change.back_up():
            self._say(f"Kept the original as {backup}.")
        change.apply()


class Disable(EditingCommand):
    """Take the plugin out of polling.yaml and pipeline.yaml."""

    verb = "disable"

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument(
            "--purge",
            action="store_true",
            help="also remove [tiered], pre-start checks, agents' state and the ledger's sink",
        )
        return parser

    def changes(self, site: Site, args: argparse.Namespace) -> list[Change]:
        from ceilometer_tiered.node.switch import disabling

        return disabling(site)

    def write(self, change: Change) -> None:
        change.apply()
        change.drop_backup()

    def after_writing(self, site: Site, args: argparse.Namespace, wrote: bool) -> None:
        from ceilometer_tiered.node.leftovers import leftovers, retire

        if wrote and not site.only_files and site.conf.tiered.service_keys:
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
