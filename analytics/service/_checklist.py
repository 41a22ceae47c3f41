"""The steps of a rollout. Each is done, or not, by the problems that `status` shows."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

from analytics.service._links.probes import INSTALL_ADD_ON
from analytics.service._links.problems import Link
from analytics.service._options import REQUIRED_ROLES
from analytics.service._results import Json
from analytics.service._service import Service
from analytics.text import plural

_USUAL_FILE = "/etc/ceilometer-tiered/ceilometer-tiered.conf"


@dataclass(frozen=True)
class _Step:
    """`file` is the one to edit. No detail is given up while a `required` step is not done."""

    name: str
    done: bool
    finding: str
    remedy: str | None = None
    file: str | None = None
    required: bool = False


def checklist(service: Service, status: Json) -> list[Json]:
    own_file = str((service.context.conf.config_file or [_USUAL_FILE])[-1])

    def step(name: str, links: set[str], finding: str, file: str | None = None) -> _Step:
        for each in status["problems"]:
            if each["link"] in links:
                return _Step(name, False, each["what"], each["remedy"], file)
        return _Step(name, True, finding)

    agents = f"{plural(status['agents'], 'polling agent')} called"
    steps = [
        step("message bus", {Link.BUS}, "nothing is wrong with it", own_file),
        step("worker", {Link.SERVICE}, "one is running"),
        step("agents", {Link.POLLING, Link.NOTIFICATION, Link.READINGS}, agents),
    ]
    if status["add_on"] is False:
        finding = "with the add-on, Gnocchi works and stores less, and can hold faster readings"
        steps.append(_Step("Gnocchi add-on", False, finding, INSTALL_ADD_ON))
    elif status["add_on"]:
        steps.append(step("Gnocchi add-on", {Link.ADD_ON}, "Gnocchi has it"))
    steps += [*_of_tiers(status), *_of_protection(service, status, own_file)]
    return list(map(asdict, steps))


def _of_tiers(status: Json) -> Iterator[_Step]:
    if candidate := status["candidate"]:
        finding = f"plan {candidate} is learned, and waits for you"
        yield _Step("plan", False, finding, f"Review it, and run 'tierctl plan apply {candidate}'")
    elif status["plan"]:
        yield _Step("plan", True, f"plan {status['plan']} is active")
    else:
        finding = "no plan says yet which instances to read more often"
        yield _Step("plan", False, finding, "The service learns one as soon as it has some history")
    if reasons := status["fast"]["why_not"]:
        finding = f"no faster readings are taken on some hosts, as {reasons[0]['reason']}"
        yield _Step("faster readings", bool(status["fast"]["agents"]), finding)


def _of_protection(service: Service, status: Json, own_file: str) -> Iterator[_Step]:
    with service.context.database.reading() as connection:
        lacking = service.profiles.lacking(connection)
    for role in REQUIRED_ROLES if status["gives_up_detail"] else ():
        names = ", ".join(each["name"] for each in status["sources"] if each["role"] == role)
        if lack := lacking.get(role):
            yield _Step(role, False, lack.cause, lack.remedy, None if names else own_file, True)
        else:
            finding = f"known from {names}" if names else "declared absent in [profiles] absent"
            yield _Step(role, True, finding, required=True)
