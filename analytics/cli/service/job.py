"""`tierctl job ...`."""

import argparse
from collections.abc import Iterable, Mapping, Sequence

from analytics.cli.client import ServiceClient
from analytics.cli.remote import Remote, fields_of, is_structured, rows_of
from analytics.cli.service.confirming import add_reason
from ceilometer_tiered.cli.arguments import count_argument
from ceilometer_tiered.cli.output import RecordCommand, TableCommand


class ListJobs(Remote, TableCommand):
    """List the service's jobs, newest first."""

    columns = ("id", "kind", "state", "created", "finished", "created_by", "error")

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--state", choices=("queued", "running", "done", "failed", "cancelled"))
        parser.add_argument("--kind", choices=("learn", "reclassify", "sync", "tidy"))
        parser.add_argument("--limit", type=count_argument, default=50, help="default: 50")

    def rows(self, args: argparse.Namespace) -> Iterable[Sequence[object]]:
        jobs = ServiceClient(args).items("jobs", args.limit, state=args.state, kind=args.kind)
        return rows_of(jobs, self.columns, args)


class ShowJob(Remote, RecordCommand):
    """Show a job. With -f json or yaml, its result is given in full."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("id", type=count_argument)

    def fields(self, args: argparse.Namespace) -> Mapping[str, object]:
        job = ServiceClient(args).get(f"jobs/{args.id}")
        if job["result"] and not is_structured(args):
            job["result"] = {
                k: v for k, v in job["result"].items() if not isinstance(v, dict | list)
            }
        return fields_of(job, args)


class CancelJob(Remote, RecordCommand):
    """Cancel a job that is queued or running, so that it saves and applies no plan."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("id", type=count_argument)
        add_reason(parser)

    def fields(self, args: argparse.Namespace) -> Mapping[str, object]:
        job = ServiceClient(args).post(f"jobs/{args.id}/cancel", reason=args.reason)
        return fields_of(job, args)
