"""The benchmark's own plumbing, on a small made-up trace."""

import json
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks.pipeline.fleet import COUNTERS

GAUGES = sorted({"memory.usage", *(source for source, _ in COUNTERS.values())})
COLUMNS = ["timestamp", "resource_id", "meter", "value"]
START, TICKS = 1_704_067_200, 600


@pytest.mark.long
def test_it_finds_no_difference_and_less_of_every_cost(tmp_path):
    times = pa.array(START + 300 * np.arange(TICKS), pa.timestamp("s", "UTC"))
    rng = np.random.default_rng(0)
    tables = [
        pa.table([times, [vm] * TICKS, [meter] * TICKS, rng.integers(9, size=TICKS) * 1.0], COLUMNS)
        for vm in "abc"
        for meter in GAUGES
    ]
    pq.write_table(pa.concat_tables(tables), trace := tmp_path / "trace.parquet")
    options = ["--split=2024-01-01T01:00:00Z", "--host-size=2", "--rounds=1", "--ticks=2", "--json"]

    command = [sys.executable, "-m", "benchmarks.pipeline", trace, *options]
    result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    # Nine counters have a rate too, and the opening tick adds a point to each series.
    assert (result["answers"], result["differences"]) == (3 * (12 * 589 + 9 * 588), 0)
    assert all(
        0 < result[name] < 1 for name in ("bus_bytes", "storage_operations", "bytes_at_rest")
    )
    assert len(result["reads"]) == 5
