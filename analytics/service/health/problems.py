"""A problem, as `status`, `doctor`, the alerts and the console all show it."""

from dataclasses import dataclass
from enum import StrEnum

from analytics.service import replies


class Link(StrEnum):
    """In the order in which to mend them, as a fault in one shows in those after it."""

    BUS = "bus"
    SERVICE = "service"
    POLLING = "polling"
    NOTIFICATION = "notification"
    GNOCCHI = "gnocchi"
    ADD_ON = "add-on"
    READINGS = "readings"
    LEDGER = "ledger"
    PROFILES = "profiles"
    PLAN = "plan"


@dataclass(frozen=True)
class LinkProblem:
    """`check` is a short name that never changes. If it is `critical`, readers may lack data."""

    link: str
    check: str
    what: str
    remedy: str
    critical: bool = False

    def describe(self) -> replies.ListedProblem:
        return replies.ListedProblem(
            link=str(self.link),
            check=self.check,
            what=self.what,
            remedy=self.remedy,
            critical=self.critical,
        )

    def __str__(self) -> str:
        return f"{self.link}: {self.what.rstrip('.')}. {self.remedy}"
