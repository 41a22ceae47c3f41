"""CloudKitty's processor rates the same samples from Gnocchi and from the usage ledger."""

import contextlib
import random
import time
import uuid
from fractions import Fraction

import pytest

from analytics.daemon import load_config
from analytics.service.service import Service
from analytics.service.usage.maintenance import LedgerMaintenance
from analytics.usage.calendar import Period
from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.core.times import HOUR, format_time
from tests.live.stack.analytics import Analytics
from tests.live.stack.cloudkitty_processor import Processor
from tests.support.service.usage import sample

HOURS = 3
RATED = "groupby: [id], extra_args: {resource_type: rated, "
METRICS = f"""
metrics:
  cpu:
    - {{alt_name: instance, unit: instance, mutate: NUMBOOL, {RATED} aggregation_method: mean}}}}
    - {{alt_name: time, unit: s, factor: 1/1000, {RATED} aggregation_method: "rate:sum"}}}}
    - {{alt_name: change, unit: ms, {RATED} re_aggregation_method: "rate:max"}}}}
  volume.size:
    - {{alt_name: volume, unit: GiB, metadata: [volume_type], {RATED} aggregation_method: max}}}}
    - alt_name: first
      unit: pairs
      factor: 1/2
      offset: 1
      mutate: CEIL
      groupby: [id]
      extra_args: {{resource_type: rated, aggregation_method: mean, force_granularity: 900}}
"""
PRICES = [
    ("instance", None, None, 0.5),
    ("time", None, None, 0.01),
    ("change", None, None, 0.001),
    ("volume", "volume_type", "ssd", 0.02),
    ("first", None, None, 2),
]


def make_samples(gnocchi, project, start):
    """The samples of two resources, which are given to Gnocchi too."""
    rng, samples, policy = random.Random(0), [], f"rated-{uuid.uuid4()}"
    gnocchi.client.archive_policy.create(
        {
            "name": policy,
            "aggregation_methods": ["mean", "max", "rate:sum"],
            "definition": [{"granularity": size, "points": 100} for size in (900, HOUR)],
        }
    )
    attributes = {"volume_type": {"type": "string", "required": False, "max_length": 255}}
    gnocchi.client.resource_type.create({"name": "rated", "attributes": attributes})
    times = range(start + 7, start + HOURS * HOUR, 300)
    for volume_type in ("ssd", "hdd"):
        resource = str(uuid.uuid4())
        values = {
            "cpu": sorted(rng.sample(range(10**6), len(times))),
            "volume.size": [rng.randrange(1, 100) for _ in times],
        }
        metrics = {meter: {"archive_policy_name": policy} for meter in values}
        labels = {"id": resource, "project_id": project, "volume_type": volume_type}
        began = {"started_at": format_time(start - HOUR), "metrics": metrics}
        gnocchi.client.resource.create("rated", labels | began)
        for meter, kind in (("cpu", "cumulative"), ("volume.size", "gauge")):
            points = list(zip(times, values[meter], strict=True))
            measures = [{"timestamp": format_time(t), "value": value} for t, value in points]
            gnocchi.client.metric.add_measures(meter, measures, resource)
            assert gnocchi.measures(resource, meter, refresh=True)
            samples += [
                sample(t, value, meter, resource, project, kind, volume_type=volume_type)
                for t, value in points
            ]
    return samples


def test_the_processor_rates_the_same_from_the_ledger_as_from_gnocchi(
    tmp_path, tmp_path_factory, supervisor, rabbitmq, keystone, gnocchi
):
    project, start = keystone.create_project("rated"), (int(time.time()) // HOUR - HOURS - 2) * HOUR
    samples = make_samples(gnocchi, project, start)
    # Gnocchi takes a resource's attributes to hold only from when it was told of them.
    gnocchi.backdate("rated", format_time(start - HOUR))
    (metrics := tmp_path / "metrics.yml").write_text(METRICS)
    analytics = Analytics(supervisor, tmp_path, rabbitmq, keystone)
    analytics.options |= {
        "learning": {"interval": 0},
        "profiles": {"sources": "cloudkitty", "absent": "alarms"},
        "profiles_cloudkitty": {"path": metrics},
    }
    analytics.start()
    service = Service(load_config([tmp_path / "ceilometer-tiered.conf"]))
    with contextlib.closing(service.context.database):
        service.profiles.sync("cloudkitty")
        maintenance = LedgerMaintenance(service)
        maintenance.intake().take([{"payload": samples}])
        maintenance.fold()
        query = service.usage.query(project=None, begin=format_time(start), groupby=["project"])
        assert ",rated," in "".join(service.usage.csv(query))
        # Once its first hour is rated, a debit goes with the second.
        ssd = SeriesKey(samples[0]["resource_id"], "volume.size")
        service.usage.rate(format_time(start), format_time(start + HOUR), ssd.meter, project, [])
        month = service.usage.ledger.calendar.start(Period.MONTH, start)
        service.usage.correcting("clerk", "a test").debit(month, project, ssd, Fraction(3), "GiB")
    processors = [
        Processor(
            supervisor,
            tmp_path_factory.mktemp(name),
            metrics,
            project,
            start,
            PRICES,
            name,
            options,
        )
        for name, options in (
            ("gnocchi", keystone.admin_credentials),
            ("tiered", {"url": analytics.url}),
        )
    ]

    from_gnocchi, from_ledger = (each.ratings(start + HOURS * HOUR) for each in processors)

    # The first hour has no change from the one before.
    assert len(from_gnocchi) == 2 * (5 * HOURS - 1)
    assert sum(price > 0 for _, price in from_gnocchi.values()) == len(from_gnocchi) - HOURS
    assert from_ledger.keys() == from_gnocchi.keys()
    _, second, _ = sorted(key for key in from_gnocchi if key[0] == "volume" and "ssd" in key[2])
    quantity, price = from_gnocchi[second]
    from_gnocchi[second] = quantity + 3, price + 3 * 0.02
    for key, rating in from_gnocchi.items():
        assert from_ledger[key] == pytest.approx(rating, rel=1e-9), key
