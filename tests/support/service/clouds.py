"""A small site with something on every page."""

from analytics.learning.revisions import Selection
from analytics.service.jobs.queue import JobQueue
from ceilometer_tiered.core import Facts, SeriesKey
from ceilometer_tiered.core.policy import Profile, Selector
from ceilometer_tiered.core.times import DAY, HOUR
from tests.support.plans import assign, make_plan
from tests.support.service.running import Host, report
from tests.support.service.usage import FEBRUARY, JANUARY, Books, sample

CPU = SeriesKey("vm-1", "cpu")
PREVIEW = {
    "series": 2,
    "days": 7.0,
    "readings": 1.9,
    "unseen": 0.05,
    "unseen_by_stock": 0.6,
    "skip_polls": 0.2,
    "skip_wrong": 0.00125,
}


def plan_of(tier, text="box"):
    return make_plan(
        {
            CPU: assign(tier, aggregated=True, reason="it has 3 change points a week"),
            SeriesKey(text, text): assign(None, reason=f"too little history: {text}"),
        }
    )


def bill(site, shop="shop", mill="mill", days=(JANUARY, JANUARY + DAY, FEBRUARY)):
    """Two projects' usage. The shop's comes to 3,500 over three days."""
    books = Books(site)
    site.now = days[-1] + 2 * DAY
    books.charge("sum")
    used = [
        (days[0], 1000, "m", shop),
        (days[1], 2000, "m", shop),
        (days[2], 500, "m", shop),
        (days[0], 0.25, "more", shop),
        (days[0], 7, "m", mill),
    ]
    books.feed(
        sample(day + HOUR, value, meter, f"vm-of-{project}", project, "delta")
        for day, value, meter, project in used
    )
    return books


def populate(site, text="box"):
    """Plan 1 is active and 2 a candidate. `text` goes wherever a tenant or a node gives a name."""
    alarm = Profile(f"alarm {text}", Selector(resource=(text,)), {"critical": True})
    paired = Profile("paired", Selector(resource=(CPU.resource_id,)), {"independent": False})
    site.add_source("aodh", "alarms", profiles=(alarm,), warnings=(text,))
    site.add_source("files", profiles=(paired,))
    site.sync()
    key = SeriesKey(text, text)
    facts = {
        CPU: Facts(CPU, "shop", {"display_name": "web-1"}),
        key: Facts(key, text, {"display_name": text}),
    }
    site.apply(plan_of("nightly", text), facts=facts)
    site.store(plan_of("busy", text), facts=facts)
    Host(site, text[:200], owners={"vm-9": text}).poll()
    site.now += 3600
    site.host = Host(site, "node-1", owners={"vm-1": "web-1"}, tick=60)
    report(site, site.host.poll())
    site.host.sync()
    site.service.request_reclassify(text, Selection(resources=(text,)))
    kept = [{"resource_id": text, "meter": text, "reason": text}]
    result = {"plan": 2, "applied": False, "selected": 2, "preview": PREVIEW, "kept": kept}
    jobs = site.service.jobs
    jobs.finish(jobs.claim(JobQueue.LEARNING, text), result | {"diff": site.service.plans.diff(2)})
