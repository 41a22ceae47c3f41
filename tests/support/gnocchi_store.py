"""Gnocchi's real drivers, locks and metricd's work in one process. The indexer stands in."""

import uuid
from types import SimpleNamespace

import numpy as np
from gnocchi import archive_policy, carbonara, chef, incoming, indexer, opts, storage
from oslo_config import cfg
from tooz import coordination

from gnocchi_tiered import fast, frames, leave
from gnocchi_tiered.compaction import Compactor, by_host
from tests.support import add_on

HOUR, DAY = 3600, 86_400
# Seven seconds into a bucket.
START = 1_704_110_407
STOCK_POLICY = (["mean", "rate:mean"], [(300, 30 * DAY)])


def at(seconds):
    return None if seconds is None else np.datetime64(round(seconds * 1e6), "us").astype("M8[ns]")


class Policy(archive_policy.ArchivePolicy):
    """Stock expires a granularity by the last of its methods, whose order is a set's."""

    @property
    def aggregations(self):
        return sorted(super().aggregations, key=lambda each: (each.granularity, each.method))


def make_policy(methods, definition, back_window=0):
    items = [{"granularity": size, "timespan": span} for size, span in definition]
    return Policy("policy", back_window, items, methods)


def load_conf(*files):
    conf = cfg.ConfigOpts()
    for group, members in opts.list_opts():
        conf.register_opts(list(members), None if group == "DEFAULT" else group)
    conf.set_default("workers", 1, "metricd")
    conf([], default_config_files=list(map(str, files)), default_config_dirs=[])
    return conf


class Index:
    def __init__(self):
        self.metrics = {}

    def list_metrics(self, attribute_filter=None, limit=None):
        ids = sorted(self.metrics)
        if attribute_filter and "in" in attribute_filter:
            ids = [each for each in ids if each in attribute_filter["in"]["id"]]
        elif attribute_filter:
            ids = [each for each in ids if each > attribute_filter[">"]["id"]]
        return [self.metrics[each] for each in ids[:limit]]

    def update_last_measure_timestamp(self, metric_id):
        pass


