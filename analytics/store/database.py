"""Connections, transactions, migrations, and writing rows in each database's own words."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy.dialects import mysql, postgresql

from analytics.store.tables import STATE
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.delivery.envelope import new_signing_key

_SQLITE_TIMEOUT = 60
Values = dict[str, Any]


class Unavailable(TieredError):
    """The database cannot be used just now."""


class DatabaseDown(Unavailable):
    """Its cause is the driver's, which names hosts and users."""


class Database:
    def __init__(self, url: str) -> None:
        try:
            address = sa.make_url(url)
            self._sqlite = address.get_backend_name() == "sqlite"
            options: dict[str, Any] = (
                {"connect_args": {"timeout": _SQLITE_TIMEOUT, "isolation_level": None}}
                if self._sqlite
                else {"pool_pre_ping": True, "isolation_level": "READ COMMITTED"}
            )
            self._engine = sa.create_engine(address, hide_parameters=True, **options)
        except (sa.exc.ArgumentError, ValueError):
            raise TieredError(
                "[database] connection is not a database URL",
                "Write it like sqlite:///tiered.db or postgresql+psycopg2://user:password@host/name",
            ) from None
        except ImportError as error:
            raise TieredError(
                f"the database driver {error.name} is not installed", "Install it with pip"
            ) from None

    def close(self) -> None:
        self._engine.dispose()

    def reading(self) -> AbstractContextManager[sa.Connection]:
        return self._transaction("BEGIN")

    def snapshot(self) -> AbstractContextManager[sa.Connection]:
        """Reading in which every statement sees the same moment."""
        return self._transaction("BEGIN", "REPEATABLE READ")

    def writing(self) -> AbstractContextManager[sa.Connection]:
        # SQLite cannot wait for the write lock once a transaction has started by reading.
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def changing(self) -> Iterator[tuple[sa.Connection, sa.Row[Any]]]:
        """A write that excludes all others of its kind, and the state that it starts from."""
        with self.writing() as connection:
            yield connection, connection.execute(sa.select(STATE).with_for_update()).one()

    def upgrade(self) -> None:
        """Create the tables, or bring them up to date. Safe to repeat."""
        if self._sqlite:
            self._prepare_sqlite()
        with self.writing() as connection:
            self._refuse_newer(connection)
            command.upgrade(_alembic(connection), "head")
            if connection.execute(sa.select(STATE.c.id)).first() is None:
                first: dict[str, object] = {
                    "id": 1,
                    "suspended": False,
                    "serial": 0,
                    "announced": 0,
                }
                connection.execute(sa.insert(STATE), first | {"signing_key": new_signing_key()})

    def require_current(self) -> None:
        with self.reading() as connection:
            scripts = ScriptDirectory.from_config(_alembic(connection))
            if self._refuse_newer(connection) != scripts.get_current_head():
                raise Unavailable("the database is not up to date", "Run 'tierctl db upgrade'")

    def _refuse_newer(self, connection: sa.Connection) -> str | None:
        revision = MigrationContext.configure(connection).get_current_revision()
        scripts = ScriptDirectory.from_config(_alembic(connection)).walk_revisions()
        if revision and revision not in {script.revision for script in scripts}:
            raise Unavailable("the database is from a newer release", "Upgrade ceilometer-tiered")
        return revision

    def _prepare_sqlite(self) -> None:
        path = Path(self._engine.url.database or "")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # It holds the signing key.
            path.touch(mode=0o600)
            if not path.stat().st_size:
                # A health check may have come first, and left an empty file that all can read.
                path.chmod(0o600)
        except OSError as error:
            raise Unavailable(
                f"{path} cannot be written: {error.strerror}", "Check [database] connection"
            ) from None
        with self._transaction("PRAGMA journal_mode = WAL"):
            pass

    @contextmanager
    def _transaction(self, sqlite_begin: str, isolation: str = "") -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as connection:
                if isolation and not self._sqlite:
                    connection.execution_options(isolation_level=isolation)
                with connection.begin():
                    if self._sqlite:
                        connection.exec_driver_sql(sqlite_begin)
                    yield connection
        except (sa.exc.OperationalError, sa.exc.InterfaceError) as error:
            cause = str(error.orig).strip().splitlines()[0]
            raise DatabaseDown(
                f"the database cannot be used: {cause}",
                "Check that it is running, and [database] connection",
            ) from error


def read_state(connection: sa.Connection) -> sa.Row[Any]:
    return connection.execute(sa.select(STATE)).one()


def tell_agents(connection: sa.Connection, **changes: object) -> None:
    """Record a change that a worker will announce."""
    connection.execute(sa.update(STATE).values(serial=STATE.c.serial + 1, **changes))


def put(
    connection: sa.Connection, table: sa.Table, key: Mapping[str, object], **values: object
) -> None:
    """Update a row, or insert it. Each row has one writer, so the two steps cannot race."""
    if not connection.execute(sa.update(table).filter_by(**key).values(**values)).rowcount:
        connection.execute(sa.insert(table).values(**key, **values))


def insert_for_id(connection: sa.Connection, table: sa.Table, **values: object) -> int:
    key = connection.execute(sa.insert(table).values(**values)).inserted_primary_key
    return int(key[0] if key else 0)


def _alembic(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "analytics.store:migrations")
    return config


def upsert(connection: sa.Connection, table: sa.Table, rows: Sequence[Values]) -> None:
    """Insert these rows, each in place of any that has its key."""
    if not rows:
        return
    others = [column.name for column in table.columns if not column.primary_key]
    if connection.dialect.name == "postgresql":
        # Its drivers would send a statement for each row, so each column goes as one array.
        arrays = [
            sa.literal(
                [row[column.name] for row in rows], postgresql.ARRAY(column.type, dimensions=1)
            )
            for column in table.c
        ]
        bulk = postgresql.insert(table).from_select(
            table.c.keys(), sa.select(*map(sa.func.unnest, arrays))
        )
        changes = {name: bulk.excluded[name] for name in others}
        connection.execute(bulk.on_conflict_do_update(table.primary_key, set_=changes))
    elif connection.dialect.name == "sqlite":
        connection.execute(sa.insert(table).prefix_with("OR REPLACE"), rows)
    else:
        insert = mysql.insert(table)
        changes = {name: insert.inserted[name] for name in others}
        connection.execute(insert.on_duplicate_key_update(changes), rows)


def delete_by_key(connection: sa.Connection, table: sa.Table, keys: Sequence[Values]) -> None:
    if keys:
        same = [column == sa.bindparam(column.name) for column in table.primary_key]
        connection.execute(sa.delete(table).where(*same), keys)
