"""Gnocchi's real storage and incoming drivers in one process. The API and the indexer stand in."""

import functools
import uuid
from types import SimpleNamespace
from unittest import mock

import numpy as np
from gnocchi import archive_policy, incoming, indexer, opts, storage, utils
from gnocchiclient import exceptions
from oslo_config import cfg

from gnocchi_tiered import HEARTBEAT_METRIC, Flag, Marker
from gnocchi_tiered._storage.leaving import fill_for_good

DAY = 86_400
# Seven seconds into a bucket.
START = 1_704_110_407
STOCK_POLICY = (["mean", "rate:mean"], [(300, 30 * DAY)])


def at(seconds):
    return None if seconds is None else np.datetime64(round(seconds * 1e6), "us").astype("M8[ns]")


class Store:
    """With `add_on`, the driver is wrapped. `options` are those of [storage]."""

    def __init__(self, folder, add_on, policy=STOCK_POLICY, driver="file", **options):
        folder.mkdir(exist_ok=True)
        if add_on:
            driver, options = "tiered", {"tiered_driver": driver, **options}
        lines = (f"{k} = {v}\n" for k, v in {"driver": driver, **options}.items())
        config = folder / f"{driver}.conf"
        config.write_text(
            f"[indexer]\nurl = none:\n[storage]\nfile_basepath = {folder}\n{''.join(lines)}"
        )
        conf = cfg.ConfigOpts()
        for group, members in opts.list_opts():
            conf.register_opts(list(members), None if group == "DEFAULT" else group)
        conf([], default_config_files=[str(config)], default_config_dirs=[])
        self.folder = folder
        self.driver, self.incoming = storage.get_driver(conf), incoming.get_driver(conf)
        self.driver.upgrade()
        self.incoming.upgrade(1)
        methods, definition = policy
        items = [
            {"granularity": np.timedelta64(size, "s"), "timespan": np.timedelta64(span, "s")}
            for size, span in definition
        ]
        self.policy = archive_policy.ArchivePolicy("policy", 0, items, methods)
        self.metrics = {}
        self.creator = "ceilometer"
        self._waiting = {}

    def metric(self, resource, name):
        if (resource, name) not in self.metrics:
            made = indexer.Metric(uuid.uuid4(), self.policy, self.creator, name)
            self.metrics[resource, name] = made
        return self.metrics[resource, name]

    def post(self, batch, create_metrics=True):
        """Take a batch as the API does."""
        for resource, metrics in batch.items():
            for name, body in metrics.items():
                times = utils.to_timestamps([each["timestamp"] for each in body["measures"]])
                values = (float(each["value"]) for each in body["measures"])
                metric = self.metric(resource, name)
                self.incoming.add_measures(metric.id, list(map(incoming.Measure, times, values)))
                self._waiting[metric.id] = metric

    def process(self, only=lambda metric: True):
        """Do metricd's work."""
        chosen = [key for key, metric in self._waiting.items() if only(metric)]
        with self.incoming.process_measure_for_metrics(chosen) as measures:
            by_metric = {self._waiting.pop(key): each for key, each in measures.items()}
            self.driver.add_measures_to_metrics(by_metric, mock.Mock())

    def read(
        self,
        resource,
        name,
        method="mean",
        size=None,
        start=None,
        stop=None,
        resample=None,
        as_stock=False,
    ):
        """(seconds, value) pairs. A start may be text, as the API takes it."""
        if hasattr(self.driver, "heartbeats"):
            # Tests do not wait out the second for which ticks are cached.
            self.driver.heartbeats._cached.cache_clear()
        metric = self.metric(resource, name)
        granularity = np.timedelta64(size, "s") if size else self.policy.definition[0].granularity
        aggregation = self.policy.get_aggregation(method, granularity)
        start, stop = (
            utils.to_timestamp(t) if isinstance(t, str) else at(t) for t in (start, stop)
        )
        resample = np.timedelta64(resample, "s") if isinstance(resample, int) else resample
        ask = self.driver.get_aggregated_measures
        if as_stock:
            ask = functools.partial(storage.StorageDriver.get_aggregated_measures, self.driver)
        try:
            found = ask({metric: [aggregation]}, start, stop, resample)
        except storage.MetricDoesNotExist:
            return []
        points = found[metric][aggregation]
        seconds = points.timestamps.astype("M8[s]").astype(int).tolist()
        return list(zip(seconds, points.values.tolist(), strict=True))

    def client(self):
        """As much of gnocchiclient as the publishers use."""
        return SimpleNamespace(
            api=SimpleNamespace(get=self._get, post=self._create_metric),
            archive_policy=mock.Mock(),
            resource=mock.Mock(),
            metric=SimpleNamespace(batch_resources_metrics_measures=self.post),
        )

    def _create_metric(self, path, json):
        self.metric(json["resource_id"], json["name"])

    def _get(self, path, params, headers):
        *_, resource, _, name, _ = path.split("/")
        if (resource, name) not in self.metrics:
            raise exceptions.ResourceNotFound(404)
        method = min(self.policy.aggregation_methods)
        points = self.read(resource, name, method, None, params["start"], params["stop"])
        reply = [[f"{np.datetime64(time, 's')}+00:00", 0, value] for time, value in points]
        return SimpleNamespace(json=lambda: reply)


def measure(seconds, value):
    return {"timestamp": str(at(seconds)), "value": value}


def marked(seconds, value, flags=0, heartbeat=7, keep_alive=3600):
    stamp = Marker(round(seconds * 1000), keep_alive, flags).timestamp()
    return [measure(seconds, value), {"timestamp": stamp, "value": heartbeat}]


def post(store, name, *measures):
    store.post({"r": {name: {"measures": [each for some in measures for each in some]}}})


def beat(store, times, started, heartbeat=7):
    ticks = (marked(time, started * 1000, 0, heartbeat, keep_alive=300) for time in times)
    post(store, f"{HEARTBEAT_METRIC}{heartbeat:x}", *ticks)


def check_backend(store):
    """What must hold on every storage and incoming driver."""
    times = [START + 300 * number for number in range(8)]
    held = [(time - 7, 5.0) for time in times[:6]]
    post(store, "gauge", marked(times[0], 5, Flag.FIRST))
    post(store, "plain", [measure(times[0], 1)])
    beat(store, times[:6], START)
    store.process()
    assert store.read("r", "gauge") == held
    assert store.read("r", "plain") == [(START - 7, 1)]
    assert store.read("r", "never sent") == []

    # metricd has done the heartbeat, and not yet the change.
    post(store, "gauge", marked(times[6], 9))
    beat(store, times[6:], START)
    store.process(lambda metric: metric.name != "gauge")
    changed = [*held, (times[6] - 7, 9), (times[7] - 7, 9)]
    assert store.read("r", "gauge") == changed
    store.process()
    assert store.read("r", "gauge") == changed

    assert store.read("r", "gauge", as_stock=True) == [held[0], changed[6]]
    fill_for_good(store.driver, store.metric("r", "gauge"))
    assert store.read("r", "gauge", as_stock=True) == changed
    assert not store.driver.sparse(store.metric("r", "gauge"))
