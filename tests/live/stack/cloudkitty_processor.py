"""CloudKitty's processor, with its hashmap rules and its ratings in SQLite."""

import json
import uuid
from datetime import UTC, datetime

import sqlalchemy as sa
from cloudkitty.db.sqlalchemy import models as modules
from cloudkitty.rating.hash.db.sqlalchemy import models as hashmap
from cloudkitty.rating.pyscripts.db.sqlalchemy import models as pyscripts
from cloudkitty.storage.v1.sqlalchemy import models as storage
from cloudkitty.storage_state import models as state

from tests.live.stack.ini import write_ini
from tests.live.stack.programs import python_program


def _naive(time):
    return datetime.fromtimestamp(time, UTC).replace(tzinfo=None)


class Processor:
    """Rates one project from a time on. `prices` has (metric, key, value, price) for each rule."""

    def __init__(
        self, supervisor, folder, metrics_file, project, since, prices, collector, options
    ):
        url = f"sqlite:///{folder}/cloudkitty.db"
        self._engine = sa.create_engine(url)
        # CloudKitty's migrations of the hashmap tables do not run on SQLite.
        for models in (modules, hashmap, pyscripts, storage, state):
            models.Base.metadata.create_all(self._engine)
        self._insert(modules.ModuleStateInfo, name="hashmap", state=True, priority=1)
        scope = {"scope_key": "project_id", "fetcher": "source", "collector": collector}
        last = {"last_processed_timestamp": _naive(since - 3600), "active": True}
        self._insert(state.IdentifierState, identifier=project, **scope, **last)
        for metric, key, value, price in prices:
            self._add_price(metric, key, value, price)
        write_ini(
            folder / "cloudkitty.conf",
            {
                "DEFAULT": {"transport_url": "fake://"},
                "database": {"connection": url},
                "storage": {"version": 1, "backend": "sqlalchemy"},
                "fetcher": {"backend": "source"},
                "fetcher_source": {"sources": project},
                "collect": {
                    "collector": collector,
                    "metrics_conf": metrics_file,
                    "wait_periods": 1,
                },
                "orchestrator": {
                    "coordination_url": f"file://{folder}/locks",
                    "max_workers": 1,
                    "max_workers_reprocessing": 0,
                },
                f"collector_{collector}": options,
            },
        )
        command = [python_program("cloudkitty-processor", "cloudkitty")]
        command += ["--config-file", folder / "cloudkitty.conf"]
        self._process = supervisor.start(f"cloudkitty-{collector}", command, folder)

    def ratings(self, until):
        """Wait for the hours before this time, and return (quantity, price) for each rating."""
        reached = sa.select(state.IdentifierState.last_processed_timestamp)
        with self._engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            self._process.wait_until_ready(
                lambda: connection.scalar(reached) >= _naive(until - 3600), timeout=240
            )
            rows = connection.execute(sa.select(storage.RatedDataFrame.__table__)).all()
        self._process.kill()
        self._engine.dispose()
        return {
            (row.res_type, row.begin, json.dumps(json.loads(row.desc), sort_keys=True)): (
                float(row.qty),
                row.rate,
            )
            for row in rows
            if row.res_type != "_NO_DATA_"
        }

    def _add_price(self, metric, key, value, price):
        service = self._insert(hashmap.HashMapService, service_id=str(uuid.uuid4()), name=metric)
        rule = {"service_id": service}
        if key:
            field = self._insert(hashmap.HashMapField, field_id=str(uuid.uuid4()), name=key, **rule)
            rule = {"field_id": field, "value": value}
        made = {"created_at": _naive(0), "start": _naive(0), "name": metric, "created_by": "test"}
        rule |= {"mapping_id": str(uuid.uuid4()), "cost": price, "map_type": "flat"}
        self._insert(hashmap.HashMapMapping, **rule, **made)

    def _insert(self, model, **values):
        with self._engine.begin() as connection:
            return connection.execute(sa.insert(model.__table__), values).inserted_primary_key[0]
