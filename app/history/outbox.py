"""Webhook messages, written in the commit of what they announce and removed once received."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, func, select

from app.history.database import Database
from app.history.tables.outbox import outbox

columns = outbox.c


@dataclass(frozen=True)
class Message:
    webhook: str
    event_id: str
    body: str
    attempts: int = 0


def add_messages(connection: Connection, messages: Sequence[Message]) -> None:
    if messages:
        now = datetime.now(UTC)
        connection.execute(outbox.insert(), [{**asdict(each), "due_at": now} for each in messages])


def take_due(database: Database, webhook: str, *, limit: int, lease: timedelta) -> list[Message]:
    """Messages that no other worker gets, unless this one has not settled them within `lease`."""
    now = datetime.now(UTC)
    due = (columns.webhook == webhook, columns.due_at <= now)
    with database.read() as connection:
        oldest = select(columns.event_id).where(*due).order_by(columns.due_at).limit(limit)
        ids = list(connection.scalars(oldest))
    if not ids:
        return []
    taking = (
        outbox.update()
        .where(*due, columns.event_id.in_(ids))
        .values(due_at=now + lease, attempts=columns.attempts + 1)
        .returning(columns.webhook, columns.event_id, columns.body, columns.attempts)
    )
    with database.write() as connection:
        return [Message(*row) for row in connection.execute(taking)]


def remove_message(connection: Connection, message: Message) -> None:
    key = {"webhook": message.webhook, "event_id": message.event_id}
    connection.execute(outbox.delete().filter_by(**key))


def postpone_message(connection: Connection, message: Message, wait: timedelta, error: str) -> None:
    change = outbox.update().filter_by(webhook=message.webhook, event_id=message.event_id)
    connection.execute(change.values(due_at=datetime.now(UTC) + wait, last_error=error))


def hasten_messages(connection: Connection, webhook: str) -> None:
    connection.execute(outbox.update().filter_by(webhook=webhook).values(due_at=datetime.now(UTC)))


def discard_messages(connection: Connection, webhook: str) -> None:
    connection.execute(outbox.delete().filter_by(webhook=webhook))


def backlog(connection: Connection, webhook: str) -> tuple[int, str | None]:
    """How many messages wait, and an error that one of them met."""
    query = select(func.count(), func.max(columns.last_error)).where(columns.webhook == webhook)
    count, error = connection.execute(query).one()
    return count, error
