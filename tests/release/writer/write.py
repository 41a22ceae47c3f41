"""Pins a release into the folder that is named. ../README.md says how to run it."""

import contextlib
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import sqlalchemy as sa

from tests.live.stack.mariadb import MariaDB
from tests.live.stack.servers import Servers
from tests.release import questions
from tests.release.comparing import losses
from tests.release.writer import internals, stored

HERE = Path(__file__).resolve().parent
SCRATCH = shutil.ignore_patterns("history.csv", "tiered.conf", "tiered.db*")


@contextlib.contextmanager
def in_copy_of(folder):
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        shutil.copytree(folder, scratch, dirs_exist_ok=True)
        yield


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def dump(database):
    url = sa.make_url(database)
    if url.get_backend_name() == "sqlite":
        with contextlib.closing(sqlite3.connect(url.database)) as connection:
            return "\n".join(connection.iterdump()) + "\n"
    if url.get_backend_name() == "postgresql":
        text = output_of("pg_dump", "--inserts", "--no-owner", database.replace("+psycopg2", ""))
    else:
        address = (f"--host={url.host}", f"--port={url.port}", f"--user={url.username}")
        options = ("--compact", "--hex-blob", "--skip-extended-insert")
        text = output_of("mariadb-dump", "--no-defaults", *address, *options, url.database)
    # Comments, and lines for the command-line clients, which a driver cannot run.
    unwanted = ("--", "\\", "/*", "SET ", "SELECT pg_catalog.set_config")
    return "".join(
        f"{line}\n" for line in text.splitlines() if line and not line.startswith(unwanted)
    )


def write_files(folder):
    with in_copy_of(HERE / "given"):
        stored.write_plan()
        stored.write_sync()
        with questions.serving(internals, questions.SQLITE) as api:
            stored.write_lease_and_backup(api, stored.fill_database(api))
        Path("sqlite.sql").write_text(dump(questions.SQLITE), encoding="utf-8")
        shutil.copytree(".", folder, ignore=SCRATCH, dirs_exist_ok=True)


def write_answers(folder):
    answers = {}
    with in_copy_of(folder), questions.serving(internals, questions.load_sqlite()) as api:
        answers["database"] = questions.of_database(api)
    with in_copy_of(folder), questions.serving(internals, questions.SQLITE) as api:
        answers["backup"] = questions.of_backup(api)
    (folder / "answers").mkdir()
    for name, answer in answers.items():
        stored.write_json(folder / "answers" / f"{name}.json", answer)


def write_dump(folder, name, server):
    database = server.create_database("tiered")
    with in_copy_of(folder), questions.serving(internals, database) as api:
        questions.write_history()
        stored.fill_database(api)
        (folder / f"{name}.sql").write_text(dump(database), encoding="utf-8")
        # One file of answers serves every database.
        lost = list(losses(questions.read("answers/database.json"), questions.of_database(api)))
        assert not lost, lost


def write_dumps(folder):
    with tempfile.TemporaryDirectory() as data, contextlib.closing(Servers()) as servers:
        write_dump(folder, "postgres", servers.wait_for("postgres"))
        mariadb = MariaDB(servers.supervisor, Path(data))
        mariadb.start()
        write_dump(folder, "mariadb", mariadb)


if __name__ == "__main__":
    for step in (write_files, write_answers, write_dumps):
        step(Path(sys.argv[1]).resolve())
