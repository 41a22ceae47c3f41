"""What agents report. Nothing on the bus is signed, so each part is checked before it is stored."""

import logging
from collections import Counter
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from analytics.service._results import Json
from ceilometer_tiered.core import Field, TieredError
from ceilometer_tiered.core.times import DAY, HOUR, WEEK, format_time, parse_time
from ceilometer_tiered.delivery import SyncRequest, unpack_record

LOG = logging.getLogger(__name__)

WORK = ("polls", "calls", "messages", "stored_points", "stored_points_without_restoring")
WATCH_STATES = ("on", "off", "failed", "unavailable")
_SIDES = {"stock": WORK[:-1], "tiered": WORK, "wrong": ("fleet", "own")}
_PARTS = ("shadow", "since", *_SIDES, "anomalies", "missed", "watch")
_LARGEST_COUNT = 2**53
_LONGEST_TEXT = 200
_MOST_METERS = 100
# Learning reads eight weeks.
_RECORDS_KEPT = 9 * WEEK
_CLOCK_SKEW = HOUR
_BUCKET = 3 * HOUR


def read_report(report: Mapping[str, object]) -> Json:
    """A report's known parts. If any is wrong, all are None and `problem` says why."""
    try:
        return _read(Field(dict(report), strict=False))
    except TieredError as error:
        return dict.fromkeys(_PARTS) | {"problem": f"its report is refused: {_short(error.cause)}"}


def read_records(request: SyncRequest, now: int) -> tuple[list[Json], str | None]:
    """The rows of a request's poll records, and why any was refused."""
    rows, problem = [], None
    for packed in request.records:
        try:
            times = unpack_record(packed).times
            if not now - _RECORDS_KEPT <= min(times) <= max(times) <= now + _CLOCK_SKEW:
                dates = f"{format_time(min(times))} to {format_time(max(times))}"
                raise TieredError(f"it is dated {dates}, so a clock is wrong", "Set it")
        except TieredError as error:
            problem = f"a poll record is refused: {_short(error.cause)}"
            LOG.warning("From %r, %s", request.agent, problem)
            continue
        rows.append(
            {"first_ms": round(times[0] * 1000), "last": int(max(times)) + 1, "packed": packed}
        )
    return rows, problem


def is_within_history(last: sa.ColumnElement[Any], now: int) -> sa.ColumnElement[bool]:
    """Whether a stored poll record ends at a time that learning could read."""
    return last.between(now - _RECORDS_KEPT, now + _CLOCK_SKEW + 1)


def new_work(before: Json, report: Json, now: int) -> Counter[str]:
    """What an agent has done since its last report, under names like `stock polls`."""
    if not (report["stock"] and report["tiered"]):
        return Counter()
    added = _counts(report)
    if (before["since"], before["shadow"]) == (report["since"], report["shadow"]) and before[
        "stock"
    ]:
        added.subtract(_counts(before))
    elif report["since"] and parse_time(report["since"]) < now - DAY:
        return Counter()
    return added if min(added.values(), default=0) >= 0 else Counter()


def with_work(recent: Json | None, work: Counter[str], now: int) -> Json:
    """An agent's work in the last day, by bucket, with this added."""
    buckets, start = _of_last_day(recent, now), str(now - now % _BUCKET)
    return buckets | {start: dict(work + Counter(buckets.get(start, {})))} if work else buckets


def recent_work(recent: Json | None, now: int) -> Json:
    """The last day's `stock` and `tiered` counts, in the form of a report's."""
    total: Counter[str] = sum(map(Counter, _of_last_day(recent, now).values()), Counter())
    return {side: {n: total[f"{side} {n}"] for n in _SIDES[side]} for side in ("stock", "tiered")}


def _of_last_day(recent: Json | None, now: int) -> Json:
    return {start: each for start, each in (recent or {}).items() if int(start) >= now - DAY}


def _counts(report: Json) -> Counter[str]:
    return Counter({f"{side} {n}": v for side in _SIDES for n, v in (report[side] or {}).items()})


def _read(report: Field) -> Json:
    parts: Json = dict.fromkeys((*_PARTS, "problem"))
    for side, names in _SIDES.items():
        if report[side]:
            parts[side] = {name: _count(report[side][name]) for name in names if report[side][name]}
    parts |= {name: _count(report[name]) for name in ("anomalies", "missed") if report[name]}
    if report["shadow"]:
        parts["shadow"] = report["shadow"].boolean()
    if report["since"]:
        parts["since"] = format_time(report["since"].parsed(parse_time))
    if watch := report["watch"]:
        meters = watch["unwatched_meters"].items()[:_MOST_METERS]
        # A state from a newer release is no reason to refuse its counts.
        state = watch["state"].text()
        parts["watch"] = {
            "state": state if state in WATCH_STATES else "unavailable",
            "reason": _short(watch["reason"].text("")) or None,
            "series": _count(watch["series"]),
            "unwatched_meters": [_short(meter.text()) for meter in meters],
        }
    return parts


def _count(count: Field) -> int:
    return count.integer(0, _LARGEST_COUNT)


def _short(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text[:_LONGEST_TEXT])
