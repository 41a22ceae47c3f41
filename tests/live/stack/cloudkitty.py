"""CloudKitty's Gnocchi collector, set up from cloudkitty.conf and metrics.yml as its processor is.

The processor itself would wait for whole periods to pass, and needs a database for its ratings.
"""

from datetime import UTC, datetime

from cloudkitty import collector

from tests.live.stack.ini import write_ini


class CloudKitty:
    """Only one can be open at a time, as the collector reads the global configuration."""

    def __init__(self, folder, keystone, metrics, period):
        self._period = period
        self.metrics_file = folder / "metrics.yml"
        self.metrics_file.write_text(metrics)
        config = folder / "cloudkitty.conf"
        write_ini(
            config,
            {
                "collect": {"period": period, "metrics_conf": self.metrics_file},
                "collector_gnocchi": keystone.admin_credentials,
            },
        )
        collector.CONF([], default_config_files=[str(config)], default_config_dirs=[])
        self._collector = collector.get_collector()

    def close(self):
        collector.CONF.reset()

    def quantities(self, project, starts, gnocchi=None):
        """Return {(metric, resource id, start): quantity} for the periods that start then.

        Given a client of another Gnocchi, it asks that one from then on.
        """
        self._collector._conn = gnocchi or self._collector._conn
        return {
            (metric, point.groupby["id"], start): float(point.qty)
            for metric in self._collector.conf
            for start in starts
            for point in self._collect(metric, project, start)
        }

    def _collect(self, metric, project, start):
        period = (datetime.fromtimestamp(each, UTC) for each in (start, start + self._period))
        try:
            _name, points = self._collector.retrieve(metric, *period, project)
        except collector.NoDataCollected:
            return []
        return points
