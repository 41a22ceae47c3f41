"""Writing many rows at once, in each database's own words."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql, postgresql

Values = dict[str, Any]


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
