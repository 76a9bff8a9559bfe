"""Alembic runs this inside the transaction that `Store` has opened."""

from alembic import context

from animawake.store.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata, render_as_batch=True)
context.run_migrations()
