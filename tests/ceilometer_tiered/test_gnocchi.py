"""What the publisher sends, beside what stock's does. tests/live has both with a real Gnocchi."""

import itertools
from types import SimpleNamespace
from unittest import mock

import pytest
from gnocchiclient import exceptions

from ceilometer_tiered.gnocchi import ROUTE, GnocchiPublisher
from tests.support.gnocchi_batches import batch_of, stock_publisher

INSTANCES = [f"instance-{number}" for number in range(40)]


class Gnocchi:
    """Keeps what it is sent. `route` is the error that the add-on's route gives, if any."""

    def __init__(self, route=None):
        self.route, self.failing = route, set()
        self.measures, self.attributes, self.requests, self.updates = set(), {}, [], 0
        self._revisions, self._clock = {}, itertools.count()
        self.archive_policy = mock.Mock()
        self.api = SimpleNamespace(post=self._post)
        self.metric = SimpleNamespace(batch_resources_metrics_measures=self._measure)
        self.resource = SimpleNamespace(update=self.update)

    def update(self, kind, name, attributes):
        self.updates += 1
        if self.attributes.get(name) != (kind, attributes):
            self.attributes[name] = (kind, dict(attributes))
            self._revisions[name] = str(next(self._clock))
        return {"revision_start": self._revisions[name]}

    def _measure(self, measures, create_metrics):
        if self.failing & set(measures):
            raise exceptions.ClientException(500)
        rows = [
            (resource, name, each["timestamp"], each["value"])
            for resource, metrics in measures.items()
            for name, metric in metrics.items()
            for each in metric["measures"]
        ]
        self.requests.append(len(rows))
        self.measures.update(rows)

    def _post(self, path, json, params=None):
        if path != ROUTE:
            known = self._revisions.keys() & json["in"]["id"]
            reply = [
                {"original_resource_id": n, "revision_start": self._revisions[n]} for n in known
            ]
            return SimpleNamespace(json=lambda: reply)
        if self.route:
            raise self.route
        unknown = []
        for meter in json["meters"]:
            for number, value in zip(meter["resources"], meter["values"], strict=True):
                row = (json["resources"][number], meter["name"], meter["timestamp"], value)
                self.measures.add(row) if row[0] in self._revisions else unknown.append(row[:2])
        return SimpleNamespace(json=lambda: {"unknown": unknown, "revisions": self._revisions})


@pytest.fixture(params=[None, exceptions.NotFound(404)], ids=["the add-on", "no add-on"])
def gnocchi(request):
    return Gnocchi(request.param)


def worker(gnocchi):
    return GnocchiPublisher(None, stock_publisher(gnocchi))


def test_gnocchi_gets_what_stock_would_send_in_requests_no_larger(gnocchi):
    control = Gnocchi()
    stock, ours = stock_publisher(control), worker(gnocchi)

    for minute in (0, 5, 10):
        samples = batch_of(INSTANCES, minute).samples()
        stock.publish_samples(list(samples))
        assert ours.publish_samples(samples) == len(samples)

    assert (gnocchi.measures, gnocchi.attributes) == (control.measures, control.attributes)
    assert max(gnocchi.requests) <= 50
    assert sum(gnocchi.requests) == 120 * (3 if gnocchi.route else 1)
    assert gnocchi.updates == 80
    assert (ours.has_add_on, ours.fault) == (not gnocchi.route, None)


def test_attributes_are_worked_out_once_for_each_metadata(gnocchi):
    ours = worker(gnocchi)
    definition = type(ours._stock.metric_map["cpu"])
    real = definition.sample_attributes

    with mock.patch.object(definition, "sample_attributes", autospec=True, side_effect=real) as spy:
        for minute in (0, 5):
            ours.publish_samples(batch_of(INSTANCES, minute).samples())

    assert spy.call_count == 80


def test_a_name_that_another_worker_changed_is_changed_back(gnocchi):
    one, other = worker(gnocchi), worker(gnocchi)

    for minute, (each, name) in enumerate([(one, "old"), (other, "new"), (one, "old")]):
        each.publish_samples(batch_of(["vm"], 5 * minute, name).samples())
        assert gnocchi.attributes["vm"][1]["display_name"] == name


def test_one_bad_sample_costs_only_itself(gnocchi):
    samples = batch_of(INSTANCES, 0).samples()
    samples[0].volume, samples[1].resource_id = "many", None

    assert worker(gnocchi).publish_samples(samples) == len(gnocchi.measures) == 118


def test_a_failed_request_costs_only_its_own_measures_and_is_a_fault_until_mended():
    gnocchi = Gnocchi(exceptions.NotFound(404))
    gnocchi.failing, ours = {INSTANCES[0]}, worker(gnocchi)

    taken = ours.publish_samples(batch_of(INSTANCES, 0).samples())
    assert 70 <= taken == len(gnocchi.measures) < 120
    assert "did not take some measures" in ours.fault

    gnocchi.failing = set()
    ours.publish_samples(batch_of(INSTANCES, 5).samples())
    assert ours.fault is None


@pytest.mark.parametrize(
    ("error", "fault"),
    [
        (exceptions.NotFound(404), "runs without the add-on"),
        (exceptions.ClientException(503, "No metricd has the add-on"), "No metricd has"),
        (TimeoutError("too slow"), "too slow"),
    ],
)
def test_a_batch_that_the_add_on_does_not_take_goes_by_stocks_calls(error, fault):
    gnocchi = Gnocchi()
    ours = worker(gnocchi)
    ours.publish_samples(batch_of(["vm"], 0).samples())
    assert ours.publish_fast(batch_of(["vm"], 1).samples(fast=True)) == 3

    gnocchi.route = error
    assert ours.publish_fast(batch_of(["vm"], 2).samples(fast=True)) == 0
    assert ours.publish_samples(batch_of(["vm"], 5).samples()) == 3

    assert len(gnocchi.measures) == 9
    assert not ours.has_add_on
    assert fault in ours.fault
