"""Files of any form, read one after another into the runs that Parquet is sorted into."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from analytics.history._dialect import Dialect
from analytics.history._files.collector import Collector
from analytics.history._files.reader import read_files
from analytics.history._streaming.rows import RunWriter, Sorted, parse_rows


class _SpillingCollector(Collector):
    """Keeps no samples: it checks each table, and passes its rows on to temporary files."""

    def __init__(self, dialect: Dialect, folder: Path) -> None:
        super().__init__(dialect)
        self.writer = RunWriter(folder)

    def add(
        self, path: Path, columns: Mapping[str, pa.Array], dialect: Dialect | None = None
    ) -> None:
        notify = partial(self.notify, path)
        rows = parse_rows(columns, dialect or self.dialect, notify)
        if units := rows.labels.pop("unit", None):
            self._note_units(path, rows.labels["meter"], units, ~np.isnan(rows.values), notify)
        self.rows += len(rows.times)
        self.writer.add(rows)

    def sorted(self) -> Sorted:
        units = {(meter, unit): path for meter, (unit, path) in self._units.items()}
        return Sorted(self.writer.finish(), {}, units, self.writer.empty, self.notices)


def sort_files(files: Sequence[Path], dialect: Dialect, folder: Path) -> Sorted:
    collector = _SpillingCollector(dialect, folder)
    read_files(files, collector)
    return collector.sorted()
