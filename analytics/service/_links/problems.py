"""A problem names the link that it is in. Those that take a while to find are stored."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from enum import StrEnum

import sqlalchemy as sa

from analytics.service._results import Json
from analytics.store import put
from analytics.store.tables import CHECKS


class Link(StrEnum):
    POLLING = "polling"
    BUS = "bus"
    NOTIFICATION = "notification"
    GNOCCHI = "gnocchi"
    ADD_ON = "add-on"
    PLAN = "plan"
    READINGS = "readings"
    LEDGER = "ledger"


@dataclass(frozen=True)
class LinkProblem:
    link: str
    what: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.link}: {self.what}. {self.remedy}"


def save_check(
    connection: sa.Connection,
    link: Link,
    now: int,
    problems: Iterable[LinkProblem],
    **found: object,
) -> None:
    result = {"problems": list(map(asdict, problems)), **found}
    put(connection, CHECKS, {"link": str(link)}, at=now, result=result)


def read_checks(connection: sa.Connection) -> dict[str, Json]:
    """Each link's last check, with its time as `at`."""
    return {row.link: row.result | {"at": row.at} for row in connection.execute(sa.select(CHECKS))}
