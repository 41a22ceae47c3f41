"""Plans, overrides, profiles, agents and jobs. tests/live runs these on the other databases."""

import random
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from analytics.profile_sources.answer import Answer, Dependency
from analytics.service.jobs.queue import JobQueue
from analytics.service.jobs.tasks import queue_periodic_jobs
from analytics.service.overview import status
from analytics.service.protection import profiles
from analytics.service.results import Conflict, NotFound, Paging
from analytics.store.plans import delete_plan, load_plan, save_plan
from analytics.store.tables import METADATA, PLAN_SERIES
from ceilometer_tiered.core import Facts, SeriesKey, TieredError
from ceilometer_tiered.core.plan import OverrideKind
from ceilometer_tiered.core.policy import Profile, Selector
from ceilometer_tiered.core.times import DAY, HOUR, WEEK
from ceilometer_tiered.delivery import envelope
from ceilometer_tiered.delivery.bus import pack
from ceilometer_tiered.delivery.states import SyncRequest
from tests.support.plans import assign, assign_stock, make_plan
from tests.support.service.running import Host
from tests.support.service.site import NOON

VM = "0a1b2c3d-0000-4000-8000-00000000002a"
LOAD, DISK, OTHER = SeriesKey(VM, "load"), SeriesKey(f"{VM}-vda", "io"), SeriesKey("other", "load")


def plan_with(tier="quiet", keys=(LOAD, DISK, OTHER)):
    return make_plan({key: assign(tier, flags=("independent",)) for key in keys})


def profile(name="alarm cpu-high", resource=VM, **flags):
    return Profile(name, Selector(resource=(resource,)), flags or {"critical": True})


def kinds(effective_plan):
    return [override.ground for override in effective_plan.overrides]


def test_the_migrations_make_the_declared_tables_and_can_be_repeated(site):
    database = site.service.context.database
    key = status(site.service)["service_key"]

    database.upgrade()

    database.require_current()
    assert status(site.service)["service_key"] == key
    with database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), METADATA) == []


def test_a_plan_comes_back_whole_whatever_its_ids(site):
    ids = ["vm", "VM", "vm ", "p/" + "é☃😀" * 400, "'; DROP TABLE plans; --", "%_"]
    plan = plan_with(keys=[SeriesKey(each, "load") for each in ids])
    plan_id = site.apply(plan)

    with site.service.context.database.reading() as connection:
        assert load_plan(connection, plan_id) == plan
    for each in ids:
        found = site.service.series.page(Paging(), resource=each).items
        assert [series["resource_id"] for series in found] == [each]


def test_an_agent_gets_only_its_own_series_and_overrides(site):
    site.add_source("aodh", "alarms", profiles=(profile(), profile("elsewhere", "other")))
    site.sync()
    site.apply(plan_with())

    told = site.told(VM)

    assert set(told.plan.series) == {LOAD, DISK}
    assert [(each.ground, each.reason) for each in told.overrides] == [("alarm", "alarm cpu-high")]


@pytest.mark.parametrize("role", ["alarms", "billing"])
def test_aggregated_storage_is_refused_until_alarms_and_billing_are_known(site, role):
    site.set("profiles", absent=list({"alarms", "billing"} - {role}))
    plan_id = site.apply(plan_with())
    site.add_source("files", profiles=(profile("paired", independent=False),))
    site.sync()
    assert site.service.plans.apply(plan_id, "admin", force=True)["status"] == "active"
    assert site.told(VM).shadow
    with pytest.raises(Conflict, match=f"nothing is known of {role}"):
        site.service.plans.apply(plan_id, "admin")

    source = site.add_source("guard", role)
    source.answer = None
    site.sync()
    with pytest.raises(Conflict, match="the source guard has not synced"):
        site.service.plans.apply(plan_id, "admin")

    source.answer = Answer()
    site.sync()
    assert site.service.plans.apply(plan_id, "admin")["status"] == "active"


