"""Plans as rows, one for each series, so that an agent's slice is a quick query."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import Any

import sqlalchemy as sa

from analytics.store.database import insert_for_id
from analytics.store.tables import PLAN_SERIES, PLANS, hash_of
from ceilometer_tiered.core import Facts, Field, SeriesKey, owner_of
from ceilometer_tiered.core.plan import Assignment, Plan, decode_plan, encode_plan, encode_series

_BATCH = 900


def save_plan(
    connection: sa.Connection,
    plan: Plan,
    facts: Mapping[SeriesKey, Facts],
    relearned: Collection[SeriesKey],
    due: Mapping[SeriesKey, int] | None = None,
    changes: tuple[int, Collection[SeriesKey]] | None = None,
    **columns: object,
) -> int:
    """Store a plan, without its expiry and rule set: leases and overrides take their place.

    `changes` is a stored plan, and the only series whose rows differ from it. The database copies
    the others, which is far quicker.
    """
    plan = replace(plan, expires=None, rule_set=None)
    head = json.loads(encode_plan(replace(plan, series={})))
    del head["series"]
    sizes = {"series": len(plan.series), "tiers": len(plan.tiers)}
    plan_id = insert_for_id(connection, PLANS, head=json.dumps(head), **sizes, **columns)
    # Rows of an earlier format are written afresh.
    is_alike = changes and _format_of(connection, changes[0]) == head["format"]
    if changes and is_alike and _copy_series(connection, *changes, plan_id):
        plan = replace(plan, series={k: plan.series[k] for k in changes[1] if k in plan.series})

    def rows() -> Iterator[dict[str, object]]:
        for key, assignment in plan.series.items():
            known = facts.get(key) or Facts(key)
            yield {
                "plan_id": plan_id,
                "series_hash": hash_of(*key),
                "owner_hash": hash_of(owner_of(key.resource_id)),
                **key._asdict(),
                "project_id": known.project_id,
                "tier": assignment.tier,
                "relearned": key in relearned,
                "due": due.get(key) if due else None,
                "entry": json.dumps(encode_series(key, assignment)),
                "resource_metadata": {whole(k): whole(v) for k, v in known.metadata.items()},
            }

    pending = rows()
    while batch := list(islice(pending, _BATCH)):
        connection.execute(sa.insert(PLAN_SERIES), batch)
    return plan_id


def _format_of(connection: sa.Connection, plan_id: int) -> object:
    head = connection.scalar(sa.select(PLANS.c.head).filter_by(id=plan_id))
    return head and json.loads(head)["format"]


def treatment_in(entry: Mapping[str, Any]) -> Assignment:
    """A stored entry's type, sampling, storage and flags, at a small part of decoding's cost."""
    storage = entry["storage"]
    rule = (storage["rule"],) if isinstance(storage, dict) else storage
    return _treatment(entry["type"], entry["sampling"], rule, tuple(entry.get("flags", ())))


@lru_cache(maxsize=1024)
def _treatment(
    kind: str, sampling: str, rule: str | tuple[str], flags: tuple[str, ...]
) -> Assignment:
    storage = rule if isinstance(rule, str) else {"rule": rule[0], "deadband": 1}
    entry = {"resource_id": "-", "meter": "-", "type": kind, "tolerance": 1, "flags": list(flags)}
    series = [entry | {"sampling": sampling, "storage": storage}]
    plan = decode_plan(Field({"format": 1, "tick": 1, "series": series}, strict=False))
    return next(iter(plan.series.values()))


def _copy_series(
    connection: sa.Connection, source: int, left_out: Collection[SeriesKey], target: int
) -> bool:
    """Whether there were any, as the source may have been deleted since it was read."""
    given = {"plan_id": sa.literal(target), "relearned": sa.false()}
    columns = [given.get(column.name, column) for column in PLAN_SERIES.c]
    rows = sa.select(*columns).where(PLAN_SERIES.c.plan_id == source)
    connection.execute(sa.insert(PLAN_SERIES).from_select(PLAN_SERIES.c.keys(), rows))
    copied = PLAN_SERIES.c.plan_id == target
    found = connection.scalar(sa.select(sa.exists().where(copied)))
    hashes = (hash_of(*key) for key in left_out)
    while batch := list(islice(hashes, _BATCH)):
        is_left_out = PLAN_SERIES.c.series_hash.in_(batch)
        connection.execute(sa.delete(PLAN_SERIES).where(copied, is_left_out))
    return bool(found)


def plan_document(
    connection: sa.Connection,
    plan_id: int,
    owners: Collection[str] | None = None,
    **columns: str | None,
) -> dict[str, Any]:
    """A plan in its JSON form, whole or with only the series of these owners and columns."""
    head = connection.execute(sa.select(PLANS.c.head).filter_by(id=plan_id)).scalar_one()
    query = sa.select(PLAN_SERIES.c.entry).filter_by(plan_id=plan_id, **columns)
    entries = sorted(
        entry for each in _of_owners(query, owners) for entry in connection.scalars(each)
    )
    return dict(json.loads(head), series=json.loads(f"[{','.join(entries)}]"))


def load_plan(
    connection: sa.Connection, plan_id: int, owners: Collection[str] | None = None
) -> Plan:
    return decode_plan(Field(plan_document(connection, plan_id, owners), strict=False))


def load_facts(
    connection: sa.Connection, plan_id: int, owners: Collection[str] | None = None
) -> dict[SeriesKey, Facts]:
    series = PLAN_SERIES.c
    columns = (series.resource_id, series.meter, series.project_id, series.resource_metadata)
    queries = _of_owners(sa.select(*columns).filter_by(plan_id=plan_id), owners)
    rows = (row for each in queries for row in connection.execute(each))
    return {facts.key: facts for facts in map(facts_in, rows)}


def _of_owners(query: sa.Select[Any], owners: Collection[str] | None) -> list[sa.Select[Any]]:
    if owners is None:
        return [query]
    hashes = sorted({hash_of(owner) for owner in owners})
    batches = (hashes[start : start + _BATCH] for start in range(0, len(hashes), _BATCH))
    return [query.where(PLAN_SERIES.c.owner_hash.in_(batch)) for batch in batches]


def whole(text: str) -> str:
    """Without what tenants' text can hold and databases refuse: lone surrogates and NUL."""
    return text.encode(errors="replace").decode().replace("\0", "?")


def facts_in(row: Any) -> Facts:
    return Facts(SeriesKey(row.resource_id, row.meter), row.project_id, row.resource_metadata)


def delete_plan(connection: sa.Connection, plan_id: int) -> None:
    connection.execute(sa.delete(PLAN_SERIES).filter_by(plan_id=plan_id))
    connection.execute(sa.delete(PLANS).filter_by(id=plan_id))
