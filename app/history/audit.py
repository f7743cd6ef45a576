"""The append-only trail of who changed what, when and why."""

from dataclasses import dataclass
from datetime import UTC, datetime

from pydantic import BaseModel, JsonValue
from sqlalchemy import Connection, select

from app.errors import InvalidInputError
from app.history.database import driver_of
from app.history.paging import Page, read_page
from app.history.tables.governance import audit, revision
from app.text.names import check_text

MAX_REASON_LENGTH = 2000


@dataclass(frozen=True)
class Author:
    """Who makes a change, and why."""

    actor: str
    reason: str

    def __post_init__(self) -> None:
        if not self.reason.strip():
            raise InvalidInputError(
                "The reason is empty.",
                "Say why, for the audit trail.",
                code="empty_reason",
                field="reason",
            )
        check_text(self.reason, "reason", MAX_REASON_LENGTH)


class Change(BaseModel):
    id: int
    at: datetime
    actor: str
    action: str
    task: str | None
    subject: str
    reason: str
    before: JsonValue
    after: JsonValue


def record_change(
    connection: Connection,
    author: Author,
    action: str,
    *,
    task: str | None = None,
    subject: str = "",
    before: JsonValue = None,
    after: JsonValue = None,
) -> None:
    """Call this in the transaction that makes the change."""
    connection.execute(
        audit.insert().values(
            at=datetime.now(UTC),
            actor=author.actor,
            action=action,
            task=task,
            subject=subject,
            reason=author.reason,
            before=before,
            after=after,
        )
    )


def advance_revision(connection: Connection) -> None:
    """Make every worker reload its keys, settings and models before it stores another result.

    On Postgres this also takes the lock that orders such changes, so call it first.
    """
    connection.execute(revision.update().values(number=revision.c.number + 1))


def write_nothing(connection: Connection) -> None:
    """Change a row and change it back, which waits for any change that is under way."""
    for step in (1, -1):
        connection.execute(revision.update().values(number=revision.c.number + step))


def read_revision(connection: Connection) -> int:
    return int(driver_of(connection).execute("SELECT number FROM revision").fetchall()[0][0])


def list_changes(
    connection: Connection,
    *,
    task: str | None = None,
    action: str | None = None,
    cursor: int | None = None,
    limit: int,
) -> Page[Change]:
    filters = {"task": task, "action": action}
    query = select(audit).filter_by(**{name: value for name, value in filters.items() if value})
    return read_page(
        connection, query, audit.c.id, cursor=cursor, limit=limit, item=Change.model_validate
    )
