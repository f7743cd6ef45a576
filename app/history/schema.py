"""Opens a database at this release's schema."""

import pkgutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from pathlib import Path

from sqlalchemy import MetaData, inspect, text

from app.errors import ConflictError, NotFoundError
from app.history import tables
from app.history.database import Database, connect

MIGRATIONS = Path(__file__).resolve().parents[2] / "migrations"


@contextmanager
def open_database(url: str, *, create: bool = True) -> Iterator[Database]:
    """Without `create`, a mistaken URL is an error rather than a new, empty history."""
    with closing(connect(url)) as database:
        if not create and (database.is_absent() or _revision(database) is None):
            raise NotFoundError(
                "That database holds no history.", "Check --database-url.", code="no_history"
            )
        migrate(database)
        yield database


def migrate(database: Database) -> None:
    """Apply any migrations that are due, in one transaction. Processes may do so together."""
    revisions = sorted(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py"))
    current = _revision(database)
    if current == revisions[-1]:
        return  # Without importing Alembic, which would slow every command's start.
    if current is not None and current not in revisions:
        raise ConflictError(
            "The database has schema {schema!r}, which this release does not know.",
            "Upgrade Overtone, or give it a database of its own.",
            code="unknown_schema",
            schema=current,
        )

    from alembic import command
    from alembic.config import Config

    with database.migrating() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")


def all_tables() -> MetaData:
    for module in pkgutil.iter_modules(tables.__path__):
        import_module(f"{tables.__name__}.{module.name}")
    return tables.metadata


def _revision(database: Database) -> str | None:
    with database.read() as connection:
        if not inspect(connection).has_table("alembic_version"):
            return None
        return str(connection.scalar(text("SELECT version_num FROM alembic_version")))
