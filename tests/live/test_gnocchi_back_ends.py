"""The add-on over each of Gnocchi's storage and incoming drivers, on real servers."""

import contextlib

import pytest

from tests.live.stack.ceph import Ceph
from tests.live.stack.processes import Supervisor
from tests.live.stack.redis import start_redis
from tests.support.gnocchi_store import DAY, START, Pair
from tests.support.gnocchi_story import policy_for, tell


@pytest.fixture(scope="module")
def ceph(tmp_path_factory):
    with contextlib.closing(Supervisor()) as supervisor, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1", prepend=",")
        ceph = Ceph(supervisor, tmp_path_factory.mktemp("ceph"))
        ceph.start()
        yield ceph


@pytest.fixture(params=["ceph", "redis", "s3", "swift"])
def storage(request, tmp_path, monkeypatch):
    monkeypatch.setattr("gnocchi_tiered.level.RECENT_POINTS", 4)
    with contextlib.closing(Supervisor()) as supervisor:
        if request.param == "redis":
            yield {"driver": "redis", "redis_url": start_redis(supervisor, tmp_path)}
        else:
            ceph = request.getfixturevalue("ceph")
            new = {"ceph": ceph.new_pool, "s3": ceph.new_bucket, "swift": ceph.new_containers}
            yield new[request.param]()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_every_answer_is_stocks_from_installing_to_leaving(tmp_path, storage):
    assert tell(Pair.of(tmp_path, policy_for(0), **storage), seed=3, steps=24)


def test_damage_and_deletion(tmp_path, storage):
    pair = Pair.of(tmp_path, **storage)
    driver = pair.ours.driver
    pair.run(range(8), names="abc")
    pair.ours.compact()
    pair.run(range(8, 11), names="abc")
    (log,) = driver.logs.names()
    deleted = pair.ours.metric("c")

    driver.objects.append("logs", log, driver.objects.get("logs", log), b"half a frame")
    pair.run([11], names="abc")
    pair.ours.delete("c")

    pair.check("ab")
    assert len(driver.state.report()["damaged"]) == 1
    assert not driver.objects.names(deleted)
    assert deleted.id not in driver.logs.read(log).metric_ids()


def test_stock_goes_on_in_the_open_split_after_leaving_ceph(tmp_path, ceph):
    """Its driver writes that split at an offset, which would corrupt a compressed one."""
    pair = Pair.of(tmp_path, **ceph.new_pool())
    for store in (pair.stock, pair.ours):
        store.post("a", [(START - 300 * n, n) for n in range(5000, 0, -1)])
        store.process()
    pair.run(range(5))

    pair.ours.leave()
    pair.ours.restart(with_add_on=False)
    pair.run([5, 6, 3 * DAY // 300])

    assert len(pair.check()["a", "mean", 300]) == 5008