def test_rollbacks_walk_back_to_stock_and_overrides_survive_them(site):
    first, second = site.apply(plan_with()), site.apply(plan_with("busy"))
    site.apply(plan_with("nightly"))
    site.service.overrides.pin(Selector(resource=(VM,)), "admin", interval=600)

    assert [site.service.plans.rollback()["id"] for _ in range(2)] == [second, first]
    assert site.told(VM).plan.series[LOAD].tier == "quiet"
    assert site.service.plans.rollback() is None
    assert (site.told(VM).plan, kinds(site.told(VM))) == (None, [OverrideKind.PIN])
    with pytest.raises(Conflict, match="no plan to roll back"):
        site.service.plans.rollback()


def test_rolling_back_a_plan_that_was_applied_again_does_not_go_in_a_circle(site):
    first, second = site.apply(plan_with()), site.apply(plan_with("busy"))
    site.service.plans.apply(first, "admin")

    assert site.service.plans.rollback()["id"] == second
    assert site.service.plans.rollback() is None


def test_suspending_restores_stock_until_resumed(site):
    site.apply(plan_with())
    site.service.overrides.open_incident([VM], "admin")

    site.service.plans.suspend()
    assert (site.told(VM).plan, site.told(VM).overrides) == (None, ())

    site.service.plans.resume()
    assert (len(site.told(VM).plan.series), kinds(site.told(VM))) == (2, [OverrideKind.INCIDENT])


def test_a_diff_names_what_changes(site):
    site.apply(plan_with())
    changed = make_plan({LOAD: assign("busy"), DISK: assign()})

    diff = site.service.plans.diff(site.store(changed))

    assert [(each["meter"], each["new"] and each["new"]["tier"]) for each in diff["series"]] == [
        ("load", "busy"),
        ("load", None),
    ]
    with pytest.raises(NotFound, match="no plan 99"):
        site.service.plans.diff(99)


def test_pruning_keeps_the_newest_and_what_a_rollback_needs(site):
    site.set("plans", keep=2)
    applied = [site.apply(plan_with()) for _ in range(3)]
    candidates = [site.store(plan_with()) for _ in range(4)]

    site.service.plans.prune()

    kept = sorted(plan["id"] for plan in site.service.plans.page(Paging()).items)
    assert kept == applied[1:] + candidates[2:]
    assert site.service.plans.rollback()["id"] == applied[1]
    assert site.service.plans.rollback() is None


def test_a_source_that_is_down_keeps_its_last_answer_and_raises_a_warning(site):
    source = site.add_source("aodh", "alarms", profiles=(profile(),))
    site.sync()
    source.answer = None

    site.sync()

    assert kinds(site.told(VM)) == [OverrideKind.ALARM]
    assert "the source aodh is down: it is down. Start it." in str(status(site.service)["warnings"])


def test_an_alarm_that_is_deleted_gives_its_series_back_to_its_tier(site):
    source = site.add_source("aodh", "alarms")
    site.sync()
    site.apply(plan_with())
    source.answer = Answer((profile(),))
    site.sync()
    assert kinds(site.told(VM)) == [OverrideKind.ALARM]

    source.answer = Answer()
    site.sync()

    assert site.told(VM).overrides == ()


def test_a_change_of_profile_puts_just_its_series_under_an_override(site):
    site.apply(plan_with(), facts={LOAD: Facts(LOAD, "project-1")})
    loose = Profile("loose", Selector(project=("project-1",)), {"independent": False})
    site.add_source("files", profiles=(loose,))

    site.sync()

    assert [each.selector for each in site.told(VM).overrides] == [Selector(("load",), (VM,))]


def test_a_change_of_policy_does_too(site, tmp_path):
    site.apply(plan_with())
    policies = tmp_path / "policies.yaml"
    policies.write_text("policies: [{sampling: conservative, storage: conservative}]")
    site.set("learning", policies=str(policies))

    site.sync()

    assert kinds(site.told(VM)) == [OverrideKind.PROFILE] * 2


