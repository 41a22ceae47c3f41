"""Against a real Dask scheduler with real worker processes, on loopback."""

import os
import signal
import socket
import sys

import pytest
from distributed import Client, LocalCluster, WorkerPlugin

from analytics.report.demo import generate_fleet, write_parquet
from tests.support.cli import error_of, output_of


def cluster_of(workers):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        memory_limit=None,
    )


@pytest.fixture(scope="module")
def cluster():
    with cluster_of(2) as cluster:
        yield cluster


@pytest.fixture
def learn(tmp_path, monkeypatch):
    """The start of a command line."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("analytics.history.shards._SAMPLES_A_SHARD", 30_000)
    (tmp_path / "history").mkdir()
    (tmp_path / "scratch").mkdir()
    fleet = generate_fleet(2, share=0.1)
    for number in range(3):
        write_parquet(fleet[number::3], tmp_path / "history" / f"{number}.parquet")
    return "learn", "history", "--correlate", "--scratch", "scratch", "-o"


def kill_once(token, after):
    # Defined in here so that it is sent by value, as the workers cannot import this module.
    class Killer(WorkerPlugin):
        started = 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing"
            if self.started > after and token.exists():
                try:
                    token.unlink()
                except FileNotFoundError:
                    return
                os.kill(os.getpid(), signal.SIGKILL)

    return Killer()


def test_the_plan_is_the_local_one_even_if_a_worker_is_killed(cluster, learn, tmp_path):
    output_of(*learn, "local.json")
    local = (tmp_path / "local.json").read_bytes()
    token = tmp_path / "token"
    with Client(cluster, set_as_default=False) as client:
        before = set(client.run(os.getpid).values())
        output_of(*learn, "whole.json", "--scheduler", cluster.scheduler_address)
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
        token.touch()
        client.register_plugin(kill_once(token, after=3))
        output_of(*learn, "killed.json", "--scheduler", cluster.scheduler_address)
        assert len(before - set(client.run(os.getpid).values())) == 1
    assert (tmp_path / "whole.json").read_bytes() == local
    assert (tmp_path / "killed.json").read_bytes() == local
    assert not list((tmp_path / "scratch").iterdir())


def test_a_bad_row_that_a_worker_meets_is_reported_as_usual(cluster, learn, tmp_path):
    [series, *_] = generate_fleet(1, share=0.01)
    series.values[6] = float("inf")
    write_parquet([series], tmp_path / "history" / "bad.parquet")
    error = error_of(*learn, "plan.json", "--scheduler", cluster.scheduler_address)
    assert "bad.parquet: row 7: the value is infinite" in error


def test_a_scheduler_with_no_workers_is_not_waited_on_for_ever(learn, monkeypatch):
    monkeypatch.setattr("analytics.common.cluster._SECONDS_WITHOUT_WORKERS", 1)
    with cluster_of(0) as empty:
        error = error_of(*learn, "plan.json", "--scheduler", empty.scheduler_address)
    assert "has had no workers" in error


def test_a_scheduler_that_is_away_is_named(learn, monkeypatch):
    monkeypatch.setattr("analytics.common.cluster._SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        error = error_of(*learn, "plan.json", "--scheduler", address)
    assert f"{address} cannot be reached" in error


def test_without_dask_the_extra_is_named(cluster, learn, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    error = error_of(*learn, "plan.json", "--scheduler", cluster.scheduler_address)
    assert "[analytics,dask]" in error
