"""MariaDB, for the service's own database."""

import getpass

import pymysql

from tests.live.stack.ports import LOOPBACK, free_port
from tests.live.stack.programs import system_program


class MariaDB:
    def __init__(self, supervisor, folder):
        self._supervisor = supervisor
        self._folder = folder
        self._port = free_port()

    def start(self):
        install = system_program("mariadb-install-db", "mariadb-server")
        mariadbd = system_program("mariadbd", "mariadb-server")
        common = ["--no-defaults", f"--datadir={self._folder}/data", f"--user={getpass.getuser()}"]
        self._supervisor.run(
            "mariadb-install-db",
            [install, *common, "--auth-root-authentication-method=normal", "--skip-test-db"],
            self._folder,
        )
        addresses = [f"--bind-address={LOOPBACK}", f"--port={self._port}", "--socket=socket"]
        server = self._supervisor.start(
            "mariadb",
            [mariadbd, *common, *addresses, "--innodb-flush-log-at-trx-commit=0"],
            self._folder,
        )
        server.wait_until_ready(self._accepts_connections)

    def create_database(self, name):
        """Create an empty database and return its SQLAlchemy URL."""
        with self._connect() as connection:
            connection.cursor().execute(f"CREATE DATABASE `{name}`")
        return f"mysql+pymysql://root@{LOOPBACK}:{self._port}/{name}"

    def _connect(self):
        return pymysql.connect(host=LOOPBACK, port=self._port, user="root")

    def _accepts_connections(self):
        try:
            self._connect().close()
        except pymysql.OperationalError:
            return False
        return True
