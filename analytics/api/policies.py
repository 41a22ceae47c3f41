"""Who may do what."""

from oslo_policy import policy

from analytics.api.handlers import ENDPOINTS
from analytics.api.permissions import Permission

_BASE_RULES = (
    ("admin", "role:admin", "Who may change things."),
    ("reader", "rule:admin or (role:reader and system_scope:all)", "Who may read."),
    ("billing", "role:billing", "Who may read all usage, correct it, and close a month."),
)
_OTHER_CHECKS = {
    Permission.READ_USAGE: "rule:all_usage:read or role:reader",
    Permission.READ_ALL_USAGE: "rule:reader or rule:billing",
    Permission.CLOSE_USAGE: "rule:admin or rule:billing",
    Permission.CORRECT_USAGE: "rule:admin or rule:billing",
}


def list_rules() -> list[policy.RuleDefault]:
    """The entry point for oslopolicy-sample-generator."""
    rules = [policy.RuleDefault(name, check, about) for name, check, about in _BASE_RULES]
    for rule in Permission:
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
