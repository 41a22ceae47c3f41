"""All that a first plan needs, so that it can be put in place with one edit and one restart."""

from dataclasses import asdict, dataclass

from analytics.service._gnocchi import NO_CREDENTIALS, last_verification
from analytics.service._options import NO_BUS, REQUIRED_ROLES
from analytics.service._results import Json, Paging
from analytics.service._service import Service
from analytics.service._status import brief_status

_USUAL_FILE = "/etc/ceilometer-tiered/ceilometer-tiered.conf"


@dataclass(frozen=True)
class _Check:
    """`file` is the one to edit. A plan cannot be applied while a `required` check is not done."""

    name: str
    done: bool
    finding: str
    remedy: str | None = None
    file: str | None = None
    required: bool = False


def checklist(service: Service) -> list[Json]:
    conf = service.context.conf
    own_file = str((conf.config_file or [_USUAL_FILE])[-1])
    checks = [
        *(_of_role(service, role, own_file) for role in REQUIRED_ROLES),
        _of_bus(service, own_file),
        _of_worker(service),
        _of_agents(service),
        _of_add_on(service, own_file),
    ]
    return list(map(asdict, checks))


def _of_role(service: Service, role: str, own_file: str) -> _Check:
    with service.context.database.reading() as connection:
        lack = service.profiles.lacking(connection).get(role)
    sources = [each for each in service.profiles.sources() if each["role"] == role]
    if lack:
        errors = [each["error"] for each in sources if each["error"]]
        finding, file = ": ".join([lack.cause, *errors[:1]]), None if sources else own_file
        return _Check(role, False, finding, lack.remedy, file, required=True)
    names = ", ".join(each["name"] for each in sources)
    finding = f"known from {names}" if names else "declared absent in [profiles] absent"
    return _Check(role, True, finding, required=True)


def _of_bus(service: Service, own_file: str) -> _Check:
    if getattr(service.context.conf, "transport_url", NO_BUS) != NO_BUS:
        return _Check("message bus", True, "[DEFAULT] transport_url is set")
    finding = "[DEFAULT] transport_url names no broker, so no agent can get a plan"
    return _Check("message bus", False, finding, "Copy it from ceilometer.conf", own_file)


def _of_worker(service: Service) -> _Check:
    if brief_status(service)["has_worker"]:
        return _Check("worker", True, "one is running")
    return _Check("worker", False, "none is running", "Start ceilometer-tiered-worker")


def _of_agents(service: Service) -> _Check:
    if total := service.agents.page(Paging(1)).total:
        return _Check("agents", True, f"{total} {'has' if total == 1 else 'have'} called")
    remedy = "On each node run 'tierctl enable --service-key KEY', and restart its agents"
    return _Check("agents", False, "none has called", remedy, "ceilometer.conf")


def _of_add_on(service: Service, own_file: str) -> _Check:
    name = "Gnocchi add-on"
    if service.context.session().auth is None:
        return _Check(name, False, NO_CREDENTIALS.cause, NO_CREDENTIALS.remedy, own_file)
    with service.context.database.reading() as connection:
        found = last_verification(connection)
    if found is None:
        return _Check(name, False, "Gnocchi has not been asked yet", "Wait for a worker to ask it")
    if found["add_on"] is None:
        return _Check(name, False, f"it is not known whether Gnocchi has it: {found['note']}")
    if found["add_on"]:
        return _Check(name, True, "every answer of Gnocchi came from it")
    finding = f"{found['note']}, so skipped points are restored late, and Gnocchi saves nothing"
    return _Check(name, False, finding, "Install it as docs/gnocchi.md shows", "gnocchi.conf")
