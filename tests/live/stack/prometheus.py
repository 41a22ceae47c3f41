"""A Prometheus server that scrapes one target."""

import requests
import yaml

from tests.live.stack.ports import LOOPBACK, answers, free_port
from tests.live.stack.programs import system_program


class Prometheus:
    def __init__(self, supervisor, folder):
        self._supervisor = supervisor
        self._folder = folder
        self._address = f"{LOOPBACK}:{free_port()}"
        self.url = f"http://{self._address}"

    def start(self, target, interval, rule_files=()):
        job = {
            "job_name": "ceilometer",
            "scrape_interval": f"{round(interval * 1000)}ms",
            "static_configs": [{"targets": [target]}],
        }
        config = {"scrape_configs": [job], "rule_files": list(map(str, rule_files))}
        config["global"] = {"evaluation_interval": job["scrape_interval"]}
        (self._folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        command = [
            system_program("prometheus", "prometheus"),
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            f"--web.listen-address={self._address}",
        ]
        server = self._supervisor.start("prometheus", command, self._folder)
        server.wait_until_ready(lambda: answers(f"{self.url}/-/ready"))

    def query(self, expression):
        """Return a (labels, value) pair for each series of an instant vector."""
        found = self._get("query", query=expression)
        return [(series["metric"], float(series["value"][1])) for series in found]

    def query_range(self, expression, start, end, step=1):
        """Return (labels, [(time, value), ...]) for each series. Times are Unix seconds."""
        found = self._get("query_range", query=expression, start=start, end=end, step=step)
        return [
            (series["metric"], [(time, float(value)) for time, value in series["values"]])
            for series in found
        ]

    def _get(self, endpoint, **parameters):
        reply = requests.get(f"{self.url}/api/v1/{endpoint}", params=parameters, timeout=30).json()
        if reply["status"] != "success":
            raise ValueError(f"Prometheus refused {parameters}: {reply['error']}")
        return reply["data"]["result"]
