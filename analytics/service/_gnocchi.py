"""What the service asks of Gnocchi besides history: `tierctl verify`, and one series' points."""

from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from analytics.http import Client, find_endpoint
from analytics.service._context import Context
from analytics.service._options import CREDENTIALS
from analytics.service._results import Json, time_or_none
from analytics.store.tables import JOBS
from ceilometer_tiered.core import SeriesKey, TieredError
from ceilometer_tiered.core.times import DAY, as_timestamp, parse_time
from gnocchi_tiered import STORED_POINTS

VERIFY = "verify"
NO_CREDENTIALS = TieredError(
    "the service has no credentials to ask Gnocchi with",
    f"Copy [{CREDENTIALS}] from ceilometer.conf",
)
# A person waits for the page.
_PAGE_TIMEOUT = 5


def verify_gnocchi(context: Context) -> Json:
    """Whether Gnocchi has the add-on and, if so, how its last day compares with the truth."""
    # Slow to import, and needed by one queue only.
    from gnocchiclient.v1.client import Client as GnocchiClient

    from analytics.rollout import Verification, stock_answers, verify
    from ceilometer_tiered.checks import PROBES

    gnocchi = GnocchiClient(context.session(), {"endpoint_override": _find_gnocchi(context)})
    if not gnocchi.metric.list(limit=1):
        return {"add_on": None, "note": "it has no metric yet to ask about"}
    if stock := stock_answers(gnocchi):
        note = f"{stock} of {PROBES} answers came from a Gnocchi API worker without the add-on"
        return {"add_on": False, "note": note}
    try:
        meters = verify(gnocchi, context.now() - DAY, context.now())
    except TieredError as error:
        return {"add_on": True, "note": str(error)}
    total = sum(meters.values(), Verification())
    # JSON has no infinity, which is the error of a series with no tolerance.
    counts = asdict(total) | {"worst": min(total.worst, 1e9)}
    faulty = [meter for meter, each in meters.items() if each.missing or each.wrong]
    return {"add_on": True, "counts": counts, "faulty_meters": faulty}


def last_verification(connection: sa.Connection) -> Json | None:
    ended = sa.select(JOBS).filter_by(kind=VERIFY).where(JOBS.c.finished.is_not(None))
    if (job := connection.execute(ended.order_by(JOBS.c.id.desc()).limit(1)).first()) is None:
        return None
    unknown: Json = {"add_on": None, "note": job.error, "counts": None, "faulty_meters": []}
    return {"at": time_or_none(job.finished)} | unknown | (job.result or {})


def read_points(
    context: Context, key: SeriesKey, start: int
) -> tuple[int, dict[int, float], set[int]]:
    """A series' finest granularity, its points as a reader gets them, and which are stored.

    Without the add-on, every point is stored.
    """
    client = Client("Gnocchi", _find_gnocchi(context), context.session(), timeout=_PAGE_TIMEOUT)
    # Ceilometer's publisher makes this replacement.
    named = {"=": {"original_resource_id": key.resource_id.replace("/", "_")}}
    found = client.request("POST", "v1/search/resource/generic", {"sort": "started_at:asc"}, named)
    metrics = [each["metrics"][key.meter] for each in found if key.meter in each["metrics"]]

    def measures(part: str = "") -> Any:
        query = {"start": as_timestamp(start) + part, "aggregation": "mean"}
        return client.request("GET", f"v1/metric/{metrics[0]}/measures", query)

    if not (metrics and (answered := measures())):
        raise TieredError("Gnocchi has no recent point of it", "Check that an agent polls it")
    finest = min(size for _, size, _ in answered)
    points = {parse_time(at): value for at, size, value in answered if size == finest}
    stored = {parse_time(at) for at, size, _ in measures(STORED_POINTS) if size == finest}
    return max(int(finest), 1), points, stored


def _find_gnocchi(context: Context) -> str:
    if context.session().auth is None:
        raise TieredError(NO_CREDENTIALS.cause, NO_CREDENTIALS.remedy)
    if not (url := find_endpoint(context.session(), "metric")):
        raise TieredError("the catalog has no Gnocchi", f"Check [{CREDENTIALS}] region_name")
    return url.rstrip("/")
