"""`tierctl override ...`, `tierctl pin` and `tierctl incident`."""

import argparse
from collections.abc import Iterable, Mapping, Sequence

from analytics.cli.client import ServiceClient
from analytics.cli.remote import Remote, add_reason, duration_argument, fields_of, resolved, rows_of
from ceilometer_tiered.cli.output import RecordCommand, TableCommand, count_argument
from ceilometer_tiered.core.plan import OverrideKind


class ListOverrides(Remote, TableCommand):
    """List the overrides in force. Only pins and incidents have ids."""

    columns = ("id", "ground", "match", "tier", "interval", "until", "reason", "created_by")

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--ground", choices=list(map(str, OverrideKind)), help="only this kind")

    def rows(self, args: argparse.Namespace) -> Iterable[Sequence[object]]:
        return rows_of(
            ServiceClient(args).items("overrides", ground=args.ground), self.columns, args
        )


class RemoveOverride(Remote, RecordCommand):
    """Remove a pin, or end an incident."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("id", type=count_argument, help="as 'tierctl override list' gives it")
        add_reason(parser)

    def fields(self, args: argparse.Namespace) -> Mapping[str, object]:
        ServiceClient(args).delete(f"overrides/{args.id}", reason=args.reason)
        return {"removed": args.id}


class Pin(Remote, RecordCommand):
    """Pin series, resources or projects to a tier or an interval."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        group = parser.add_argument_group(
            "selecting series",
            "Ids or names. Each may be repeated, and all that are given must fit.",
        )
        for option in ("--resource", "--meter", "--project"):
            group.add_argument(option, action="append", metavar="GLOB")
        target = parser.add_mutually_exclusive_group(required=True)
        target.add_argument("--tier", help="a tier of the active plan")
        target.add_argument(
            "--interval", type=duration_argument, metavar="DURATION", help="such as 300 or 5m"
        )
        _add_terms(parser, "until it is removed")

    def fields(self, args: argparse.Namespace) -> Mapping[str, object]:
        names = ("resource", "meter", "project", "tier", "interval", "duration", "reason")
        client, terms = ServiceClient(args), {name: getattr(args, name) for name in names}
        for kind in ("resource", "meter", "project"):
            terms[kind] = terms[kind] and resolved(client, kind, terms[kind], as_globs=True)
        pin = client.post("overrides", **terms)
        return fields_of(pin, args)


class Incident(Remote, RecordCommand):
    """Poll resources, and all that depend on them, at every tick for a time."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "resources", nargs="+", metavar="RESOURCE", help="an id, or an instance's name"
        )
        _add_terms(parser, "the service's [profiles] incident_duration")

    def fields(self, args: argparse.Namespace) -> Mapping[str, object]:
        client = ServiceClient(args)
        resources = resolved(client, "resource", args.resources)
        incident = client.post(
            "incidents", resources=resources, duration=args.duration, reason=args.reason
        )
        return fields_of(incident, args)


def _add_terms(parser: argparse.ArgumentParser, usual_duration: str) -> None:
    parser.add_argument(
        "--for",
        dest="duration",
        type=duration_argument,
        help=f"such as 30m, 4h or 2d (default: {usual_duration})",
    )
    parser.add_argument("--reason", metavar="TEXT", help="shown with the override")
