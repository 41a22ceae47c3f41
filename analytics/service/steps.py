"""The steps of a rollout. Each is done, or not, by the problems that `status` shows."""

from collections.abc import Iterator

from analytics.service import replies
from analytics.service.health.probes import INSTALL_ADD_ON
from analytics.service.health.problems import Link
from analytics.service.options import REQUIRED_ROLES
from analytics.service.service import Service
from ceilometer_tiered.core.text import plural

_USUAL_FILE = "/etc/ceilometer-tiered/ceilometer-tiered.conf"


def _step(
    name: str,
    done: bool,
    finding: str,
    remedy: str | None = None,
    file: str | None = None,
    required: bool = False,
) -> replies.ChecklistStep:
    return replies.ChecklistStep(
        name=name, done=done, finding=finding, remedy=remedy, file=file, required=required
    )


def checklist(service: Service, status: replies.ServiceStatus) -> list[replies.ChecklistStep]:
    own_file = str((service.context.conf.config_file or [_USUAL_FILE])[-1])

    def judged(
        name: str, links: set[str], finding: str, file: str | None = None
    ) -> replies.ChecklistStep:
        for each in status["problems"]:
            if each["link"] in links:
                return _step(name, False, each["what"], each["remedy"], file)
        return _step(name, True, finding)

    agents = f"{plural(status['agents'], 'polling agent')} called"
    steps = [
        judged("message bus", {Link.BUS}, "nothing is wrong with it", own_file),
        judged("worker", {Link.SERVICE}, "one is running"),
        judged("agents", {Link.POLLING, Link.NOTIFICATION, Link.READINGS}, agents),
    ]
    if status["add_on"] is False:
        finding = "with the add-on, Gnocchi works and stores less, and can hold faster readings"
        steps.append(_step("Gnocchi add-on", False, finding, INSTALL_ADD_ON))
    elif status["add_on"]:
        steps.append(judged("Gnocchi add-on", {Link.ADD_ON}, "Gnocchi has it"))
    return [*steps, *_of_tiers(status), *_of_protection(service, status, own_file)]


def _of_tiers(status: replies.ServiceStatus) -> Iterator[replies.ChecklistStep]:
    if candidate := status["candidate"]:
        finding = f"plan {candidate} is learned, and waits for you"
        yield _step("plan", False, finding, f"Review it, and run 'tierctl plan apply {candidate}'")
    elif status["plan"]:
        yield _step("plan", True, f"plan {status['plan']} is active")
    else:
        finding = "no plan says yet which instances to read more often"
        yield _step("plan", False, finding, "The service learns one as soon as it has some history")
    if reasons := status["fast"]["why_not"]:
        finding = f"no faster readings are taken on some hosts, as {reasons[0]['reason']}"
        yield _step("faster readings", bool(status["fast"]["agents"]), finding)


def _of_protection(
    service: Service, status: replies.ServiceStatus, own_file: str
) -> Iterator[replies.ChecklistStep]:
    with service.context.database.reading() as connection:
        lacking = service.profiles.lacking(connection)
    for role in REQUIRED_ROLES if status["gives_up_detail"] else ():
        names = ", ".join(each["name"] for each in status["sources"] if each["role"] == role)
        if lack := lacking.get(role):
            yield _step(role, False, lack.cause, lack.remedy, None if names else own_file, True)
        else:
            finding = f"known from {names}" if names else "declared absent in [profiles] absent"
            yield _step(role, True, finding, required=True)