def test_explaining_a_series_names_each_profiles_source_and_what_outranks_the_plan(site):
    site.add_source("aodh", "alarms", profiles=(profile(),))
    site.sync()
    site.apply(plan_with())

    assert site.service.series.explain(DISK)["next_poll"] is None
    Host(site, owners={VM: "web-1"}, intervals={"io": 300}).sync()

    shown = site.service.series.explain(SeriesKey(VM, "io"))

    assert (shown["resource_id"], shown["assignment"]["tier"]) == (DISK.resource_id, "quiet")
    assert [(each["source"], each["flags"]) for each in shown["profiles"]] == [
        ("aodh", {"critical": True})
    ]
    assert (shown["next_poll"], shown["next_poll_cause"]) == (
        "2024-01-01T12:05:00Z",
        "default interval",
    )


def test_an_incident_covers_dependents_and_is_prolonged_not_repeated(site):
    site.add_source("inventory", dependencies=(Dependency("app", "db"), Dependency("web", "app")))
    site.sync()
    site.service.overrides.open_incident(["db"], "aodh", HOUR)
    site.now += 600

    site.service.overrides.open_incident(["db"], "aodh", HOUR)

    [incident] = site.told("web").overrides
    assert (incident.selector.resource, incident.until) == (("app", "db", "web"), NOON + 4200)
    site.now += HOUR
    assert site.service.overrides.page(Paging()).total == 0


def test_a_tenants_name_for_a_resource_is_never_a_glob(site):
    starred, neighbour = SeriesKey("p/*", "load"), SeriesKey("p/photos", "load")
    site.apply(plan_with(keys=[starred, neighbour]))
    site.service.overrides.open_incident(["p/*"], "admin")

    assert len(site.service.series.explain(starred)["overrides"]) == 1
    assert site.service.series.explain(neighbour)["overrides"] == []


@pytest.mark.parametrize(
    ("pin", "cause"),
    [({"tier": "quite"}, "Change it to 'quiet'"), ({}, "needs a tier or an interval")],
)
def test_a_bad_pin_is_refused(site, pin, cause):
    site.apply(plan_with())

    with pytest.raises(TieredError, match=cause):
        site.service.overrides.pin(Selector(resource=(VM,)), "admin", **pin)


def test_only_pins_and_incidents_can_be_removed(site):
    site.add_source("aodh", "alarms", profiles=(profile(),))
    site.sync()
    pin = site.service.overrides.pin(Selector(project=("p",)), "admin", interval=60)

    with pytest.raises(NotFound):
        site.service.overrides.remove(pin["id"] - 1)
    site.service.overrides.remove(pin["id"])

    assert kinds(site.told(VM)) == [OverrideKind.ALARM]


def test_workers_that_race_queue_each_turn_once_and_claim_each_job_once(site):
    site.add_source("aodh", "alarms")
    jobs = site.service.jobs

    def work(name):
        queue_periodic_jobs(site.service)
        return [job.id for queue in JobQueue if (job := jobs.claim(queue, str(name)))]

    with ThreadPoolExecutor(6) as pool:
        claimed = [job for each in pool.map(work, range(6)) for job in each]

    assert sorted(job["kind"] for job in jobs.page(Paging()).items) == ["learn", "sync", "tidy"]
    assert len(claimed) == len(set(claimed)) == 3


def test_tidying_removes_only_what_is_old(site):
    site.set("learning", interval=0)
    site.told(records=(pack({"times": [NOON]}),))
    counts = []
    for weeks in (8, 2):
        site.now += weeks * WEEK
        queue_periodic_jobs(site.service)
        assert site.finish(site.service.jobs.page(Paging()).items[0])["state"] == "done"
        counts.append(len(list(site.service.agents.records.by_agent(0))))

    assert counts == [1, 0]
    assert site.service.jobs.page(Paging()).total == 1


