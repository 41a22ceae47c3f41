"""Profiles, as their sources last gave them."""

import json
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from analytics.profile_sources.answer import Answer, decode_answer, encode_answer
from analytics.service import replies
from analytics.service.context import Context
from analytics.service.options import REQUIRED_ROLES
from analytics.service.protection.rules import (
    digest_of_rules,
    override_for,
    overrides_for_outdated,
    protects,
)
from analytics.service.results import Conflict, Json, NotFound, Page, Paging, time_or_none
from analytics.store.database import delete_by_key, put, read_state, tell_agents
from analytics.store.tables import OVERRIDES, PLANS, SOURCES
from ceilometer_tiered.core import Field, TieredError, suggest
from ceilometer_tiered.core.plan import Override, decode_rule_set, encode_override, encode_rule_set
from ceilometer_tiered.core.policy import (
    CHARGED,
    UNMATCHED,
    PolicyMapping,
    PolicyRow,
    RuleSet,
    Storage,
    combine_flags,
    encode_selector,
)
from ceilometer_tiered.core.times import DAY, MINUTE, format_time

LOG = logging.getLogger(__name__)

# What learning found is kept with its plan, and counts as a source while that plan is active.
HISTORY = "history"
# Another service on the database may have a source that this one lacks, and so its answer stands.
_OVERDUE_AFTER = 10 * MINUTE
_DROPPED_AFTER = DAY
_THIN_NOTHING = RuleSet(PolicyMapping((PolicyRow({}, UNMATCHED),)))


@dataclass(frozen=True)
class SourceAnswers:
    """Every source's last answer."""

    by_source: dict[str, Answer]
    roles: dict[str, str]
    mapping: PolicyMapping

    @property
    def rule_set(self) -> RuleSet:
        return RuleSet(self.mapping, tuple(p for a in self.by_source.values() for p in a.profiles))

    @property
    def rules_for_plans(self) -> RuleSet:
        """The rule set without alarms, which come and go, and whose overrides do all they need."""
        answers = (a for name, a in self.by_source.items() if self.roles.get(name) != "alarms")
        return RuleSet(self.mapping, tuple(p for answer in answers for p in answer.profiles))

    @cached_property
    def aggregates(self) -> bool:
        """Whether the mapping or any profile asks for aggregated storage. A charge stays exact."""
        flags = {combine_flags([]), *(combine_flags([each]) for each in self.rule_set.profiles)}
        storages = (self.mapping.policy_for(each).storage for each in flags if CHARGED not in each)
        return Storage.AGGREGATED in storages


