import pytest
import sqlalchemy as sa

from analytics.store.database import Database
from ceilometer_tiered.core import TieredError


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("not a url", "is not a database URL"),
        ("nosuch://user:hunter2@host/name", "is not a database URL"),
        ("sqlite:///{folder}/absent/tiered.db", "cannot be used"),
        ("sqlite:///{folder}/new.db", "tierctl db upgrade"),
    ],
)
def test_a_database_that_cannot_be_used_says_why(tmp_path, url, cause):
    with pytest.raises(TieredError, match=cause) as raised:
        Database(url.format(folder=tmp_path)).require_current()

    assert "hunter2" not in str(raised.value)


def test_a_database_from_a_newer_release_is_left_alone(tmp_path):
    database = Database(f"sqlite:///{tmp_path}/tiered.db")
    database.upgrade()
    with database.writing() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))

    with pytest.raises(TieredError, match="newer release"):
        database.upgrade()


def test_a_new_file_is_private_since_it_holds_the_signing_key(tmp_path):
    Database(f"sqlite:///{tmp_path}/state/tiered.db").upgrade()

    assert (tmp_path / "state/tiered.db").stat().st_mode & 0o777 == 0o600
