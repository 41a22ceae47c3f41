"""Who may do what."""

from enum import StrEnum

from oslo_policy import policy

_BASE_RULES = (
    ("admin", "role:admin", "Who may change things."),
    ("reader", "rule:admin or (role:reader and system_scope:all)", "Who may read."),
    ("billing", "role:billing", "Who may read all usage, correct it, and close a month."),
)


class Rule(StrEnum):
    READ_AGENTS = "agents:read"
    FORGET_AGENT = "agents:forget"
    SET_MODE = "agents:set_mode"
    ROTATE_KEY = "agents:rotate_key"
    READ_AUDIT = "audit:read"
    OPEN_INCIDENT = "incidents:open"
    CALL_WEBHOOK = "incidents:webhook"
    READ_JOBS = "jobs:read"
    RECLASSIFY = "jobs:reclassify"
    CANCEL_JOB = "jobs:cancel"
    READ_METRICS = "metrics:read"
    READ_OVERRIDES = "overrides:read"
    PIN = "overrides:pin"
    REMOVE_OVERRIDE = "overrides:remove"
    READ_PLANS = "plans:read"
    APPLY_PLAN = "plans:apply"
    ROLL_BACK = "plans:rollback"
    SUSPEND = "plans:suspend"
    RESUME = "plans:resume"
    READ_PROFILES = "profiles:read"
    SYNC_PROFILES = "profiles:sync"
    READ_SERIES = "series:read"
    READ_STATUS = "status:read"
    READ_TIERS = "tiers:read"
    READ_USAGE = "usage:read"
    READ_ALL_USAGE = "all_usage:read"
    CLOSE_USAGE = "usage:close"
    CORRECT_USAGE = "usage:correct"


_OTHER_CHECKS = {
    Rule.READ_USAGE: "rule:all_usage:read or role:reader",
    Rule.READ_ALL_USAGE: "rule:reader or rule:billing",
    Rule.CLOSE_USAGE: "rule:admin or rule:billing",
    Rule.CORRECT_USAGE: "rule:admin or rule:billing",
}


def list_rules() -> list[policy.RuleDefault]:
    """The entry point for oslopolicy-sample-generator."""
    # The handlers import Rule.
    from analytics.api.handlers import ENDPOINTS

    rules = [policy.RuleDefault(name, check, about) for name, check, about in _BASE_RULES]
    for rule in Rule:
        guarded = [each for each in ENDPOINTS if each.rule is rule]
        rules.append(
            policy.DocumentedRuleDefault(
                str(rule),
                _OTHER_CHECKS.get(rule, "rule:reader" if rule.endswith(":read") else "rule:admin"),
                guarded[0].summary,
                [{"method": each.method, "path": each.path} for each in guarded],
                # The admin of one domain is a tenant here.
                scope_types=["system", "project"],
            )
        )
    return rules
