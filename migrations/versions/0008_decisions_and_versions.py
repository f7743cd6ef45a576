"""One decision for each instrument, and the record of the model store."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

from app.text.names import name_key

revision = "0008"
down_revision = "0007"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
JSON = sa.JSON(none_as_null=True)
TIME = sa.DateTime(timezone=True)

settings = sa.table(
    "settings",
    *map(sa.column, ("kind", "task", "version", "model", "name")),
    sa.column("created_at", TIME),
    sa.column("body", JSON),
)
audit = sa.table(
    "audit",
    *map(sa.column, ("id", "actor", "action", "task", "subject", "reason")),
    sa.column("at", TIME),
    sa.column("before", JSON),
    sa.column("after", JSON),
)
predictions = sa.table("predictions", *map(sa.column, ("id", "task", "version", "sha256")))


def upgrade() -> None:
    versions = op.create_table(
        "model_versions",
        sa.Column("task", NAME, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("sha256", sa.Text, nullable=False),
        sa.Column("has_served", sa.Boolean, nullable=False),
    )
    op.create_table(
        "serving_versions",
        sa.Column("task", NAME, primary_key=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("previous", sa.JSON, nullable=False),
    )
    connection = op.get_bind()
    models = (predictions.c.task, predictions.c.version, predictions.c.sha256)
    by_last_use = sa.select(*models).group_by(*models).order_by(sa.func.max(predictions.c.id))
    used = connection.execute(by_last_use).all()
    # Where a folder was overwritten, the model that made the latest records is the one to keep.
    hashes = {(task, version): sha256 for task, version, sha256 in used}
    rows = [
        {"task": task, "version": version, "sha256": sha256, "has_served": False}
        for (task, version), sha256 in hashes.items()
    ]
    op.bulk_insert(versions, rows)
    last_used = {task: version for task, version, _ in used}
    corrected = sa.select(settings.c.task).where(settings.c.kind == "correction").distinct()
    for task in connection.scalars(corrected).all():
        _decide_instruments(connection, task, last_used.get(task))


def _decide_instruments(connection: sa.Connection, task: str, last_used: int | None) -> None:
    """The correction in force becomes the decision, and those that a person had replaced go."""
    query = sa.select(settings).filter_by(kind="correction", task=task).order_by("version")
    rows = connection.execute(query).all()
    numbers = {row.model: row.body["model_version"] for row in rows if row.body}
    serving_at, serving = _serving_versions(connection, task, last_used or min(numbers.values()))
    live: dict[str, dict[tuple[str, str], Any]] = defaultdict(dict)
    decided_at: dict[str, int] = defaultdict(int)
    for row in rows:
        key = name_key(row.name)
        live[key].pop((row.model, row.name), None)
        if row.body:
            live[key][row.model, row.name] = row
        # A promotion writes the incoming version's rows while the outgoing one still serves.
        if numbers.get(row.model) == serving_at.get(row.version):
            decided_at[key] = row.version

    version, decisions = rows[-1].version, 0
    for key, slots in live.items():
        in_force = [row for row in slots.values() if numbers[row.model] == serving]
        current = [row for row in slots.values() if row.version >= decided_at[key]]
        for row in slots.values():
            if row not in in_force and row not in current:
                version += 1
                _save(connection, task, "correction", version, row.name, row.model, None)
        if kept := in_force or current:
            body = kept[-1].body
            decision = {
                "instrument_id": kept[-1].name,
                "state": "corrected" if body["transfer"] or body["adjustments"] else "as_is",
                "origin": body["origin"] or kept[-1].version,
            }
            decisions += 1
            _save(connection, task, "instrument", decisions, key, "", decision)


def _serving_versions(
    connection: sa.Connection, task: str, otherwise: int
) -> tuple[dict[int, int], int]:
    """The model that served when each correction was saved, and the one that serves now."""
    moves = ("model.promote", "model.rollback")
    actions = audit.c.action.in_((*moves, "correction.set", "correction.withdraw"))
    query = sa.select(audit).filter_by(task=task).where(actions).order_by("id")
    changes = connection.execute(query).all()
    serving = next((each.before["version"] for each in changes if each.action in moves), otherwise)
    serving_at = {}
    for each in changes:
        if each.action in moves:
            serving = each.after["version"]
        else:
            serving_at[int(each.subject.split()[-1])] = serving
    return serving_at, serving


def _save(
    connection: sa.Connection, task: str, kind: str, version: int, name: str, model: str, body: Any
) -> None:
    now = datetime.now(UTC)
    slot = {"kind": kind, "task": task, "name": name, "model": model}
    connection.execute(settings.insert().values(**slot, version=version, created_at=now, body=body))
    connection.execute(
        audit.insert().values(
            at=now,
            actor="overtone",
            action=f"{kind}.{'set' if body else 'withdraw'}",
            task=task,
            subject=f"{name} version {version}".strip(),
            reason="Upgrade: each instrument has one decision, whichever version serves.",
            after=body,
        )
    )
