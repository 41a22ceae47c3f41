"""The service's side of a sync, and what it knows of each polling agent."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from analytics.service import replies
from analytics.service.audit import SERVICE, AuditAction, AuditTrail
from analytics.service.context import Context
from analytics.service.health.accounts import SLACK, Account, Accounts
from analytics.service.health.pipelines import NotificationAgent, NotificationAgents
from analytics.service.health.pollers import PollingAgent
from analytics.service.poll_records import PollRecords
from analytics.service.protection.overrides import overrides_in_force
from analytics.service.protection.profiles import Profiles
from analytics.service.results import Conflict, Json, NotFound, Page, Paging
from analytics.service.rollout import Mode, host_of, mode_of
from analytics.service.savings import add_work
from analytics.store.database import delete_by_key, put, read_state, upsert
from analytics.store.plans import plan_document, whole
from analytics.store.tables import AGENTS, NOTIFICATION_AGENTS, OWNERS, RUNS, hash_of
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.plan import Override
from ceilometer_tiered.core.policy import PolicyMapping, Profile, RuleSet, SelectorIndex
from ceilometer_tiered.core.times import MINUTE
from ceilometer_tiered.delivery.envelope import Lease, digest_of, seal, write_content
from ceilometer_tiered.delivery.states import PollerState, SyncRequest, decode

_LONGEST_TEXT = 255


@dataclass(frozen=True)
class _SharedContent:
    """What every agent's slice is cut from."""

    version: tuple[int, int]
    overrides: SelectorIndex[Override]
    mapping: PolicyMapping
    profiles: SelectorIndex[Profile]
    is_protected: bool


