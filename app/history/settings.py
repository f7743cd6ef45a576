"""Versioned settings: specifications, corrections and the like. No version is ever changed."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Any

from pydantic import JsonValue
from sqlalchemy import Connection, Executable, bindparam, func, select, true

from app.errors import ConflictError
from app.history.audit import Author, advance_revision, record_change
from app.history.tables.governance import settings

Body = dict[str, Any]


@dataclass(frozen=True)
class Slot:
    """Where a setting applies. `model` is a SHA-256, for a setting that belongs to one."""

    kind: str
    task: str
    name: str = ""
    model: str = ""


@dataclass(frozen=True)
class Setting(Slot):
    """Versions count up within a kind and task. A body of None withdrew the setting."""

    version: int = 0
    created_at: datetime | None = None
    body: Body | None = None


def save_setting(
    connection: Connection,
    author: Author,
    slot: Slot,
    body: Body | None,
    *,
    audited: Callable[[Body], JsonValue] = dict,
    based_on: int | None = None,
) -> int:
    """Put `body` in force, or withdraw the setting, and return the new version.

    `audited` gives what the audit trail shows of a body: no secrets, and no bulk. `based_on` is the
    version that the author saw in force, or 0 for none; if that has changed, nothing is saved.
    """
    advance_revision(connection)
    before = current_setting(connection, slot)
    if based_on is not None and based_on != (before.version if before else 0):
        raise ConflictError(
            "Someone else has changed this setting since you read it.",
            "Read it again, and make your change to what is now in force.",
            code="setting_changed",
            field="based_on",
            based_on=based_on,
            version=before.version if before else 0,
        )
    latest = select(func.max(settings.c.version)).filter_by(kind=slot.kind, task=slot.task)
    version = (connection.scalar(latest) or 0) + 1
    connection.execute(
        settings.insert().values(
            kind=slot.kind,
            task=slot.task,
            name=slot.name,
            model=slot.model,
            version=version,
            created_at=datetime.now(UTC),
            body=body,
        )
    )
    record_change(
        connection,
        author,
        f"{slot.kind}.{'withdraw' if body is None else 'set'}",
        task=slot.task or None,
        subject=f"{slot.name} version {version}".strip(),
        before=None if before is None or before.body is None else audited(before.body),
        after=None if body is None else audited(body),
    )
    return version


def current_settings(
    connection: Connection, at: datetime | None = None, **filters: str
) -> list[Setting]:
    """The settings in force now or `at` a time, filtered by any of kind, task, name and model."""
    query = _in_force(frozenset(filters), is_past=at is not None)
    return [Setting(**row) for row in connection.execute(query, {"at": at, **filters}).mappings()]


@cache
def _in_force(filters: frozenset[str], *, is_past: bool) -> Executable:
    """Kept, since building it costs more than running it."""
    slot = (settings.c.kind, settings.c.task, settings.c.name, settings.c.model)
    latest = (
        select(settings.c.kind, settings.c.task, func.max(settings.c.version).label("version"))
        .where(*(settings.c[name] == bindparam(name) for name in sorted(filters)))
        .where(settings.c.created_at <= bindparam("at") if is_past else true())
        .group_by(*slot)
        .subquery()
    )
    return (
        select(settings)
        .where(*(settings.c[name] == latest.c[name] for name in ("kind", "task", "version")))
        .where(settings.c.body.is_not(None))
        .order_by(*slot)
    )


def current_setting(connection: Connection, slot: Slot) -> Setting | None:
    found = current_settings(
        connection, kind=slot.kind, task=slot.task, name=slot.name, model=slot.model
    )
    return found[0] if found else None


def setting_version(connection: Connection, kind: str, task: str, version: int) -> Setting | None:
    query = select(settings).filter_by(kind=kind, task=task, version=version)
    row = connection.execute(query).mappings().first()
    return None if row is None else Setting(**row)
