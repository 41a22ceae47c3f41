"""`tierctl disable`."""

from __future__ import annotations

import argparse
import logging
from typing import TYPE_CHECKING

from ceilometer_tiered.cli.editing import EditingCommand
from ceilometer_tiered.core import TieredError

if TYPE_CHECKING:
    from ceilometer_tiered.node.change import Change
    from ceilometer_tiered.node.site import Site

LOG = logging.getLogger(__name__)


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
