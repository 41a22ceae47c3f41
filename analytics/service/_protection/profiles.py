"""Profiles, as their sources last gave them."""

import json
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from analytics.profiling import Answer, Correlation, decode_answer, encode_answer
from analytics.service._context import Context
from analytics.service._options import REQUIRED_ROLES
from analytics.service._protection.rules import override_for, overrides_for_outdated, protects
from analytics.service._results import Conflict, Json, NotFound, Page, Paging, time_or_none
from analytics.store import load_facts, load_plan, put, read_state, tell_agents
from analytics.store.tables import OVERRIDES, PLANS, SOURCES
from ceilometer_tiered.core import TieredError, suggest
from ceilometer_tiered.core.plan import encode_override
from ceilometer_tiered.core.policy import PolicyMapping, RuleSet, encode_selector

LOG = logging.getLogger(__name__)

# What learning found is kept with its plan, and counts as a source while that plan is active.
HISTORY = "history"


@dataclass(frozen=True)
class SourceAnswers:
    """Every source's last answer."""

    by_source: dict[str, Answer]
    mapping: PolicyMapping

    @property
    def rule_set(self) -> RuleSet:
        return RuleSet(self.mapping, tuple(p for a in self.by_source.values() for p in a.profiles))

    @property
    def correlations(self) -> list[Correlation]:
        return [each for answer in self.by_source.values() for each in answer.correlations]


@dataclass(frozen=True)
class _Derivation:
    plan_id: int | None
    answers: SourceAnswers
    entries: frozenset[str]


class Profiles:
    def __init__(self, context: Context) -> None:
        self._context = context
        # Each source's last answer, as it is stored and decoded.
        self._decoded: dict[str, tuple[object, Answer]] = {}
        self._derivations: tuple[_Derivation, ...] = ()

    def answers(self, connection: sa.Connection, plan_id: int | None) -> SourceAnswers:
        rows = self._rows(connection)
        answers = {
            name: self._decode(name, rows[name].answer)
            for name in self._context.sources
            if name in rows and rows[name].answer
        }
        if findings := connection.scalar(sa.select(PLANS.c.findings).filter_by(id=plan_id)):
            answers[HISTORY] = self._decode(HISTORY, findings)
        return SourceAnswers(answers, self._context.mapping())

    def page(self, paging: Paging, source: str | None = None, flag: str | None = None) -> Page:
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

    def sources(self) -> list[Json]:
        with self._context.database.reading() as connection:
            rows, answers = self._rows(connection), self.answers(connection, None).by_source
        return [
            {
                "name": name,
                "role": source.role,
                "synced": time_or_none(rows[name].synced if name in rows else None),
                "profiles": len(answers.get(name, Answer()).profiles),
                "error": rows[name].error if name in rows else None,
                "warnings": list(answers.get(name, Answer()).warnings),
            }
            for name, source in self._context.sources.items()
        ]

    def require_known(self, names: Iterable[str]) -> None:
        for name in set(names) - self._context.sources.keys():
            raise NotFound(f"there is no source {name!r}", suggest(name, self._context.sources))

    def sync(self, name: str) -> None:
        """Ask a source again. If it is down, its last answer stands."""
        values: Json
        try:
            answer = json.dumps(encode_answer(self._context.sources[name].fetch()))
            values = {"answer": answer, "synced": self._context.now(), "error": None}
        except Exception as error:
            expected = isinstance(error, TieredError)
            LOG.warning(
                "The source %s keeps its last answer: %s", name, error, exc_info=not expected
            )
            values = {"error": str(error) if expected else f"{type(error).__name__}: {error}"}
        with self._context.database.changing() as (connection, _):
            put(connection, SOURCES, {"name": name}, **values)

    def refresh_overrides(self) -> None:
        with self._context.database.reading() as connection:
            self.prepare_overrides(connection, read_state(connection).active_plan)
        with self._context.database.changing() as (connection, state):
            self.derive_overrides(connection, state.active_plan)

    def prepare_overrides(self, connection: sa.Connection, plan_id: int | None) -> frozenset[str]:
        """The entries that `derive_overrides` would store.

        Judging a whole plan takes seconds, so call this before taking the write lock. The result
        is used again for as long as the profiles stay the same.
        """
        current = self.answers(connection, plan_id)
        for known in self._derivations:
            if (known.plan_id, known.answers) == (plan_id, current):
                return known.entries
        entries = self._judge(connection, plan_id, current)
        # Two are kept: the active plan's, and that of one which is about to be applied.
        others = [each for each in self._derivations if each.plan_id != plan_id]
        self._derivations = (_Derivation(plan_id, current, entries), *others[:1])
        return entries

    def derive_overrides(self, connection: sa.Connection, plan_id: int | None) -> None:
        """Bring the derived overrides into line with the profiles and this plan."""
        entries = self.prepare_overrides(connection, plan_id)
        if entries == set(connection.scalars(sa.select(OVERRIDES.c.entry).filter_by(derived=True))):
            return
        connection.execute(sa.delete(OVERRIDES).filter_by(derived=True))
        row = {"derived": True, "created": self._context.now(), "created_by": "service"}
        if entries:
            connection.execute(sa.insert(OVERRIDES), [row | {"entry": e} for e in sorted(entries)])
        tell_agents(connection)

    def _judge(
        self, connection: sa.Connection, plan_id: int | None, current: SourceAnswers
    ) -> frozenset[str]:
        roles = {name: source.role for name, source in self._context.sources.items()}
        overrides = [
            override_for(profile, roles.get(name, HISTORY))
            for name, answer in current.by_source.items()
            for profile in answer.profiles
            if protects(profile, current.mapping)
        ]
        if plan_id is not None:
            plan, facts = load_plan(connection, plan_id), load_facts(connection, plan_id)
            overrides += overrides_for_outdated(plan, facts, current.rule_set)
        return frozenset(json.dumps(encode_override(override)) for override in overrides)

    def require_alarms_and_billing(self, connection: sa.Connection) -> None:
        """Raise unless alarms and billing are known, since a plan could otherwise starve them."""
        rows, sources = self._rows(connection), self._context.sources
        for role in REQUIRED_ROLES:
            names = [name for name, source in sources.items() if source.role == role]
            if not names and role not in self._context.conf.profiles.absent:
                raise Conflict(
                    f"no plan can be applied while nothing is known of {role}",
                    f"Add a source to [profiles] sources, or add {role} to [profiles] absent",
                )
            for name in names:
                if name not in rows or not rows[name].answer:
                    raise Conflict(
                        f"no plan can be applied before the source {name} has synced",
                        "Run 'tierctl profile sync', and mend what it reports",
                    )

    def _rows(self, connection: sa.Connection) -> dict[str, sa.Row[Any]]:
        return {row.name: row for row in connection.execute(sa.select(SOURCES))}

    def _decode(self, name: str, stored: str | Json) -> Answer:
        known = self._decoded.get(name)
        if known is None or known[0] != stored:
            answer = decode_answer(json.loads(stored) if isinstance(stored, str) else stored)
            known = self._decoded[name] = stored, answer
        return known[1]