class Store:
    """`options` are those of [storage]. A metric goes by its name."""

    def __init__(self, folder, with_add_on, policy=STOCK_POLICY, driver="file", **options):
        add_on.register()
        folder.mkdir(exist_ok=True)
        self.folder, self.policy, self.index = folder, make_policy(*policy), Index()
        self._options = {"file_basepath": folder, "file_subdir_len": 0, **options}
        self._driver_name, self._ids, self._number = driver, {}, 0
        self._coordinator = coordination.get_coordinator(f"file://{folder}.locks", b"test")
        self._coordinator.start()
        self.restart(with_add_on)

    def restart(self, with_add_on):
        """With the same data, and nothing that a process remembers."""
        self.has_add_on = with_add_on
        options = self._options | {"driver": self._driver_name}
        if with_add_on:
            options |= {"driver": "tiered", "tiered_driver": self._driver_name}
        config = self.folder.with_suffix(".conf")
        lines = "".join(f"{name} = {value}\n" for name, value in options.items())
        config.write_text(f"[indexer]\nurl = none:\n[storage]\n{lines}")
        conf = load_conf(config)
        self.driver, self.incoming = storage.get_driver(conf), incoming.get_driver(conf)
        self.driver.upgrade()
        self.incoming.upgrade(2)
        self._chef = chef.Chef(self._coordinator, self.incoming, self.index, self.driver)
        if with_add_on:
            self.driver._coordinator = self._coordinator
            self.compactor = Compactor(self.driver, self.incoming, self.index)
            self.incoming._storage, self.incoming.compactor = self.driver, self.compactor

    def metric(self, name, metric_id=None, creator="ceilometer"):
        if name not in self._ids:
            self._ids[name] = metric_id or uuid.uuid4()
            made = indexer.Metric(self._ids[name], self.policy, creator, name)
            self.index.metrics[made.id] = made
        return self.index.metrics[self._ids[name]]

    def delete(self, name):
        """As the API and then the janitor do."""
        self.driver._delete_metric(self.index.metrics.pop(self._ids.pop(name)))

    def poll(self, seconds, values, host="node", run=1, number=None, is_fast=False, kind=0):
        """A batch: to the add-on's log, or to a stock metricd that keeps up."""
        self._number += 1
        if not self.has_add_on:
            for name, value in () if is_fast else values.items():
                self.post(name, [(seconds, value)])
            self.process()
            return

        def create(ids):
            metrics = [self.index.metrics[each] for each in ids]
            self.driver._get_or_create_unaggregated_timeseries(metrics)
            return metrics

        number = self._number if number is None else number
        metrics = [self.metric(name).id.bytes + bytes([kind]) for name in values]
        time = int(at(seconds).astype(int))
        readings = frames.Frame(time, run, number, 60, 300, metrics, list(values.values()))
        self.driver.logs.append(host, [readings], is_fast, create)

    def post(self, name, measures):
        """By stock's route."""
        measures = [incoming.Measure(at(seconds), value) for seconds, value in measures]
        self.incoming.add_measures(self.metric(name).id, measures)

    def queue(self, name, measures):
        """As an API worker without the add-on does."""
        times, values = zip(*measures, strict=True)
        times = [np.datetime64("NaT") if each is None else at(each) for each in times]
        self.incoming.requeue(self.metric(name).id, carbonara.make_timeseries(times, values))

    def process(self, sync=True):
        for sack in self.incoming.iter_sacks():
            self._chef.process_new_measures_for_sack(sack, blocking=True, sync=sync)

    def compact(self):
        if self.has_add_on:
            hosts = by_host(self.driver.logs.names()).values()
            return False not in list(map(self.compactor.compact, hosts))
        return True

    def leave(self):
        return leave.hand_back(self.compactor, self.incoming)

    def read(self, name, method="mean", size=None, start=None, stop=None, resample=None):
        """(seconds, value) pairs."""
        metric = self.metric(name)
        granularity = np.timedelta64(size, "s") if size else self.policy.definition[0].granularity
        if not self.policy.get_aggregation(method, granularity):
            definition = [*self.policy.definition, fast.TickItem(granularity=granularity)]
            lent = archive_policy.ArchivePolicy("policy", 0, definition, {*self.methods, "count"})
            metric = indexer.Metric(metric.id, lent, metric.creator, name)
        aggregation = metric.archive_policy.get_aggregation(method, granularity)
        resample = np.timedelta64(resample, "s") if isinstance(resample, int) else resample
        try:
            found = self.driver.get_aggregated_measures(
                {metric: [aggregation]}, at(start), at(stop), resample
            )
        except storage.MetricDoesNotExist:
            return []
        points = found[metric][aggregation]
        seconds = points.timestamps.astype("M8[s]").astype(int).tolist()
        return list(zip(seconds, points.values.tolist(), strict=True))

    @property
    def methods(self):
        return sorted(self.policy.aggregation_methods)

    def answers(self, names=None, **query):
        """Every method and granularity. The values are in hexadecimal, which shows each bit."""
        return {
            (name, method, size): [
                (time, value.hex()) for time, value in self.read(name, method, size, **query)
            ]
            for name in names or self._ids
            for method in self.methods
            for size in (
                int(i.granularity / np.timedelta64(1, "s")) for i in self.policy.definition
            )
        }

    def files(self):
        return {path: path.is_file() and path.read_bytes() for path in self.folder.rglob("*")}


class Pair(SimpleNamespace):
    """A stock store, and one with the add-on, that are told the same."""

    @classmethod
    def of(cls, folder, policy=STOCK_POLICY, **options):
        return cls(
            stock=Store(folder / "stock", False, policy),
            ours=Store(folder / "ours", True, policy, **options),
        )

    def poll(self, *arguments, **options):
        self.stock.poll(*arguments, **options)
        self.ours.poll(*arguments, **options)

    def post(self, name, measures):
        for store in (self.stock, self.ours):
            store.post(name, measures)
            store.process()

    def run(self, ticks, names=("a", "b"), **options):
        for tick in ticks:
            values = {name: 1000.0 * tick + (tick * 7 + ord(name[0])) % 13 for name in names}
            self.poll(START + 300 * tick, values, **options)

    def check(self, names=None, **query):
        expected = self.stock.answers(names, **query)
        for key, found in self.ours.answers(names or self.stock._ids, **query).items():
            lacking, extra = set(expected[key]) - set(found), set(found) - set(expected[key])
            assert found == expected[key], (key, query, sorted(lacking)[:5], sorted(extra)[:5])
        return expected
