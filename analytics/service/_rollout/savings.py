"""The fleet's work by day, live and in shadow mode, and the verdict that shadow mode ends in."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import sqlalchemy as sa

from analytics.service._context import Context
from analytics.service._results import Json, Page, Paging
from analytics.store.tables import SAVINGS
from ceilometer_tiered.core.times import DAY, WEEK, format_duration, format_time

# Each column's count, as reports name it.
_COUNTS = {
    "stock_samples": "stock messages",
    "stock_polls": "stock polls",
    "stock_calls": "stock calls",
    "samples": "tiered messages",
    "polls": "tiered polls",
    "calls": "tiered calls",
    "wrong_fleet": "wrong fleet",
    "wrong_own": "wrong own",
}


def add_work(context: Context, shadow: bool, work: Counter[str]) -> None:
    if not work["stock messages"]:
        return
    now = context.now()
    key = {"day": now - now % DAY, "shadow": shadow}
    sums = {column: SAVINGS.c[column] + work[name] for column, name in _COUNTS.items()}
    adding = sa.update(SAVINGS).filter_by(**key).values(last=now, **sums)
    with context.database.writing() as connection:
        if connection.execute(adding).rowcount:
            return
    # Every agent's sync may be the day's first.
    with context.database.changing() as (connection, _):
        if not connection.execute(adding).rowcount:
            counts = {column: work[name] for column, name in _COUNTS.items()}
            connection.execute(sa.insert(SAVINGS).values(first=now, last=now, **key, **counts))


def savings_by_day(context: Context, paging: Paging) -> Page:
    def describe(row: sa.Row[Any]) -> Json:
        mode = "shadow" if row.shadow else "live"
        return {"day": format_time(row.day)[:10], "mode": mode} | _shares(row._asdict(), row.shadow)

    with context.database.reading() as connection:
        newest_first = sa.select(SAVINGS).order_by(SAVINGS.c.day.desc(), SAVINGS.c.shadow)
        return paging.query(connection, newest_first, describe)


def verdict(context: Context, connection: sa.Connection, status: Json) -> Json | None:
    """What the last week in shadow mode would have saved and cost, and what is in the way."""
    if not status["shadow_agents"]:
        return None
    week = (
        sa.select(SAVINGS).filter_by(shadow=True).where(SAVINGS.c.day >= context.now() - WEEK - DAY)
    )
    rows = connection.execute(week).all()
    seconds = max((row.last for row in rows), default=0) - min((r.first for r in rows), default=0)
    shares = _shares({name: sum(row._asdict()[name] for row in rows) for name in _COUNTS}, True)
    obstacles = list(_obstacles(context, status, seconds, shares))
    return {"seconds": seconds, **shares, "obstacles": obstacles, "ready": not obstacles}


def _obstacles(context: Context, status: Json, seconds: int, shares: Json) -> Iterator[str]:
    if status["plan"] is None:
        yield "no plan is applied"
    elif status["suspended"]:
        yield "plans are suspended"
    elif seconds < WEEK:
        so_far = format_duration(seconds - seconds % 3600) if seconds >= 3600 else "under an hour"
        yield f"schedules are weekly, and shadow mode has run for {so_far}"
    if (shares["wrong_fleet"] or 0) > context.conf.plans.auto_apply_most_missed:
        yield "readers would be wrong more often than [plans] auto_apply_most_missed"
    yield from (f"{each['link']}: {each['what']}" for each in status["problems"])


def _shares(counts: Mapping[str, float], shadow: bool) -> Json:
    """A reader's errors are known only in shadow mode, which has every reading."""

    def share(name: str, of: str) -> float | None:
        return counts[name] / counts[of] if counts[of] else None

    saved = {name: share(name, f"stock_{name}") for name in ("samples", "polls", "calls")}
    wrong = ("wrong_fleet", "wrong_own")
    return {
        "stock_samples": int(counts["stock_samples"]),
        **{f"{name}_saved": None if done is None else 1 - done for name, done in saved.items()},
        **{name: share(name, "stock_samples") if shadow else None for name in wrong},
    }
