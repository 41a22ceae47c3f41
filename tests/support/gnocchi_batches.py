"""Small batches, and Ceilometer's real Gnocchi publisher over any client."""

from datetime import datetime, timezone
from unittest import mock
from urllib.parse import urlsplit

from ceilometer import service
from ceilometer.publisher import gnocchi

from ceilometer_tiered.batch import Batch, Meter, Resource

# Seven seconds into a bucket.
START = 1_704_110_407


def stock_publisher(client, options=""):
    conf = service.prepare_service([], [])
    url = urlsplit(f"gnocchi://?enable_filter_project=false&filter_project=&{options}")
    with (
        mock.patch("ceilometer.gnocchi_client.get_gnocchiclient", return_value=client),
        mock.patch("ceilometer.keystone_client.get_client"),
    ):
        publisher = gnocchi.GnocchiPublisher(conf, url)
    # Ceilometer 22 has no switch for this.
    publisher.filter_project = None
    return publisher


def batch_of(instances, minute, name="server", run="run", seconds=None):
    """Two meters of each instance and one of its disk. Every fifth minute is stock's."""
    resources = []
    for instance in instances:
        metadata = {
            "display_name": name,
            "instance_id": instance,
            "instance_host": "compute-1",
            "flavor": {"id": "1", "name": "m1.tiny"},
        }
        for resource, more in ((instance, {}), (f"{instance}-vda", {"disk_name": "vda"})):
            owners = ("user", "project", None, None)
            resources.append(Resource(resource, *owners, "openstack", metadata | more))
    seconds = START + 60 * minute + minute % 7 / 10 if seconds is None else seconds
    time = datetime.fromtimestamp(seconds, timezone.utc).replace(tzinfo=None).isoformat()

    def meter(name, kind, first, value):
        numbers = list(range(first, len(resources), 2))
        volumes = [value * (number + 1) for number in numbers]
        return Meter(name, kind, "unit", time, 300, bool(minute % 5), numbers, volumes)

    meters = [
        meter("cpu", "cumulative", 0, 10**9 * minute + minute**3),
        meter("memory.usage", "gauge", 0, 512 + minute * 37 % 11 / 3),
        meter("disk.device.write.bytes", "cumulative", 1, 4096 * minute**2),
    ]
    return Batch("compute-1", run, minute, 60, resources, meters)
