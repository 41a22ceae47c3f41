"""A release's database and backup, on PostgreSQL and on MariaDB."""

import uuid
from pathlib import Path

import pytest
import sqlalchemy as sa

from tests.release import internals, questions
from tests.release.comparing import losses
from tests.support.release import pinned  # noqa: F401

pytestmark = pytest.mark.usefixtures("pinned")


@pytest.fixture
def database(database_server):
    return database_server.create_database(f"released_{uuid.uuid4().hex}")


def load(database, dump):
    engine = sa.create_engine(database, poolclass=sa.NullPool)
    with engine.execution_options(no_parameters=True).begin() as connection:
        for statement in filter(None, dump.read_text(encoding="utf-8").split(";\n")):
            connection.exec_driver_sql(statement)


def test_the_database_gives_the_same_answers(database_kind, database):
    load(database, Path(f"{database_kind}.sql"))
    with questions.serving(internals, database) as api:
        answers = questions.of_database(api)
    assert list(losses(questions.read("answers/database.json"), answers)) == []


def test_a_backup_gives_the_same_usage(database):
    with questions.serving(internals, database) as api:
        answers = questions.of_backup(api)
    assert list(losses(questions.read("answers/backup.json"), answers)) == []
