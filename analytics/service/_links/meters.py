"""How sparse a plan makes each meter, which is all that the checks of a pipeline need of it."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import sqlalchemy as sa

from analytics.rollout import Meter, describe_meters
from analytics.store import Database, plan_document
from analytics.store.tables import PLAN_SERIES, PLANS
from ceilometer_tiered.core import Field
from ceilometer_tiered.core.plan import Plan, decode_plan
from ceilometer_tiered.delivery import RunningPoller

_ROWS_AT_ONCE = 5000


def planned_meters(
    database: Database, plan_id: int, pollers: Sequence[RunningPoller]
) -> list[Meter]:
    """The meters that these agents poll, or the plan's own if no agent has said."""
    plan, counts = _outline(database, plan_id)
    intervals = {meter: each for poller in pollers for meter, each in poller.intervals.items()}
    tick = min((poller.tick for poller in pollers), default=None)
    watches = not pollers or any(poller.watches for poller in pollers)
    weights = dict(zip(plan.series, counts, strict=True))
    return describe_meters(intervals or None, tick, plan, watches, weights)


def sparsest(meters: Iterable[Meter]) -> list[Meter]:
    """Each meter as the plan that leaves its longest gaps has it."""
    found: dict[str, Meter] = {}
    for each in sorted(meters, key=lambda meter: meter.max_gap):
        found[each.name] = replace(each, charged=each.charged or found.get(each.name, each).charged)
    return list(found.values())


def _outline(database: Database, plan_id: int) -> tuple[Plan, list[int]]:
    """The plan with one series for all that are alike, and how many each stands for."""
    with database.reading() as connection:
        head = plan_document(connection, plan_id, owners=())
        kinds = connection.scalar(sa.select(PLANS.c.outline).filter_by(id=plan_id))
        is_new = kinds is None
        if is_new:
            entries = sa.select(PLAN_SERIES.c.entry).filter_by(plan_id=plan_id)
            entries = entries.execution_options(yield_per=_ROWS_AT_ONCE)
            kinds = Counter(map(_kind_of, connection.scalars(entries)))
    if is_new:
        with database.writing() as connection:
            connection.execute(sa.update(PLANS).filter_by(id=plan_id).values(outline=kinds))
    series = [json.loads(kind) | {"resource_id": str(n)} for n, kind in enumerate(kinds)]
    return decode_plan(Field(head | {"series": series}, strict=False)), list(kinds.values())


def _kind_of(stored: str) -> str:
    entry = json.loads(stored)
    storage = {"rule": entry["storage"]["rule"]}
    if "keep_alive" in entry["storage"]:
        storage = {"rule": "on_change", "keep_alive": entry["storage"]["keep_alive"], "deadband": 0}
    kept = {
        key: entry[key] for key in ("meter", "type", "sampling", "tier", "flags") if key in entry
    }
    return json.dumps(kept | {"tolerance": 0, "storage": storage})
