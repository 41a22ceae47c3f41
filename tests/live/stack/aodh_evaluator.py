"""Evaluates Aodh's alarms each time that a file appears, and then removes the file.

Aodh's own service cannot be told when to evaluate, and its set-up would replace pytest's logging.
"""

import functools
import sys
import time
from pathlib import Path

from aodh import service, storage
from stevedore.driver import DriverManager


def main(request):
    conf = service.prepare_service(argv=[], with_gmr=False)
    database = storage.get_connection_from_config(conf)

    @functools.cache
    def evaluator(kind):
        return DriverManager("aodh.evaluator", kind).driver(conf)

    while True:
        if request.exists():
            for alarm in database.get_alarms(enabled=True, type={"ne": "event"}):
                evaluator(alarm.type).evaluate(alarm)
            request.unlink()
        time.sleep(0.05)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
