"""Whose usage a caller may see."""

from analytics.api._caller import Caller
from analytics.api._errors import Forbidden
from analytics.api._policies import Rule


def visible_project(caller: Caller) -> str | None:
    """The one project, or None for all. Every view of usage passes this to Usage.question."""
    if caller.may(Rule.READ_ALL_USAGE):
        return None
    if caller.project_id and caller.may(Rule.READ_USAGE):
        return caller.project_id
    raise Forbidden(
        f"the policy {Rule.READ_USAGE} does not allow this",
        "Use a token for a project in which you have the reader role",
    )
