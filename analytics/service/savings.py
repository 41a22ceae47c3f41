"""What agents did each day beside stock, and what they would have done but for shadow mode."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import sqlalchemy as sa

from analytics.service import replies
from analytics.service.context import Context
from analytics.service.health.problems import LinkProblem
from analytics.service.results import Page, Paging, time_or_none
from analytics.store.database import put
from analytics.store.tables import SAVINGS
from ceilometer_tiered.core.times import DAY, HOUR, WEEK, format_duration, format_time

SAVED = ("bytes", "messages", "polls")

_SPIKES = ("spikes", "spikes_by_tiers", "spikes_by_stock")
_AS_REPORTED = ("bytes", "stock_bytes", "messages", "stock_messages", "fast_readings", *_SPIKES)


def _live(work: Mapping[str, int]) -> Counter[str]:
    counts = Counter(work)
    stock = counts["readings"] + counts["skipped"]
    polls = {"stock_samples": stock, "stock_polls": stock, "polls": counts["readings"]}
    return Counter({name: counts[name] for name in _AS_REPORTED} | polls)


def _in_shadow(work: Counter[str]) -> Counter[str]:
    stock = dict.fromkeys(("stock_samples", "stock_polls"), work["shadow_samples"])
    tried = {"polls": "shadow_reads", "samples": "shadow_stored", "wrong_fleet": "shadow_wrong"}
    tried |= {"sums": "shadow_sums", "wrong_sums": "shadow_wrong_sums"}
    return Counter(stock | {name: work[reported] for name, reported in tried.items()})


def add_work(context: Context, work: Counter[str]) -> None:
    now = context.now()
    for shadow, counts in ((False, _live(work)), (True, _in_shadow(work))):
        if counts["stock_samples"] or counts["fast_readings"]:
            key = {"day": now - now % DAY, "shadow": shadow}
            with context.database.changing() as (connection, _):
                old = connection.execute(sa.select(SAVINGS).filter_by(**key)).first()
                counts.update(old.counts if old else {})
                put(
                    connection,
                    SAVINGS,
                    key,
                    first=old.first if old else now,
                    last=now,
                    counts=counts,
                )


def saved_by(counts: Mapping[str, int]) -> replies.Shares:
    """The shares of stock's work that an agent has not done."""
    return _saved(_live(counts))


def savings_by_day(context: Context, paging: Paging) -> Page[replies.DayOfSavings]:
    def describe(row: sa.Row[Any]) -> replies.DayOfSavings:
        mode = "shadow" if row.shadow else "live"
        return {"day": format_time(row.day)[:10], "mode": mode, **_figures(row.counts)}

    with context.database.reading() as connection:
        newest_first = sa.select(SAVINGS).order_by(SAVINGS.c.day.desc(), SAVINGS.c.shadow)
        return paging.query(connection, newest_first, describe)


def saved_since(connection: sa.Connection, start: int) -> replies.Saved:
    """Of the UTC days from the one that has this time. Days with no count of bytes are left out."""
    rows = [row for row in _days(connection, start, False) if "stock_bytes" in row.counts]
    counts = _total(rows)
    return {
        **_saved(counts),
        "since": time_or_none(min((row.first for row in rows), default=None)),
        "readings": counts["polls"],
        "fast_readings": counts["fast_readings"],
        "spikes": counts["spikes"],
        "spikes_by_tiers": counts["spikes_by_tiers"],
        "spikes_by_stock": counts["spikes_by_stock"],
    }


def verdict(
    context: Context,
    connection: sa.Connection,
    status: replies.ServiceSummary,
    problems: Sequence[LinkProblem],
) -> replies.ShadowVerdict | None:
    """What giving up detail would have saved and cost in the last week, and what is in the way."""
    if not status["shadow_agents"]:
        return None
    rows = _days(connection, context.now() - WEEK, True)
    seconds = max((row.last for row in rows), default=0) - min((r.first for r in rows), default=0)
    figures = _figures(_total(rows))
    obstacles = [
        *_obstacles(context, status, seconds, figures),
        *(f"{each.link}: {each.what}" for each in problems),
    ]
    return {"seconds": seconds, **figures, "obstacles": obstacles, "ready": not obstacles}


def _obstacles(
    context: Context, status: replies.ServiceSummary, seconds: int, figures: replies.WorkFigures
) -> Iterator[str]:
    if status["plan"] is None:
        yield "no plan is applied"
    elif status["suspended"]:
        yield "plans are suspended"
    elif seconds < WEEK:
        so_far = format_duration(seconds - seconds % HOUR) if seconds >= HOUR else "under an hour"
        yield f"schedules are weekly, and shadow mode has run for {so_far}"
    if (figures["wrong"] or 0) > context.conf.plans.auto_apply_most_missed:
        yield "readers would be wrong more often than [plans] auto_apply_most_missed"


def _days(connection: sa.Connection, start: int, shadow: bool) -> Sequence[sa.Row[Any]]:
    query = sa.select(SAVINGS).filter_by(shadow=shadow).where(SAVINGS.c.day > start - DAY)
    return connection.execute(query).all()


def _total(rows: Sequence[sa.Row[Any]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for row in rows:
        total.update(row.counts)
    return total


def _share_saved(counts: Mapping[str, float], name: str) -> float | None:
    stock = counts.get(f"stock_{name}")
    return 1 - counts[name] / stock if stock and name in counts else None


def _saved(counts: Mapping[str, float]) -> replies.Shares:
    saved = partial(_share_saved, counts)
    return {"bytes": saved("bytes"), "messages": saved("messages"), "polls": saved("polls")}


def _figures(counts: Mapping[str, float]) -> replies.WorkFigures:
    stock, wrong = counts.get("stock_samples", 0), counts.get("wrong_fleet")
    return {
        "stock_samples": int(stock),
        "bytes_saved": _share_saved(counts, "bytes"),
        "messages_saved": _share_saved(counts, "messages"),
        "polls_saved": _share_saved(counts, "polls"),
        "samples_saved": _share_saved(counts, "samples"),
        "fast_readings": int(counts.get("fast_readings", 0)),
        "wrong": wrong / stock if wrong is not None and stock else None,
        "wrong_sums": counts["wrong_sums"] / counts["sums"] if counts.get("sums") else None,
    }
