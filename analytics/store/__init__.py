"""The service's state, in SQLite, PostgreSQL or MariaDB."""

from analytics.store.database import (
    Database,
    DatabaseDown,
    Unavailable,
    Values,
    delete_by_key,
    insert_for_id,
    put,
    read_state,
    tell_agents,
    upsert,
)
from analytics.store.plans import (
    delete_plan,
    facts_in,
    load_facts,
    load_plan,
    plan_document,
    save_plan,
    treatment_in,
    whole,
)

__all__ = [
    "Database",
    "DatabaseDown",
    "Unavailable",
    "Values",
    "delete_by_key",
    "delete_plan",
    "facts_in",
    "insert_for_id",
    "load_facts",
    "load_plan",
    "plan_document",
    "put",
    "read_state",
    "save_plan",
    "tell_agents",
    "treatment_in",
    "upsert",
    "whole",
]
