"""A CloudKitty collector that reads the usage ledger. It runs in CloudKitty's processor."""

from collections import defaultdict
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from typing import Any

from cloudkitty import collector
from cloudkitty.collector.gnocchi import GnocchiCollector
from oslo_config import cfg

from analytics.common.http import Client
from analytics.common.keystone import register_auth_options, session_from_conf
from analytics.profile_sources.charges import HourlyRule, decode_hourly_rule, rated_metadata
from ceilometer_tiered.core import Field, TieredError
from ceilometer_tiered.core.times import HOUR, format_time

_GROUP = "collector_tiered"
_URL = cfg.StrOpt("url", default="http://127.0.0.1:8047", help="The service's API.")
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
        self._options = options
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
        meter, first, last = _meter_of(metric_name), int(start.timestamp()), int(end.timestamp())
        keys = {key: f"metadata.{key}" for key in rated_metadata(Field(metric))} | _LABELS
        asked = {
            "begin": format_time(first),
            "end": format_time(last),
            "meter": meter,
            "groupby": sorted(keys[key] for key in {*metric["groupby"], *metric["metadata"]}),
        }
        asked |= {"project_id": project_id} if project_id else {}
        reply = self._client.request("POST", "usage/rating", body=asked, retry=True)
        if not reply["is_kept"]:
            # Reprocessing has erased this hour's rating, which came from Gnocchi.
            found: list[Any] = self._gnocchi.fetch_all(
                metric_name, start, end, project_id, q_filter
            )
            return found
        if reply["calculations"] and calculation not in reply["calculations"]:
            raise TieredError(
                f"the ledger has {meter} at {format_time(first)}, but not as {calculation!r}",
                "Give the service this metrics.yml, and run 'tierctl usage rework'",
            )
        # CloudKitty stores one point for each set of labels in an hour.
        quantities: dict[tuple[tuple[str, str], ...], Decimal] = defaultdict(Decimal)
        for each in reply["quantities"]:
            if self._is_of_metric(meter, each["calculation"], each["unit"], metric_name):
                quantities[tuple(each["labels"].items())] += Decimal(each["exact"])
        return [
            self._create_data_point(
                metric,
                quantity,
                0,
                {key: dict(labels)[keys[key]] for key in metric["groupby"]},
                {key: dict(labels)[keys[key]] for key in metric["metadata"]},
                start,
            )
            for labels, quantity in quantities.items()
        ]

    def _is_of_metric(self, meter: str, calculation: str, unit: str, name: str) -> bool:
        """Whether a quantity is this metric's. A credit goes to the first one in its unit."""
        alike = sorted(
            each
            for each in self.conf
            if (_meter_of(each), self.conf[each]["unit"]) == (meter, unit)
        )
        if own := [each for each in alike if self._calculations[each] == calculation]:
            return name in own
        is_rated = calculation in ("credit", "debit") or HourlyRule.parse(calculation) is not None
        return is_rated and alike[:1] == [name]

    @cached_property
    def _gnocchi(self) -> Any:
        return GnocchiCollector(**self._options)


def _meter_of(metric_name: str) -> str:
    return metric_name.partition("@#")[0]
