"""What the commands that change what agents do share: a reason, and the agents' confirmations."""

import argparse
import logging
import time
from collections.abc import Mapping

from analytics.cli.client import Json, ServiceClient
from analytics.cli.remote import Remote, duration_argument, is_structured
from ceilometer_tiered.cli.output import RecordCommand
from ceilometer_tiered.diagnostics import listing

LOG = logging.getLogger(__name__)

_PAUSE = 1


def add_reason(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--reason", metavar="TEXT", help="kept in the audit trail")


class Confirming(Remote, RecordCommand):
    """An agent confirms by calling with the change in hand. It acts on it at its next tick."""

    remedy = "See 'tierctl status'"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add_reason(parser)
        parser.add_argument(
            "--wait",
            type=duration_argument,
            metavar="DURATION",
            help="up to this long, such as 2m, for agents to confirm; exit with 1 unless all do",
        )

    def change(self, client: ServiceClient, args: argparse.Namespace) -> Json:
        """Its `agents`, if it has that key, are the only ones to confirm."""
        raise NotImplementedError

    def confirmed(self, agents: list[Json]) -> None:
        """Say anything more about these agents."""

    def run(self, parsed_args: argparse.Namespace) -> int:
        super().run(parsed_args)
        return int(bool(parsed_args.wait and self._unconfirmed))

    def fields(self, args: argparse.Namespace) -> Mapping[str, object]:
        client = ServiceClient(args)
        outcome = self.change(client, args)
        deadline, confirmed = time.monotonic() + (args.wait or 0), set()
        while True:
            agents = client.items("agents")
            agents = [
                each for each in agents if each["name"] in outcome.get("agents", [each["name"]])
            ]
            # A later change, such as a new alarm, does not undo a confirmation.
            confirmed |= {each["name"] for each in agents if each["up_to_date"]}
            self._unconfirmed = [each["name"] for each in agents if each["name"] not in confirmed]
            if not self._unconfirmed or time.monotonic() >= deadline:
                break
            time.sleep(_PAUSE)
        self._say(len(agents), bool(args.wait))
        self.confirmed(agents)
        counts = {
            "confirmed": len(agents) - len(self._unconfirmed),
            "unconfirmed": self._unconfirmed,
        }
        return outcome | counts if args.wait and is_structured(args) else outcome

    def _say(self, agents: int, waited: bool) -> None:
        count = f"{agents - len(self._unconfirmed)} of {agents} agents confirmed"
        if not self._unconfirmed:
            LOG.info("%s.", count)
        elif waited:
            LOG.error("%s. These have not: %s. %s.", count, listing(self._unconfirmed), self.remedy)
        else:
            LOG.info("%s so far; --wait waits for %s.", count, listing(self._unconfirmed))
