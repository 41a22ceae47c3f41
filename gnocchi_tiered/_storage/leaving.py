"""gnocchi-tiered-fill: writes the filled points for good, so that the add-on can be removed."""

import functools
import sys
import uuid
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np
from gnocchi import carbonara, chef, indexer, service, storage
from gnocchi.cli import metricd
from oslo_config import cfg
from tqdm import tqdm

from gnocchi_tiered._storage.driver import FillingDriver
from gnocchi_tiered._storage.journal import Journal

_PAGE = 1000


def main() -> None:
    conf = cfg.ConfigOpts()
    conf.register_cli_opt(
        cfg.BoolOpt("dry-run", default=False, help="Only count the metrics that are still sparse.")
    )
    try:
        conf = service.prepare_service(conf=conf, log_to_std=True, logging_level=30)
    except cfg.Error as error:
        sys.exit(f"gnocchi.conf cannot be read: {error}")
    if conf.storage.driver != "tiered":
        sys.exit("[storage] driver is not 'tiered'. Run this before you take the add-on out.")
    try:
        count = _fill_all(conf)
    except KeyboardInterrupt:
        sys.exit("Interrupted. Run the command again to go on.")
    print(f"Sparse metrics: {count}" if conf.dry_run else f"Metrics filled for good: {count}")


def _fill_all(conf: Any) -> int:
    driver, index = storage.get_driver(conf), indexer.get_driver(conf)
    coordinator = metricd.get_coordinator_and_start(uuid.uuid4().bytes, conf.coordination_url)
    cook = chef.Chef(coordinator, driver.incoming, index, driver)
    total, count = sum(1 for _ in _metrics(index)), 0
    try:
        with closing(tqdm(total=total, unit="metric", disable=None)) as progress:
            for metric in _metrics(index):
                if driver.sparse(metric):
                    count += 1
                    if not conf.dry_run:
                        cook.refresh_metrics([metric], timeout=True, sync=True)
                        with cook.get_sack_lock(driver.incoming.sack_for_metric(metric.id)):
                            fill_for_good(driver, metric)
                progress.update()
    finally:
        coordinator.stop()
    return count


def _metrics(index: Any) -> Iterator[Any]:
    # Not by the indexer's marker, which fails if that metric has just been deleted.
    after = None
    while page := index.list_metrics(limit=_PAGE, attribute_filter=after):
        yield from page
        after = {">": {"id": page[-1].id}}


def fill_for_good(driver: FillingDriver, metric: Any) -> None:
    """Store a metric's answers as stock's own points. The journal goes last, so this can repeat."""
    sparse = driver.sparse(metric)
    if sparse is None:
        return
    policy, stored = metric.archive_policy, functools.partial(driver.stored_points, metric)
    has_rate = any(method.startswith("rate:") for method in policy.aggregation_methods)
    empty = carbonara.BoundTimeSerie().ts
    raw = driver._get_or_create_unaggregated_timeseries([metric])[metric]
    recent = carbonara.BoundTimeSerie.unserialize(raw, None, 0).ts if raw else empty
    measures = sparse.measures()[1]
    if len(measures) and len(recent):
        # The journal has these too, but to the millisecond.
        newer = measures["timestamps"][-1] + np.timedelta64(1, "ms")
        recent = recent[recent["timestamps"] >= newer]
    # Stock makes the open buckets anew from these whenever a measure comes.
    buffer = carbonara.BoundTimeSerie(None, policy.max_block_size, policy.back_window + has_rate)
    buffer.set_values(np.concatenate((measures, recent)))
    if len(buffer):
        splits = []
        for aggregation in policy.aggregations:
            for key, split in sparse.answer(aggregation, None, None, None, stored).split():
                closed = driver.WRITE_FULL or next(key) <= buffer.first_block_timestamp()
                offset, data = split.serialize(key, compressed=closed)
                splits.append((key, aggregation, data, offset))
        driver._store_metric_splits({metric: splits})
        driver._store_unaggregated_timeseries([(metric, buffer.serialize())])
    journal = Journal(driver, metric)
    journal.delete(journal.numbers())
