"""The private parts that the questions need, under the names that they have in the release."""

import contextlib
from unittest import mock

from analytics.daemon import create_app, load_config
from analytics.service import Context, JobQueue, LedgerMaintenance, Service, Worker
from ceilometer_tiered.delivery import decode_request


class Running:
    """A service that runs its jobs after each request."""

    def __init__(self, service):
        self.service = service
        self.app = create_app(service)
        self.app.teardown_request(self._work)

    def sync(self, request):
        return self.service.agents.sync(decode_request(request))

    def poll_records(self):
        return [
            {
                "times": list(record.times),
                "polled": {" ".join(key): bits for key, bits in record.polled.items()},
            }
            for record in self.service.agents.poll_records(0)
        ]

    def fold(self):
        keeper = LedgerMaintenance(self.service)
        keeper.fold()
        keeper.settle()

    def _work(self, _error):
        for lane in JobQueue:
            Worker(self.service, [], serves_agents=False).run_jobs(lane)


@contextlib.contextmanager
def running(config, now):
    # Commands make a service of their own, which must have this clock too.
    with mock.patch.object(Context, "now", return_value=now):
        service = Service(load_config([config]))
        with contextlib.closing(service.context.database):
            yield Running(service)
