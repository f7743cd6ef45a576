"""Messages for other systems, written in the commit of what they announce.

A message is removed once its destination has received it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import IntEnum

from sqlalchemy import Connection, bindparam, exists, func, select

from app.history.database import Database, insert_ignoring, lock
from app.history.tables.outbox import outbox

columns = outbox.c
THE_MESSAGE = (columns.webhook == bindparam("to"), columns.event_id == bindparam("event"))


class Queue(IntEnum):
    """A destination's queues are sent side by side, so no backlog holds up an urgent message."""

    URGENT = 0
    URGENT_RETRY = 1
    ROUTINE = 2
    ROUTINE_RETRY = 3

    @property
    def is_urgent(self) -> bool:
        return self < Queue.ROUTINE

    @property
    def for_retries(self) -> "Queue":
        return Queue.URGENT_RETRY if self.is_urgent else Queue.ROUTINE_RETRY


@dataclass(frozen=True)
class Message:
    """`webhook` names the destination. `attempts` includes the one being made."""

    webhook: str
    event_id: str
    body: str
    queue: Queue
    attempts: int = 0


def add_messages(connection: Connection, messages: Sequence[Message]) -> None:
    if messages:
        now = datetime.now(UTC)
        rows = [{**vars(each), "queue": each.queue.value, "due_at": now} for each in messages]
        connection.execute(insert_ignoring(connection, outbox), rows)


def due_queues(database: Database, webhook: str) -> list[Queue]:
    due = (columns.webhook == webhook, columns.due_at <= datetime.now(UTC))
    query = select(*(exists().where(*due, columns.queue == queue.value) for queue in Queue))
    with database.read() as connection:
        return [
            queue
            for queue, is_due in zip(Queue, connection.execute(query).one(), strict=True)
            if is_due
        ]


def take_due(
    database: Database, webhook: str, queue: Queue, *, limit: int, lease: timedelta
) -> list[Message]:
    """Messages that no other worker gets, unless this one has not settled them within `lease`.

    Urgent ones come newest first, and the others oldest first.
    """
    now = datetime.now(UTC)
    due = (
        select(columns.event_id, columns.body, columns.attempts)
        .where(columns.webhook == webhook, columns.queue == queue.value, columns.due_at <= now)
        .order_by(columns.due_at.desc() if queue.is_urgent else columns.due_at)
        .limit(limit)
    )
    with database.write() as connection:
        lock(connection, "outbox")
        rows = connection.execute(due).all()
        taken = [Message(webhook, id, body, queue, attempts + 1) for id, body, attempts in rows]
        connection.execute(
            outbox.update()
            .where(columns.webhook == webhook, columns.event_id.in_([row.event_id for row in rows]))
            .values(
                due_at=now + lease, attempts=columns.attempts + 1, queue=queue.for_retries.value
            )
        )
    return taken


def remove_message(connection: Connection, message: Message) -> None:
    connection.execute(outbox.delete().where(*THE_MESSAGE), _key(message))


def postpone_message(connection: Connection, message: Message, wait: timedelta, error: str) -> None:
    change = outbox.update().where(*THE_MESSAGE)
    connection.execute(
        change.values(due_at=datetime.now(UTC) + wait, last_error=error), _key(message)
    )


def hasten_messages(connection: Connection, webhook: str) -> None:
    now = datetime.now(UTC)
    later = outbox.update().where(columns.webhook == webhook, columns.due_at > now)
    connection.execute(later.values(due_at=now))


def discard_messages(connection: Connection, webhook: str) -> None:
    connection.execute(outbox.delete().filter_by(webhook=webhook))


def backlog(connection: Connection, webhook: str) -> tuple[int, str | None]:
    """How many messages wait, and an error that one of them met."""
    query = select(func.count(), func.max(columns.last_error)).where(columns.webhook == webhook)
    count, error = connection.execute(query).one()
    return count, error


def _key(message: Message) -> dict[str, str]:
    return {"to": message.webhook, "event": message.event_id}