def test_a_plan_is_judged_once_before_the_write_lock_and_never_for_an_alarm(site, monkeypatch):
    events, database = [], site.service.context.database
    changing, judge = database.changing, profiles.overrides_for_outdated
    alarms = site.add_source("aodh", "alarms")
    site.sync()
    site.apply(plan_with())
    plan = site.store(plan_with("nightly"))
    monkeypatch.setattr(database, "changing", lambda: events.append("lock") or changing())
    monkeypatch.setattr(
        profiles, "overrides_for_outdated", lambda *a: events.append("judge") or judge(*a)
    )

    site.service.plans.apply(plan, "admin")
    alarms.answer = Answer((profile(),))
    site.service.profiles.sync("aodh")
    site.service.profiles.refresh_overrides()
    site.service.plans.rollback()

    assert events == ["judge", "lock", "lock", "lock", "lock"]
    assert kinds(site.told(VM)) == [OverrideKind.ALARM]


def test_an_answer_is_decoded_again_only_when_it_changes(site):
    def answer():
        with site.service.context.database.reading() as connection:
            return site.service.profiles.answers(connection, None).by_source["cmdb"]

    source = site.add_source("cmdb", profiles=(profile("old"),))
    site.sync()
    assert answer() is answer()
    source.answer = Answer((profile("new"),))
    site.sync()
    assert answer() == source.answer


@pytest.mark.parametrize("source_is_gone", [False, True])
def test_a_plan_stored_as_changes_to_another_has_the_rows_of_one_stored_whole(site, source_is_gone):
    old = make_plan(assign_stock("vm", "cpu", "vcpus", "memory.usage"))
    _, changed, removed = old.series
    added = assign_stock("new", "cpu")
    series = {key: each for key, each in old.series.items() if key != removed} | added
    series[changed] = replace(series[changed], tier=None)
    facts = {key: Facts(key, "p", {"name": "é"}) for key in [*old.series, *added]}
    rows = sa.select(*PLAN_SERIES.c[1:]).order_by(PLAN_SERIES.c.series_hash)

    with site.service.context.database.writing() as connection:
        save = partial(save_plan, connection, facts=facts, created=NOON, origin="test")
        source = save(old, relearned=old.series, due=dict.fromkeys(facts, NOON))
        if source_is_gone:
            save(old, relearned=())
            delete_plan(connection, source)
        due = dict.fromkeys(facts, NOON) | {changed: NOON + DAY}
        save = partial(save, replace(old, series=series), relearned=[changed], due=due)
        plans = save(), save(changes=(source, [changed, removed, *added]))
        whole, copied = (
            connection.execute(rows.where(PLAN_SERIES.c.plan_id == each)).all() for each in plans
        )

    assert copied == whole
    assert len(whole) == 3


def test_a_plan_too_large_for_one_message_is_cut_to_fit_and_keeps_its_overrides(site, monkeypatch):
    owners = [str(uuid.UUID(int=random.Random(n).getrandbits(128))) for n in range(2000)]
    site.apply(plan_with(keys=[SeriesKey(owner, "load") for owner in owners]))
    site.service.overrides.open_incident(owners[-1:], "admin")
    whole = site.service.agents.sync(SyncRequest("a", owners=tuple(owners)))["content"]
    assert len(whole) / len(owners) < 50
    monkeypatch.setattr(envelope, "LARGEST_CONTENT", len(whole) // 2)

    content = site.service.agents.sync(SyncRequest("a", owners=tuple(owners)))["content"]

    told = envelope.read_content(content)
    assert (len(content) < len(whole) // 2, kinds(told)) == (True, [OverrideKind.INCIDENT])
    assert len(told.plan.series) > 600


def test_an_instance_that_no_plan_has_is_found_by_name_and_an_unknown_one_has_no_poll(site):
    site.apply(plan_with())
    host = Host(site, owners={"new": "web-9\0\ud800", "newer": "web-10"})
    host.sync()

    assert site.service.names.resolve("resource", ["web-10"])[0].ids == ("newer",)
    shown = [site.service.series.explain(SeriesKey(each, "cpu")) for each in ("newer", "none")]
    assert [(each["agent"], bool(each["next_poll"])) for each in shown] == [
        (host.name, True),
        (None, False),
    ]
    del host.owners["newer"]
    host.sync()
    assert site.service.names.resolve("resource", ["web-10"])[0].ids == ()
