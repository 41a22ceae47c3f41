"""`tierctl profile ...`."""

import argparse
import logging
from collections.abc import Iterable, Sequence

from analytics.cli.client import ServiceClient
from analytics.cli.remote import Remote, rows_of
from ceilometer_tiered.cli.output import TableCommand
from ceilometer_tiered.core import TieredError, suggest

LOG = logging.getLogger(__name__)


class ListProfiles(Remote, TableCommand):
    """List the profiles that the service knows, each with its source."""

    columns = ("name", "source", "flags", "match")

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--source", help="only those from this source")
        parser.add_argument("--flag", help="only those that set this flag, such as critical")

    def rows(self, args: argparse.Namespace) -> Iterable[Sequence[object]]:
        profiles = ServiceClient(args).items("profiles", source=args.source, flag=args.flag)
        return rows_of(profiles, self.columns, args)


class ShowProfile(Remote, TableCommand):
    """Show each value of a profile, or of a series' profiles, and where it came from."""

    columns = ("flag", "value", "profile", "source")

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME|RESOURCE", help="a profile, or a resource's id")
        parser.add_argument("meter", nargs="?", metavar="METER", help="with a resource's id")

    def rows(self, args: argparse.Namespace) -> Iterable[Sequence[object]]:
        client = ServiceClient(args)
        if args.meter:
            found = client.get("series/explain", resource=args.name, meter=args.meter)["profiles"]
        else:
            known = client.items("profiles")
            if not (found := [each for each in known if each["name"] == args.name]):
                names = {each["name"] for each in known}
                remedy = suggest(args.name, names) if names else "Run 'tierctl profile sync'"
                raise TieredError(f"there is no profile named {args.name!r}", remedy)
        return [
            (flag, value, each["name"], each["source"])
            for each in found
            for flag, value in each["flags"].items()
        ]


class SyncProfiles(Remote, TableCommand):
    """Ask the sources of profiles again, and wait for their answers."""

    columns = ("name", "role", "synced", "profiles", "warnings")

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("sources", nargs="*", metavar="SOURCE", help="default: all")

    def rows(self, args: argparse.Namespace) -> Iterable[Sequence[object]]:
        client = ServiceClient(args)
        sources = client.result_of(client.post("sources/sync", sources=args.sources))["sources"]
        down = [f"{s['name']} is down: {s['error'].rstrip('.')}" for s in sources if s["error"]]
        if down:
            raise TieredError(f"the source {'; '.join(down)}", "Until then its last answer stands")
        if not sources:
            LOG.warning("the service has no sources; name some in [profiles] sources")
        return rows_of(sources, self.columns, args)
