"""The root of Gnocchi's API with the add-on. api-paste.ini names it in place of stock's."""

import json
from collections.abc import Iterable
from importlib import metadata
from typing import Any

import pecan
import voluptuous
from gnocchi import carbonara, storage, utils
from gnocchi.rest import api
from gnocchi.rest.aggregates import exceptions
from pecan import rest, routing

from gnocchi_tiered import batch, fast
from gnocchi_tiered import index as queries
from gnocchi_tiered.driver import Locked, TieredStorage
from gnocchi_tiered.log import LogIsFull
from gnocchi_tiered.state import Leaving

_ROUTES_THAT_READ = ("metric", "resource", "aggregates", "aggregation")


class BatchController(rest.RestController):  # type: ignore[misc]
    @pecan.expose("json")  # type: ignore[untyped-decorator]
    def post(self) -> dict[str, Any]:
        request, driver = pecan.request, _driver()
        body = request.body_file.read(batch.MOST_BYTES + 1)
        if len(body) > batch.MOST_BYTES:
            api.abort(413, f"A batch may have {batch.MOST_BYTES} bytes at most")
        try:
            posted = batch.SCHEMA(json.loads(body))
        except voluptuous.Invalid as error:
            api.abort(400, error)
        except (ValueError, RecursionError) as error:
            api.abort(400, f"The batch is not JSON: {error}")
        if refusal := driver.state.refusal():
            api.abort(503, refusal)
        creator = request.auth_helper.get_current_user(request)
        try:
            reply = batch.store(driver, request.indexer, creator, posted)
        except (Leaving, Locked, LogIsFull) as error:
            api.abort(503, str(error))
        return reply


class TieredController(rest.RestController):  # type: ignore[misc]
    batch = BatchController()

    @pecan.expose("json")  # type: ignore[untyped-decorator]
    def get_all(self) -> dict[str, Any]:
        return {"version": metadata.version("gnocchi-tiered"), **_driver().state.report()}


class V1Controller:
    def __init__(self) -> None:
        self._stock = api.V1Controller()
        self._stock.tiered = TieredController()

    @pecan.expose()  # type: ignore[untyped-decorator]
    def _route(self, path: list[str], request: Any) -> Any:
        if path and path[0] in _ROUTES_THAT_READ and isinstance(request.storage, TieredStorage):
            _lend_granularity(request)
            if path[0] == "aggregates":
                request.storage = _StorageForSums(request.storage)
        return routing.lookup_controller(self._stock, path, request)


def _driver() -> TieredStorage:
    """For those who may post to any metric. A log has the readings of many tenants."""
    api.enforce("post measures", {})
    driver: TieredStorage = pecan.request.storage
    if not isinstance(driver, TieredStorage):
        api.abort(404, "[storage] driver is not tiered")
    return driver


def _lend_granularity(request: Any) -> None:
    """Stock refuses a granularity that a policy lacks before it asks the storage."""
    if "granularity" not in request.GET or request.path_info.endswith("/metric"):
        return
    try:
        item = fast.TickItem(granularity=utils.to_timespan(request.GET["granularity"]))
    except (ValueError, OverflowError):
        # Stock says what is wrong with it.
        return
    request.indexer = _LendingIndexer(request.indexer, item)
    request.chef = _ChefOfOwnPolicies(request.chef)


class _Proxy:
    def __init__(self, wrapped: Any) -> None:
        self._wrapped = wrapped

    def __getattr__(self, name: str) -> Any:
        return getattr(self._wrapped, name)


class _LendingIndexer(_Proxy):
    """The objects that it changes belong to this request, and are never stored."""

    def __init__(self, wrapped: Any, item: fast.TickItem) -> None:
        super().__init__(wrapped)
        self._item = item

    def list_metrics(self, *arguments: Any, **options: Any) -> Any:
        metrics = self._wrapped.list_metrics(*arguments, **options)
        self._lend(metrics)
        return metrics

    def list_resources(self, *arguments: Any, **options: Any) -> Any:
        resources = self._wrapped.list_resources(*arguments, **options)
        self._lend(metric for resource in resources for metric in resource.metrics)
        return resources

    def _lend(self, metrics: Iterable[Any]) -> None:
        for policy in {id(each.archive_policy): each.archive_policy for each in metrics}.values():
            if all(item.granularity != self._item.granularity for item in policy.definition):
                policy.definition = [*policy.definition, self._item]
                policy.aggregation_methods = {*policy.aggregation_methods, "count"}


class _ChefOfOwnPolicies(_Proxy):
    """For `refresh=true`, which must not store points at a granularity that was lent."""

    def refresh_metrics(self, metrics: list[Any], *arguments: Any, **options: Any) -> None:
        own = queries.metrics(self._wrapped.index, [metric.id for metric in metrics])
        self._wrapped.refresh_metrics(own, *arguments, **options)


class _StorageForSums(_Proxy):
    """A metric with no fast readings spoils a sum only if it has points in the range."""

    def get_aggregated_measures(self, wanted: dict[Any, Any], *span: Any) -> Any:
        try:
            return self._wrapped.get_aggregated_measures(wanted, *span)
        except storage.AggregationDoesNotExist:
            ((metric, (aggregation,)),) = wanted.items()
        policy = metric.archive_policy
        own = policy.get_aggregation(aggregation.method, policy.definition[0].granularity)
        if aggregation.method == "count" or len(
            self._wrapped.get_aggregated_measures({metric: [own]}, *span)[metric][own]
        ):
            missing = (str(metric.id), aggregation.method, aggregation.granularity)
            raise exceptions.UnAggregableTimeseries([missing], "Granularities are missing")
        return {metric: {aggregation: carbonara.AggregatedTimeSerie(aggregation)}}
