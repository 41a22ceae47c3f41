"""A CloudKitty collector that reads the usage ledger. It runs in CloudKitty's processor."""

from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from typing import Any

from cloudkitty import collector
from cloudkitty.collector.gnocchi import GnocchiCollector
from oslo_config import cfg

from analytics.http import Client, paged, register_auth_options, session_from_conf
from analytics.profiling import decode_hourly_rule, rated_metadata
from ceilometer_tiered.core import Field, TieredError
from ceilometer_tiered.core.times import HOUR, format_time, parse_time

_Json = dict[str, Any]

_GROUP = "collector_tiered"
_URL = cfg.StrOpt("url", default="http://127.0.0.1:8047", help="The service's API.")
_PAGE = 100_000
# The ledger's names for the attributes of a Gnocchi resource that every row has.
_LABELS = {
    "id": "resource_id",
    "project_id": "project_id",
    "user_id": "user_id",
    "flavor_name": "flavor",
}

cfg.CONF.register_opt(_URL, _GROUP)
register_auth_options(cfg.CONF, _GROUP)


class LedgerCollector(collector.BaseCollector):  # type: ignore[misc]
    """Takes the Gnocchi collector's metrics.yml, which the service must read too."""

    collector_name = "tiered"
    check_configuration = staticmethod(GnocchiCollector.check_configuration)
    get_metadata = GnocchiCollector.get_metadata

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if self.period != HOUR or cfg.CONF.collect.scope_key != "project_id":
            raise TieredError(
                "the ledger is rated by the hour and by project",
                "Set [collect] period = 3600 and scope_key = project_id",
            )
        self._calculations = {}
        for name, metric in self.conf.items():
            if isinstance(rule := decode_hourly_rule(Field(metric, strict=False)), str):
                cause = f"the ledger has no quantity for {name}, as no calculation does its {rule}"
                raise TieredError(cause, "Change that in metrics.yml, or use the Gnocchi collector")
            self._calculations[name] = str(rule)
        url = cfg.CONF[_GROUP].url.rstrip("/").removesuffix("/v1")
        session = session_from_conf(cfg.CONF, _GROUP)
        self._client = Client("the usage ledger", f"{url}/v1", session)

    def fetch_all(
        self,
        metric_name: str,
        start: datetime,
        end: datetime,
        project_id: str | None = None,
        q_filter: object = None,
    ) -> list[Any]:
        """An hour's quantities. If it raises, the processor comes back to that hour."""
        metric, calculation = self.conf[metric_name], self._calculations[metric_name]
        meter, first, last = metric_name.partition("@#")[0], start.timestamp(), end.timestamp()
        if parse_time(complete := self._get("usage/status")["complete_until"]) < last:
            cause = f"the usage ledger is complete only until {complete}"
            raise TieredError(cause, "Wait, or see 'tierctl usage status'")
        keys = {key: f"metadata.{key}" for key in rated_metadata(Field(metric))} | _LABELS
        totals = list(
            self._totals(
                begin=format_time(int(first)),
                end=format_time(int(last)),
                groupby=sorted(keys[key] for key in {*metric["groupby"], *metric["metadata"]}),
                filters=[f"meter:{meter}", *[f"project_id:{project_id}"] * bool(project_id)],
            )
        )
        own = [t for t in totals if (t["calculation"], t["unit"]) == (calculation, metric["unit"])]
        if not own and any(total["samples"] for total in totals):
            raise TieredError(
                f"the ledger has {meter} at {format_time(int(first))}, but not as {calculation!r}",
                "Give the service this metrics.yml, and run 'tierctl usage rework'",
            )
        return [
            self._create_data_point(
                metric,
                Decimal(total["exact"]),
                0,
                {key: total[keys[key]] for key in metric["groupby"]},
                {key: total[keys[key]] for key in metric["metadata"]},
                start,
            )
            for total in own
            if total["exact"] is not None
        ]

    def _totals(self, **query: object) -> Iterator[_Json]:
        def page(offset: int | None) -> tuple[list[_Json], int | None]:
            reply = self._get("usage", **query, limit=_PAGE, offset=offset or 0)
            after = (offset or 0) + _PAGE
            return reply["items"], after if after < reply["total"] else None

        return (total for total in paged(self._client.name, page) if not total["adjusts"])

    def _get(self, path: str, **query: object) -> _Json:
        reply: _Json = self._client.request("GET", path, query)
        return reply
