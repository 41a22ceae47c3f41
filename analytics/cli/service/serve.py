"""`tierctl serve` and `tierctl db upgrade`."""

import argparse
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from ceilometer_tiered.cli.output import Command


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
    from analytics.store import Database, read_state
    from ceilometer_tiered.delivery import public_key_of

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
