"""Runs migrations on the connection that Database.upgrade hands over."""

from alembic import context

from analytics.store.usage_tables import LEDGER

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=LEDGER.metadata,
    render_as_batch=True,
)
with context.begin_transaction():
    context.run_migrations()
