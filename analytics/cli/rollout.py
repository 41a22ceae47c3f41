"""`tierctl live`, `tierctl shadow` and `tierctl key rotate`."""

import argparse
import logging

from analytics.cli.client import Json, ServiceClient
from analytics.cli.remote import Confirming
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.diagnostics import listing

LOG = logging.getLogger(__name__)


class _SetMode(Confirming):
    mode: str

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("hosts", nargs="*", metavar="HOST", help="a name, or a glob")
        parser.add_argument(
            "--group", action="append", default=[], metavar="NAME", help="from [tiered] groups"
        )
        parser.add_argument("--all", action="store_true", help="every host, and those to come")

    def change(self, client: ServiceClient, args: argparse.Namespace) -> Json:
        hosts = [*args.hosts, *["*"] * args.all]
        if not (hosts or args.group):
            raise TieredError("no host is named", "Name some, or give --group or --all")
        outcome = client.post(
            "modes", mode=self.mode, hosts=hosts, groups=args.group, reason=args.reason
        )
        for glob in outcome["unmatched"]:
            LOG.warning("no agent fits %r yet; 'tierctl status' lists them", glob)
        self._is_mistaken = bool(outcome["unmatched"])
        return outcome

    def run(self, parsed_args: argparse.Namespace) -> int:
        return super().run(parsed_args) or int(bool(parsed_args.wait and self._is_mistaken))


class GoLive(_SetMode):
    """Have some hosts give up the detail that you chose to. No agent needs a restart."""

    mode = "live"

    def confirmed(self, agents: list[Json]) -> None:
        if kept := [each["name"] for each in agents if each["shadow"]]:
            LOG.warning(
                "these stay in shadow mode, by [tiered] shadow = true or as 'tierctl status' "
                "says: %s",
                listing(kept),
            )


class GoToShadow(_SetMode):
    """Have some hosts give up no detail, and only count what that would save and cost."""

    mode = "shadow"


class RotateKey(Confirming):
    """Replace the key that signs plans. Agents follow with no gap, no edit and no restart."""

    def change(self, client: ServiceClient, args: argparse.Namespace) -> Json:
        return client.post("key/rotate", reason=args.reason)
