"""`tierctl setup`, `tierctl db upgrade` and `tierctl serve`."""

import argparse
import logging
import os
import pwd
import time
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path

from ceilometer_tiered.cli.editing import add_ledger_bus
from ceilometer_tiered.cli.output import Command
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import HOUR
from ceilometer_tiered.diagnostics import add_conf
from ceilometer_tiered.files import FileError, load_rule_set, read_bytes, replacing

LOG = logging.getLogger(__name__)

_USER = "ceilometer-tiered"


class Configured(Command):
    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument(
            "--config-file",
            action="append",
            default=[],
            metavar="FILE",
            help="may be repeated (default: /etc/ceilometer-tiered/ceilometer-tiered.conf, if any)",
        )
        return parser


class Serve(Configured):
    """Run the service: its API and its workers."""

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        from analytics.daemon import load_config, serve

        conf = load_config(parsed_args.config_file)
        if self.app.options.debug:
            conf.set_override("debug", True)
        serve(conf)


def upgraded_key(config_files: Sequence[str | Path]) -> str:
    """Bring the database up to date, and return the service's public key."""
    from analytics.daemon import load_config
    from analytics.store.database import Database, read_state
    from ceilometer_tiered.delivery.envelope import public_key_of

    with closing(Database(load_config(config_files).database.connection)) as database:
        database.upgrade()
        with database.reading() as connection:
            return public_key_of(read_state(connection).signing_key)


class UpgradeDatabase(Configured):
    """Create or upgrade the service's database, and print the key that agents need."""

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        key = upgraded_key(parsed_args.config_file)
        self.app.LOG.info("The database is up to date. Agents need this line in [tiered]:")
        self.app.stdout.write(f"service_keys = {key}\n")


class SetUp(Command):
    """Make the service's configuration from ceilometer.conf, and its database. Print its key."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        add_conf(parser)
        group = parser.add_argument_group("what must stay exact, if you ever give up detail")
        billing = group.add_mutually_exclusive_group()
        billing.add_argument(
            "--cloudkitty", type=Path, metavar="FILE", help="CloudKitty's metrics.yml"
        )
        billing.add_argument(
            "--no-billing", action="store_true", help="nothing is billed, but what --profiles marks"
        )
        group.add_argument("--no-alarms", action="store_true", help="there is no Aodh")
        group.add_argument("--profiles", type=Path, action="append", default=[], metavar="FILE")
        group = parser.add_argument_group("the service")
        group.add_argument(
            "--prometheus", metavar="URL", help="learn from this Prometheus, and not from Gnocchi"
        )
        group.add_argument("--database", metavar="URL", help="default: SQLite, in the folder")
        group.add_argument("--ledger", action="store_true", help="keep the usage ledger")
        add_ledger_bus(group)
        for flag, name, usual in (
            ("--folder", "FOLDER", f"/var/lib/{_USER}"),
            ("--output", "FILE", f"/etc/{_USER}/{_USER}.conf"),
        ):
            group.add_argument(
                flag, type=Path, default=Path(usual), metavar=name, help=f"default: {usual}"
            )
        group.add_argument("--force", action="store_true", help="replace a file that differs")
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        from ceilometer_tiered.node.state import writing

        output, folder = parsed_args.output, parsed_args.folder.resolve()
        text = _configuration(parsed_args, folder)
        if output.exists() and not parsed_args.force and output.read_bytes() != text.encode():
            raise FileError(output, None, "exists, and differs", "Edit it, or give --force")
        for each in (folder, output.parent):
            with writing(each):
                each.mkdir(parents=True, exist_ok=True)
        with replacing(output) as scratch:
            # It holds passwords.
            scratch.chmod(0o600)
            scratch.write_text(text, encoding="utf-8")
        key = upgraded_key([output])
        _give_to_service([output, folder, *folder.glob("tiered.db*")])
        LOG.info("Wrote %s, and made the database.", output)
        LOG.info("Start the service. Then, on each node: tierctl enable --service-key %s", key)
        self.app.stdout.write(f"{key}\n")


def _configuration(args: argparse.Namespace, folder: Path) -> str:
    from analytics.daemon.first_config import ServiceChoices, service_conf
    from ceilometer_tiered.config.conf import read_conf

    if args.ledger_bus and not args.ledger:
        raise TieredError("--ledger-bus needs --ledger", "Give both, or neither")
    if args.prometheus:
        _require_prometheus(args.prometheus)
    load_rule_set(None, args.profiles)
    if args.cloudkitty:
        read_bytes(args.cloudkitty, 16 << 20)
    ledger = args.ledger_bus if args.ledger else None
    choices = ServiceChoices(
        *(folder, args.no_alarms, args.no_billing, args.cloudkitty, args.profiles),
        *(args.database, ledger, args.prometheus),
    )
    return service_conf(read_conf(args), choices)


def _require_prometheus(url: str) -> None:
    """A mistake is easier to mend now than when the first plan fails to come."""
    from keystoneauth1.session import Session

    from analytics.history.sources import HistorySource, stream_history

    if not url.lower().startswith(("http://", "https://")) or "," in url:
        raise TieredError("--prometheus is not one URL", "Write it like https://HOST:9090")
    now, source = int(time.time()), HistorySource([url], session=Session)
    with stream_history(source, now - HOUR, now + 1, wanted=lambda _: False):
        pass


def _give_to_service(paths: Iterable[Path]) -> None:
    with suppress(KeyError):
        user = pwd.getpwnam(_USER)
        for path in paths if os.geteuid() == 0 else ():
            os.chown(path, user.pw_uid, user.pw_gid)
