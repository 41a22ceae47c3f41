"""The service's state, in SQLite, PostgreSQL or MariaDB."""
