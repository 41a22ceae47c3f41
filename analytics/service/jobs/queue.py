"""A queue of jobs in the database, which any number of workers can share."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from analytics.service import replies
from analytics.service.audit import SERVICE, AuditAction, AuditTrail
from analytics.service.context import Context
from analytics.service.results import Conflict, Json, NotFound, Page, Paging, time_or_none
from analytics.store.database import insert_for_id
from analytics.store.tables import JOBS
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import format_time

HEARTBEAT = 10
_TAKEN_OVER_AFTER = 5 * HEARTBEAT
# A job may be what kills its worker, as by filling the memory.
_MOST_ATTEMPTS = 3


class JobQueue(StrEnum):
    """The queues. Each runs one job at a time, so no slow job holds up a new alarm."""

    ALARMS = "alarms"
    PROFILES = "profiles"
    LEARNING = "learning"


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


_UNFINISHED = JOBS.c.state.in_([JobState.QUEUED, JobState.RUNNING])


class PartlyDone(TieredError):
    """A job failed after it had a result, which is kept with the error."""

    def __init__(self, cause: str, remedy: str, result: Json) -> None:
        super().__init__(cause, remedy)
        self.result = result


@dataclass(frozen=True)
class Job:
    id: int
    kind: str
    arguments: Json
    created_by: str
    attempt: int


class Jobs:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._database = context.database

    def submit(self, kind: str, queue: JobQueue, arguments: Json, by: str) -> replies.ShownJob:
        with self._database.writing() as connection:
            job_id = self._insert(connection, kind, queue, arguments, created_by=by)
        return self.show(job_id)

    def submit_unless_waiting(self, kind: str, queue: JobQueue, arguments: Json) -> None:
        """Queue a job of the service's own, unless the same one has yet to start."""
        waiting = sa.select(JOBS.c.arguments).filter_by(lane=queue, state=JobState.QUEUED)
        with self._database.writing() as connection:
            if arguments not in connection.scalars(waiting.filter_by(kind=kind)).all():
                self._insert(connection, kind, queue, arguments, created_by=SERVICE)

    def submit_turn(
        self, kind: str, queue: JobQueue, arguments: Json, name: str, turn: int
    ) -> None:
        """Queue one turn of a periodic job, unless it was queued before or the last one waits."""
        # After a change of interval, a job queued since this turn began stands for it.
        recent = JOBS.c.created.between(turn, self._context.now())
        covered = JOBS.c.turn.startswith(f"{name}@", autoescape=True) & (
            recent | (JOBS.c.state == JobState.QUEUED)
        )
        taken = sa.select(JOBS.c.id).where(covered | (JOBS.c.turn == f"{name}@{turn}"))
        with suppress(sa.exc.IntegrityError), self._database.writing() as connection:
            if connection.execute(taken).first() is None:
                marks = {"turn": f"{name}@{turn}", "created_by": SERVICE}
                self._insert(connection, kind, queue, arguments, **marks)

    def claim(self, queue: JobQueue, worker: str) -> Job | None:
        """Take the queue's next job, or the one whose worker has stopped answering."""
        pending = sa.select(JOBS).filter_by(lane=queue).where(_UNFINISHED).order_by(JOBS.c.id)
        with self._database.reading() as connection:
            if not self._claimable(connection.execute(pending).all()):
                return None
        with self._database.changing() as (connection, _):
            for row in self._claimable(connection.execute(pending).all()):
                job = Job(row.id, row.kind, row.arguments, row.created_by, (row.attempts or 0) + 1)
                if row.state == JobState.RUNNING and job.attempt > _MOST_ATTEMPTS:
                    error = f"its worker, {row.worker}, stopped answering, as did those before"
                    self._end(connection, _unfinished(row.id), JobState.FAILED, error=error)
                    continue
                marks = {
                    "worker": worker,
                    "heartbeat": self._context.now(),
                    "attempts": job.attempt,
                }
                connection.execute(_unfinished(row.id).values(state=JobState.RUNNING, **marks))
                return job
        return None

    def beat(self, job: Job) -> None:
        with self._database.writing() as connection:
            connection.execute(_running(job).values(heartbeat=self._context.now()))

    def require_running(self, connection: sa.Connection, job: Job) -> None:
        """Raise if the job was cancelled or taken over, so that this worker changes nothing."""
        if not connection.execute(_running(job).values(heartbeat=self._context.now())).rowcount:
            raise Conflict(f"job {job.id} was cancelled or taken over", "See 'tierctl job list'")

    def release(self, job: Job) -> None:
        """Hand a job back, for a worker that is stopping."""
        with self._database.writing() as connection:
            connection.execute(_running(job).values(state=JobState.QUEUED, worker=None))

    def finish(self, job: Job, result: Json | None, error: str | None = None) -> None:
        state = JobState.FAILED if error else JobState.DONE
        with self._database.writing() as connection:
            self._end(connection, _running(job), state, result=result, error=error)

    def cancel(self, job_id: int, by: str, reason: str = "") -> replies.ShownJob:
        """End a job that is queued or running. From now on it saves and applies no plan."""
        kind = self.show(job_id)["kind"]
        with self._database.changing() as (connection, _):
            error = f"it was cancelled by {by}"
            if not self._end(connection, _unfinished(job_id), JobState.CANCELLED, error=error):
                raise Conflict(f"job {job_id} has ended", f"See 'tierctl job show {job_id}'")
            subject = f"job {job_id}, {kind}"
            AuditTrail(self._context).record(
                connection, by, AuditAction.CANCEL_JOB, subject, reason
            )
        return self.show(job_id)

    def page(
        self, paging: Paging, state: str | None = None, kind: str | None = None
    ) -> Page[replies.ListedJob]:
        filters = {name: value for name, value in (("state", state), ("kind", kind)) if value}
        columns = [column for column in JOBS.c if column.name != "result"]
        query = sa.select(*columns).filter_by(**filters).order_by(JOBS.c.id.desc())
        with self._database.reading() as connection:
            return paging.query(connection, query, _describe)

    def show(self, job_id: int) -> replies.ShownJob:
        with self._database.reading() as connection:
            row = connection.execute(sa.select(JOBS).filter_by(id=job_id)).first()
        if row is None:
            raise NotFound(f"there is no job {job_id}", "Finished jobs are kept for a time only")
        return {**_describe(row), "result": row.result}

    def _insert(
        self, connection: sa.Connection, kind: str, queue: JobQueue, arguments: Json, **marks: str
    ) -> int:
        now = self._context.now()
        values = {"kind": kind, "lane": queue, "arguments": arguments, "state": JobState.QUEUED}
        return insert_for_id(connection, JOBS, created=now, **values, **marks)

    def _claimable(self, pending: Sequence[sa.Row[Any]]) -> list[sa.Row[Any]]:
        oldest = self._context.now() - _TAKEN_OVER_AFTER
        if any(row.state == JobState.RUNNING and row.heartbeat > oldest for row in pending):
            return []
        # A sync is left to a worker that has its sources.
        ours = self._context.sources.keys()
        return [row for row in pending if ours >= set(row.arguments.get("sources", ()))]

    def _end(
        self, connection: sa.Connection, job: sa.Update, state: JobState, **outcome: object
    ) -> bool:
        ending = job.values(state=state, finished=self._context.now(), **outcome)
        return bool(connection.execute(ending).rowcount)


def _unfinished(job_id: int) -> sa.Update:
    return sa.update(JOBS).filter_by(id=job_id).where(_UNFINISHED)


def _running(job: Job) -> sa.Update:
    return sa.update(JOBS).filter_by(id=job.id, state=JobState.RUNNING, attempts=job.attempt)


def _describe(row: sa.Row[Any]) -> replies.ListedJob:
    return {
        "id": row.id,
        "kind": row.kind,
        "state": row.state,
        "arguments": row.arguments,
        "created_by": row.created_by,
        "worker": row.worker,
        "error": row.error,
        "created": format_time(row.created),
        "finished": time_or_none(row.finished),
    }
