"""Alembic's entry point. `app.history.schema` hands it a connection, already in a transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
