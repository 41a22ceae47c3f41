"""A queue of jobs in the database, which any number of workers can share."""

from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from analytics.service._context import Context
from analytics.service._results import Conflict, Json, NotFound, Page, Paging, time_or_none
from analytics.store import insert_for_id
from analytics.store.tables import JOBS

HEARTBEAT = 20
_GIVEN_UP_AFTER = 15 * HEARTBEAT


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


@dataclass(frozen=True)
class Job:
    id: int
    kind: str
    arguments: Json
    created_by: str


class Jobs:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._database = context.database

    def submit(self, kind: str, queue: JobQueue, arguments: Json, by: str) -> Json:
        with self._database.writing() as connection:
            job_id = self._insert(connection, kind, queue, arguments, created_by=by)
        return self.show(job_id)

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
                marks = {"turn": f"{name}@{turn}", "created_by": "service"}
                self._insert(connection, kind, queue, arguments, **marks)

    def claim(self, queue: JobQueue, worker: str) -> Job | None:
        now = self._context.now()
        pending = sa.select(JOBS).filter_by(lane=queue).order_by(JOBS.c.id)
        pending = pending.where(JOBS.c.state.in_([JobState.QUEUED, JobState.RUNNING]))
        with self._database.reading() as connection:
            if connection.execute(pending).first() is None:
                return None
        with self._database.changing() as (connection, _):
            rows = connection.execute(pending).all()
            for row in (row for row in rows if row.state == JobState.RUNNING):
                if now - row.heartbeat < _GIVEN_UP_AFTER:
                    return None
                self._end(connection, row.id, None, f"its worker, {row.worker}, stopped answering")
            for row in (row for row in rows if row.state == JobState.QUEUED):
                claiming = sa.update(JOBS).filter_by(id=row.id)
                connection.execute(
                    claiming.values(state=JobState.RUNNING, worker=worker, heartbeat=now)
                )
                return Job(row.id, row.kind, row.arguments, row.created_by)
        return None

    def beat(self, job: Job) -> None:
        with self._database.writing() as connection:
            connection.execute(_running(job.id).values(heartbeat=self._context.now()))

    def require_running(self, connection: sa.Connection, job: Job) -> None:
        """Raise if the job was given up, so that its worker writes no result after all."""
        if not connection.execute(_running(job.id).values(heartbeat=self._context.now())).rowcount:
            raise Conflict(f"job {job.id} was given up", "Run it again")

    def release(self, job: Job) -> None:
        """Hand a job back, for a worker that is stopping."""
        with self._database.writing() as connection:
            connection.execute(_running(job.id).values(state=JobState.QUEUED, worker=None))

    def finish(self, job: Job, result: Json | None, error: str | None = None) -> None:
        with self._database.writing() as connection:
            self._end(connection, job.id, result, error)

    def page(self, paging: Paging, state: str | None = None, kind: str | None = None) -> Page:
        filters = {name: value for name, value in (("state", state), ("kind", kind)) if value}
        columns = [column for column in JOBS.c if column.name != "result"]
        query = sa.select(*columns).filter_by(**filters).order_by(JOBS.c.id.desc())
        with self._database.reading() as connection:
            return paging.query(connection, query, _describe)

    def show(self, job_id: int) -> Json:
        with self._database.reading() as connection:
            row = connection.execute(sa.select(JOBS).filter_by(id=job_id)).first()
        if row is None:
            raise NotFound(f"there is no job {job_id}", "Finished jobs are kept for a time only")
        return _describe(row) | {"result": row.result}

    def _insert(
        self, connection: sa.Connection, kind: str, queue: JobQueue, arguments: Json, **marks: str
    ) -> int:
        now = self._context.now()
        values = {"kind": kind, "lane": queue, "arguments": arguments, "state": JobState.QUEUED}
        return insert_for_id(connection, JOBS, created=now, **values, **marks)

    def _end(
        self, connection: sa.Connection, job_id: int, result: Json | None, error: str | None
    ) -> None:
        state = JobState.FAILED if error else JobState.DONE
        ending = _running(job_id).values(state=state, result=result, error=error)
        connection.execute(ending.values(finished=self._context.now()))


def _running(job_id: int) -> sa.Update:
    return sa.update(JOBS).filter_by(id=job_id, state=JobState.RUNNING)


def _describe(row: sa.Row[Any]) -> Json:
    plain = ("id", "kind", "state", "arguments", "created_by", "worker", "error")
    times = {name: time_or_none(getattr(row, name)) for name in ("created", "finished")}
    return {name: getattr(row, name) for name in plain} | times
