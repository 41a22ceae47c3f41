"""PostgreSQL, for Keystone and Gnocchi's index."""

import contextlib
import os
import shutil
import signal
from pathlib import Path

import psycopg2
from psycopg2 import sql

from tests.live.stack.ports import LOOPBACK, free_port
from tests.live.stack.programs import system_program


class Postgres:
    def __init__(self, supervisor, folder):
        self._supervisor = supervisor
        self._folder = folder
        self._server = None
        self.port = free_port()
        self.options = ["--fsync=off"]

    def start(self):
        # Debian keeps the server's programs off the path, in one folder for each version.
        versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        initdb = system_program("initdb", "postgresql", versions)
        postgres = system_program("postgres", "postgresql", versions)
        # PostgreSQL refuses to run as root.
        user = "postgres" if os.geteuid() == 0 else None
        if user:
            shutil.chown(self._folder, user)
        self._supervisor.run(
            "initdb",
            [initdb, "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-sync", "data"],
            self._folder,
            user=user,
        )
        self._server = self._supervisor.start(
            "postgres",
            [postgres, "-D", "data", "-h", LOOPBACK, "-p", self.port, "-k", "", *self.options],
            self._folder,
            user=user,
        )
        self._server.wait_until_ready(self._accepts_connections)

    def stop(self):
        """Shut down without waiting for clients. A kill would leak shared memory."""
        if self._server:
            self._server.stop(signal.SIGQUIT)

    def create_database(self, name):
        """Create an empty database and return its SQLAlchemy URL."""
        with contextlib.closing(self._connect()) as connection:
            connection.autocommit = True
            connection.cursor().execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
        return f"postgresql+psycopg2://postgres@{LOOPBACK}:{self.port}/{name}"

    @contextlib.contextmanager
    def outage(self, name):
        """Cut every connection to one database, and refuse new ones meanwhile."""
        allow = sql.SQL("ALTER DATABASE {} ALLOW_CONNECTIONS {}")
        with contextlib.closing(self._connect()) as connection:
            connection.autocommit = True
            cursor = connection.cursor()
            cursor.execute(allow.format(sql.Identifier(name), sql.Literal(False)))
            cursor.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [name]
            )
            yield
            cursor.execute(allow.format(sql.Identifier(name), sql.Literal(True)))

    def _connect(self):
        return psycopg2.connect(host=LOOPBACK, port=self.port, user="postgres", dbname="postgres")

    def _accepts_connections(self):
        try:
            self._connect().close()
        except psycopg2.OperationalError:
            return False
        return True
