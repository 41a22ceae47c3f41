"""The private parts that the questions need. The writer has its own copy, for the release."""

import contextlib
from unittest import mock

from analytics.daemon import create_app, load_config
from analytics.service.context import Context
from analytics.service.jobs.queue import JobQueue
from analytics.service.jobs.worker import Worker
from analytics.service.service import Service
from analytics.service.usage.maintenance import LedgerMaintenance
from ceilometer_tiered.delivery.states import decode_request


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
                "polled": {
                    f"{resource} {meter}": int(letters[::-1].replace("a", "1").replace(".", "0"), 2)
                    for resource, by_meter in record.reads.items()
                    for meter, letters in by_meter.items()
                },
            }
            for records in self.service.agents.records.by_agent(0)
            for record in records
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