class Agents:
    def __init__(self, context: Context, profiles: Profiles) -> None:
        self._context = context
        self._database = context.database
        self._profiles = profiles
        self._accounts = Accounts(context)
        self._shared: _SharedContent | None = None
        self.records = PollRecords(context)

    def sync(self, request: SyncRequest) -> Json:
        """Take an agent's report, and answer with its series, its overrides and a new lease."""
        running, refused = None, self.records.save(request.agent, request.records)
        try:
            running = decode(PollerState, request.state) if request.state else None
        except TieredError as error:
            refused = error.cause
        with self._database.reading() as connection:
            state = read_state(connection)
            plan_id = None if state.suspended else state.active_plan
            content = self._content(connection, state, request, running)
        expires = self._context.now() + self._context.conf.agents.lease
        lease = Lease(request.agent, request.nonce, digest_of(content), expires, plan_id)
        up_to_date = (request.digest, request.plan) == (lease.digest, plan_id)
        refused = refused and whole(refused[:_LONGEST_TEXT])
        work = self._save(request, running, up_to_date, serial=state.serial, refused=refused)
        add_work(self._context, work)
        unsent = None if request.digest == lease.digest else content
        return seal(lease, unsent, state.signing_key, state.rotations or ())

    def all(self, connection: sa.Connection, *wanted: sa.ColumnElement[bool]) -> list[PollingAgent]:
        """But for those that were disabled, and have stopped since."""
        names = sa.select(AGENTS.c.name).where(*wanted)
        accounts = self._accounts.all(connection, *([RUNS.c.agent.in_(names)] if wanted else ()))
        state = read_state(connection)
        aggregates = self._profiles.answers(connection, state.active_plan).aggregates
        is_protected = not self._profiles.lacking(connection)
        agents = (
            self._agent(row, state, accounts.get(row.name, ()), aggregates, is_protected)
            for row in connection.execute(sa.select(AGENTS).where(*wanted).order_by("name"))
        )
        return [each for each in agents if not (each.retired and each.silent)]

    def gives_up_detail(
        self, connection: sa.Connection, running: Iterable[PollerState] | None = None
    ) -> bool:
        """Whether the admin has chosen to, by `--skip-polls` on any node or by a profile."""
        if running is None:
            running = (each.running for each in self.all(connection) if each.running)
        answers = self._profiles.answers(connection, read_state(connection).active_plan)
        return answers.aggregates or any(each.skips_polls for each in running)

    def page(self, paging: Paging) -> Page[replies.ListedAgent]:
        with self._database.reading() as connection:
            agents = self.all(connection)
        shown = agents[paging.offset : paging.offset + paging.limit]
        return Page([each.describe() for each in shown], len(agents))

    def following(self, owner: str) -> list[PollingAgent]:
        """Those that poll an instance or other owner, the last heard first."""
        having = sa.select(OWNERS.c.name_hash).filter_by(owner_hash=hash_of(owner))
        with self._database.reading() as connection:
            agents = self.all(connection, AGENTS.c.name_hash.in_(having))
        return sorted(agents, key=lambda agent: -agent.last_contact)

    def owner_names(self) -> dict[str, str]:
        """All that agents poll, whether or not a plan has it. Only instances have names."""
        named = sa.select(OWNERS.c.owner, OWNERS.c.name)
        with self._database.reading() as connection:
            return {row.owner: row.name for row in connection.execute(named)}

    def forget(
        self, name: str, by: str = SERVICE, reason: str = "", only_if_silent: bool = False
    ) -> None:
        """Remove a retired host's agent. Its poll records and its share of savings stay."""
        agent = {"name_hash": hash_of(name)}
        with self._database.changing() as (connection, _):
            listed: list[PollingAgent | NotificationAgent] = [
                *self.all(connection, AGENTS.c.name_hash == hash_of(name)),
                *NotificationAgents(self._context).all(connection),
            ]
            if only_if_silent and any(each.name == name and not each.silent for each in listed):
                raise Conflict(f"the agent {name!r} has called again", "Leave it")
            tables = (AGENTS, NOTIFICATION_AGENTS, OWNERS)
            if not sum(
                connection.execute(sa.delete(t).filter_by(**agent)).rowcount for t in tables
            ):
                raise NotFound(f"there is no agent {name!r}", "See 'tierctl status'")
            connection.execute(sa.delete(RUNS).filter_by(agent=name))
            AuditTrail(self._context).record(connection, by, AuditAction.FORGET_AGENT, name, reason)

    def retire(self, host: str, at: int) -> None:
        """A host's agents will lose the plugin when they restart, so their silence is no fault."""
        with self._database.writing() as connection:
            names = connection.scalars(sa.select(AGENTS.c.name)).all()
            hashes = [hash_of(name) for name in names if host_of(name) == host]
            connection.execute(
                sa.update(AGENTS).where(AGENTS.c.name_hash.in_(hashes)).values(retired=at)
            )

    def _content(
        self,
        connection: sa.Connection,
        state: sa.Row[Any],
        request: SyncRequest,
        running: PollerState | None,
    ) -> str:
        if state.suspended:
            return write_content(None, ())
        shared, now, owners = self._shared, self._context.now(), request.owners
        # The mapping, and profiles that make no override, change with no new serial.
        if shared is None or shared.version != (state.serial, now // MINUTE):
            rules = self._profiles.rules_for_unplanned(connection)
            shared = self._shared = _SharedContent(
                (state.serial, now // MINUTE),
                SelectorIndex(overrides_in_force(connection, now)),
                rules.mapping,
                SelectorIndex(rules.profiles),
                is_protected=not self._profiles.lacking(connection),
            )
        mode = mode_of(self._context, state, request.agent, running.groups if running else ())
        return write_content(
            plan_document(connection, state.active_plan, owners) if state.active_plan else None,
            list(shared.overrides.near(owners)),
            RuleSet(shared.mapping, tuple(shared.profiles.near(owners))),
            # No detail is given up where an alarm or a charge might need it.
            shadow=mode is Mode.SHADOW or not shared.is_protected,
        )

    def _save(
        self, request: SyncRequest, running: PollerState | None, up_to_date: bool, **columns: object
    ) -> Counter[str]:
        """Return the work that has arrived since the last sync."""
        now, agent = self._context.now(), {"name_hash": hash_of(request.agent)}
        owners = {owner: request.names.get(owner, "") for owner in request.owners}
        owners_hash = hash_of(*owners, *owners.values())
        with self._database.writing() as connection:
            old = connection.execute(sa.select(AGENTS).filter_by(**agent)).first()
            is_heard = old and not self._is_silent(old, running)
            is_retired = old and (running.started if running else 0) <= (old.retired or 0)
            put(
                connection,
                AGENTS,
                agent,
                name=request.agent,
                last_contact=now,
                plan_id=request.plan,
                up_to_date=up_to_date,
                behind_since=None if up_to_date else (old and is_heard and old.behind_since) or now,
                running=running and asdict(running),
                retired=old.retired if old and is_retired else None,
                owners_hash=owners_hash,
                **columns,
            )
            if not old or old.owners_hash != owners_hash:
                _save_owners(connection, agent, owners)
            return (
                self._accounts.note_sync(connection, request.agent, running)
                if running
                else Counter()
            )

    def _is_silent(self, row: sa.Row[Any], running: PollerState | None) -> bool:
        limit: int = self._context.conf.agents.silent_after
        if running:
            limit = min(limit, 2 * running.interval + SLACK)
        return bool(self._context.now() - row.last_contact > limit)

    def _agent(
        self,
        row: sa.Row[Any],
        state: sa.Row[Any],
        accounts: Sequence[Account],
        aggregates: bool,
        is_protected: bool,
    ) -> PollingAgent:
        running = decode(PollerState, row.running) if row.running else None
        mode = mode_of(self._context, state, row.name, running.groups if running else ())
        is_held_back = (
            mode is Mode.SHADOW or not is_protected or (running and running.forced_shadow)
        )
        silent = self._is_silent(row, running)
        behind = row.last_contact - (row.behind_since or row.last_contact)
        return PollingAgent(
            name=row.name,
            last_contact=row.last_contact,
            plan=row.plan_id,
            mode=mode,
            shadow=bool(is_held_back and running and (aggregates or running.skips_polls)),
            silent=silent,
            stuck=not silent and behind > self._context.conf.agents.silent_after,
            retired=row.retired is not None,
            up_to_date=row.up_to_date and row.serial == state.serial,
            running=running,
            refused=row.refused,
            accounts=accounts,
        )


def _save_owners(connection: sa.Connection, agent: Json, owners: Mapping[str, str]) -> None:
    stored = sa.select(OWNERS.c.owner_hash, OWNERS.c.name).filter_by(**agent)
    old = {row.owner_hash: row.name for row in connection.execute(stored)}
    new = {
        hash_of(owner): {"owner": whole(owner[:1024]), "name": whole(name[:_LONGEST_TEXT])}
        for owner, name in owners.items()
    }
    delete_by_key(connection, OWNERS, [agent | {"owner_hash": h} for h in old.keys() - new.keys()])
    changed = (h for h, each in new.items() if old.get(h) != each["name"])
    upsert(connection, OWNERS, [agent | {"owner_hash": h} | new[h] for h in changed])
