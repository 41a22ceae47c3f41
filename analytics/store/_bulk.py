"""Writing many rows at once, in each database's own words."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql, postgresql, sqlite

Values = dict[str, Any]


def upsert(connection: sa.Connection, table: sa.Table, rows: Sequence[Values]) -> None:
    """Insert these rows, each in place of any that has its key."""
    if not rows:
        return
    others = [column.name for column in table.columns if not column.primary_key]
    statement: sa.Insert
    if connection.dialect.name in ("mysql", "mariadb"):
        duplicate = mysql.insert(table)
        statement = duplicate.on_duplicate_key_update({n: duplicate.inserted[n] for n in others})
    else:
        insert = (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(table)
        statement = insert.on_conflict_do_update(
            index_elements=table.primary_key, set_={name: insert.excluded[name] for name in others}
        )
    connection.execute(statement, rows)


def delete_by_key(connection: sa.Connection, table: sa.Table, keys: Sequence[Values]) -> None:
    if keys:
        same = [column == sa.bindparam(column.name) for column in table.primary_key]
        connection.execute(sa.delete(table).where(*same), keys)