class Profiles:
    def __init__(self, context: Context) -> None:
        self._context = context
        # Each source's last answer, as it is stored and decoded.
        self._decoded: dict[str, tuple[object, Answer]] = {}

    def answers(self, connection: sa.Connection, plan_id: int | None) -> SourceAnswers:
        rows = self._rows(connection)
        roles = self._roles(rows)
        answers = {
            name: self._decode(name, rows[name].answer)
            for name in roles
            if name in rows and rows[name].answer
        }
        # Release 0.2.0 looked for correlations unasked, and following gives up detail.
        plan_id = plan_id if self._context.conf.learning.find_correlations else None
        if findings := connection.scalar(sa.select(PLANS.c.findings).filter_by(id=plan_id)):
            answers[HISTORY] = self._decode(HISTORY, findings)
        return SourceAnswers(answers, roles, self._context.mapping())

    def page(
        self, paging: Paging, source: str | None = None, flag: str | None = None
    ) -> Page[replies.ListedProfile]:
        with self._context.database.reading() as connection:
            answers = self.answers(connection, read_state(connection).active_plan).by_source
        return paging.of(
            [
                {
                    "name": profile.name,
                    "source": name,
                    "flags": dict(profile.flags),
                    "match": encode_selector(profile.selector),
                }
                for name, answer in answers.items()
                for profile in answer.profiles
                if source in (None, name) and (flag is None or flag in profile.flags)
            ]
        )

    def sources(self) -> list[replies.ProfileSource]:
        with self._context.database.reading() as connection:
            rows, answers = self._rows(connection), self.answers(connection, None).by_source
        return [
            self._describe(name, role, rows.get(name), answers.get(name, Answer()))
            for name, role in self._roles(rows).items()
        ]

    def require_known(self, names: Iterable[str]) -> None:
        for name in set(names) - self._context.sources.keys():
            raise NotFound(f"there is no source {name!r}", suggest(name, self._context.sources))

    def sync(self, name: str) -> None:
        """Ask a source again. If it is down, its last answer stands."""
        source, asked = self._context.sources[name], self._context.now()
        values: Json = {"role": source.role, "due": asked + source.interval}
        try:
            answer = json.dumps(encode_answer(source.fetch()))
            values |= {"answer": answer, "synced": asked, "error": None}
        except Exception as error:
            expected = isinstance(error, TieredError)
            LOG.warning(
                "The source %s keeps its last answer: %s", name, error, exc_info=not expected
            )
            values["error"] = str(error) if expected else f"{type(error).__name__}: {error}"
        with self._context.database.changing() as (connection, state):
            row = connection.execute(sa.select(SOURCES).filter_by(name=name)).first()
            # A slow answer must not replace one that was asked for later, and has a new alarm.
            if row and asked < (row.synced or 0) <= self._context.now():
                return
            put(connection, SOURCES, {"name": name}, **values)
            if "answer" in values and not (row and row.answer):
                # Agents may now give up detail, and never before they have the overrides.
                self.derive_overrides(connection, state.active_plan)
                tell_agents(connection)

    def refresh_overrides(self) -> None:
        with self._context.database.reading() as connection:
            plan_id = read_state(connection).active_plan
        self.prepare_overrides(plan_id)
        with self._context.database.changing() as (connection, state):
            self.derive_overrides(connection, state.active_plan)

    def prepare_overrides(self, plan_id: int | None) -> None:
        """Find a plan's outdated series before the write lock is taken, as that takes a while.

        The result is stored with the plan, and holds for as long as its rules stay the same.
        """
        if plan_id is None:
            return
        with self._context.database.reading() as connection:
            rule_set = self.answers(connection, plan_id).rules_for_plans
            if _stored_outdated(connection, plan_id, rule_set) is not None:
                return
            entries = _entries(overrides_for_outdated(connection, plan_id, rule_set))
        found = json.dumps({digest_of_rules(rule_set): entries})
        with self._context.database.writing() as connection:
            connection.execute(sa.update(PLANS).filter_by(id=plan_id).values(outdated=found))

    def derive_overrides(self, connection: sa.Connection, plan_id: int | None) -> None:
        """Bring the derived overrides into line with the profiles and this plan."""
        current = self.answers(connection, plan_id)
        entries = _entries(
            override_for(profile, current.roles.get(name, HISTORY))
            for name, answer in current.by_source.items()
            for profile in answer.profiles
            if protects(profile, current.mapping)
        )
        if plan_id is not None:
            rule_set = current.rules_for_plans
            if (outdated := _stored_outdated(connection, plan_id, rule_set)) is None:
                outdated = _entries(overrides_for_outdated(connection, plan_id, rule_set))
            entries += outdated
        derived = sa.select(OVERRIDES.c.entry, OVERRIDES.c.id).filter_by(derived=True)
        stored = {row.entry: row.id for row in connection.execute(derived)}
        ended, added = stored.keys() - entries, sorted(set(entries) - stored.keys())
        delete_by_key(connection, OVERRIDES, [{"id": stored[entry]} for entry in ended])
        if added:
            row = {"derived": True, "created": self._context.now(), "created_by": "service"}
            connection.execute(sa.insert(OVERRIDES), [row | {"entry": each} for each in added])
        if ended or added:
            tell_agents(connection)

    def rules_for_unplanned(self, connection: sa.Connection) -> RuleSet:
        """What agents judge series by, until a plan has learned them under these profiles."""
        try:
            rule_set = self.answers(connection, None).rules_for_plans
            # Rules that agents could not read would cost them the whole plan.
            return decode_rule_set(Field(encode_rule_set(rule_set)))
        except TieredError:
            return _THIN_NOTHING

    def require_protection(self, connection: sa.Connection, plan_id: int) -> None:
        """Raise if a plan stores anything aggregated while alarms or billing are not known."""
        if self.answers(connection, plan_id).aggregates and (lacks := self.lacking(connection)):
            causes = " and ".join(each.cause for each in lacks.values())
            remedies = ". ".join(dict.fromkeys(each.remedy for each in lacks.values()))
            raise Conflict(f"profiles ask for aggregated storage, and {causes}", remedies)

    def lacking(self, connection: sa.Connection) -> dict[str, TieredError]:
        """Which of alarms and billing are not known, and why."""
        rows, lacks = self._rows(connection), {}
        for role in REQUIRED_ROLES:
            names = [name for name, its_role in self._roles(rows).items() if its_role == role]
            if not names and role not in self._context.conf.profiles.absent:
                lacks[role] = TieredError(
                    f"nothing is known of {role}",
                    f"Add a source of {role} to [profiles] sources, or {role} to [profiles] absent",
                )
            if waiting := [name for name in names if name not in rows or not rows[name].answer]:
                lacks[role] = TieredError(
                    f"the source {' and '.join(waiting)} has not synced",
                    "Run 'tierctl profile sync', and mend what it reports",
                )
        return lacks

    def _rows(self, connection: sa.Connection) -> dict[str, sa.Row[Any]]:
        return {row.name: row for row in connection.execute(sa.select(SOURCES))}

    def _roles(self, rows: dict[str, sa.Row[Any]]) -> dict[str, str]:
        """The role of each source that is configured here, or was lately asked by any service."""
        roles: dict[str, str] = {name: each.role for name, each in self._context.sources.items()}
        for name, row in sorted(rows.items()):
            if row.due and self._context.now() < row.due + _DROPPED_AFTER:
                roles.setdefault(name, row.role)
        return roles

    def _describe(
        self, name: str, role: str, row: sa.Row[Any] | None, answer: Answer
    ) -> replies.ProfileSource:
        error, warnings = row.error if row else None, list(answer.warnings)
        if row and name not in self._context.sources:
            end = format_time(row.due + _DROPPED_AFTER)
            warnings.append(f"it is not in [profiles] sources here; its answer stands until {end}")
            if self._context.now() > row.due + _OVERDUE_AFTER:
                error = f"no worker has asked it since it was due, at {format_time(row.due)}"
        return {
            "name": name,
            "role": role,
            "synced": time_or_none(row.synced if row else None),
            "profiles": len(answer.profiles),
            "error": error,
            "warnings": warnings,
        }

    def _decode(self, name: str, stored: str | Json) -> Answer:
        known = self._decoded.get(name)
        if known is None or known[0] != stored:
            answer = decode_answer(json.loads(stored) if isinstance(stored, str) else stored)
            known = self._decoded[name] = stored, answer
        return known[1]


def _entries(overrides: Iterable[Override]) -> list[str]:
    return [json.dumps(encode_override(override)) for override in overrides]


def _stored_outdated(
    connection: sa.Connection, plan_id: int, rule_set: RuleSet
) -> list[str] | None:
    stored = connection.scalar(sa.select(PLANS.c.outdated).filter_by(id=plan_id))
    found: dict[str, list[str]] = json.loads(stored or "{}")
    return found.get(digest_of_rules(rule_set))
