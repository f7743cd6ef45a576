"""Alarms with a state, stored baselines, and lab values that are matched by name keys.

Every match stays as it is. Alarms start open, and the charts are judged again on first use, which
retracts the false ones and closes those that a correction has mended.
"""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

from app.text.names import name_key
from app.text.sample_names import loosest_key

revision = "0007"
down_revision = "0006"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.DateTime(timezone=True)
JSON = sa.JSON(none_as_null=True)
ROWS_AT_A_TIME = 500


def upgrade() -> None:
    change_lab_values()
    fill_lab_values()
    change_links()
    change_checks()
    change_alarms()
    create_tables()


def reflect(name: str) -> sa.Table:
    return sa.Table(name, sa.MetaData(), autoload_with=op.get_bind())


def change_lab_values() -> None:
    op.drop_index("lab_values_watched", "lab_values")
    op.drop_index("lab_values_by_sample", "lab_values")
    with op.batch_alter_table("lab_values") as table:
        table.drop_column("seen")
        table.drop_column("edits")
        for name in ("whole_day", "exactly", "due"):
            table.add_column(sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false()))
        for name in ("instrument_id", "stream", "sent_label"):
            table.add_column(sa.Column(name, sa.Text))
        for name in ("sample_key", "lot_key", "stream_key"):
            table.add_column(sa.Column(name, NAME))
        table.add_column(sa.Column("sent_number", sa.Double))
        table.add_column(sa.Column("chosen", JSON))
    op.create_index("lab_values_by_sample", "lab_values", ["sample_key", "watch_until"])
    for name, columns, condition in [
        ("lab_values_due", ["id"], sa.text("due")),
        ("lab_values_by_stream", ["stream_key", "watch_until"], sa.text("stream_key IS NOT NULL")),
    ]:
        op.create_index(
            name, "lab_values", columns, sqlite_where=condition, postgresql_where=condition
        )


def fill_lab_values() -> None:
    connection, values, links = op.get_bind(), reflect("lab_values"), reflect("lab_scans")
    values.c.chosen.type = JSON
    audit = reflect("audit")
    amendments = sa.select(audit.c.subject, audit.c.before).filter_by(action="lab_value.amend")
    first_values = {
        int(subject): before["value"]
        for subject, before in connection.execute(amendments.order_by(audit.c.id.desc()))
    }
    for rows in in_pages(values):
        scans: dict[int, list[str]] = {}
        own = links.c.lab_value_id.between(rows[0].id, rows[-1].id)
        for link in connection.execute(sa.select(links).where(own).order_by(links.c.record_id)):
            scans.setdefault(link.lab_value_id, []).append(link.record_id)
        changes = []
        for row in rows:
            first = first_values.get(row.id, row.number if row.label is None else row.label)
            chosen = scans.get(row.id) if row.state == "matched" else None
            changes.append(
                {
                    "key": row.id,
                    "sent_number": None if isinstance(first, str) else first,
                    "sent_label": first if isinstance(first, str) else None,
                    "sample_key": row.sample_id and loosest_key(row.sample_id),
                    "lot_key": row.lot and name_key(row.lot),
                    "chosen": chosen and sorted(chosen, key=lambda each: each != row.anchor),
                    "exactly": bool(chosen),
                    "due": not chosen,
                    "watch_until": None,
                }
            )
        connection.execute(values.update().where(values.c.id == sa.bindparam("key")), changes)


def in_pages(table: sa.Table) -> Iterator[Sequence[sa.Row[Any]]]:
    query, last = sa.select(table).order_by(table.c.id).limit(ROWS_AT_A_TIME), 0
    while rows := op.get_bind().execute(query.where(table.c.id > last)).all():
        yield rows
        last = rows[-1].id


def change_links() -> None:
    op.create_table(
        "new_lab_scans",
        sa.Column("record_id", NAME, primary_key=True),
        sa.Column("lab_value_id", sa.BigInteger, primary_key=True, autoincrement=False),
    )
    op.execute("INSERT INTO new_lab_scans SELECT record_id, lab_value_id FROM lab_scans")
    op.drop_table("lab_scans")
    op.rename_table("new_lab_scans", "lab_scans")
    op.create_index("lab_scans_by_value", "lab_scans", ["lab_value_id"])


def change_checks() -> None:
    op.drop_index("lab_checks_by_instrument", "lab_checks")
    for name in ("instrument_key", "sample_key", "product_key"):
        op.add_column("lab_checks", sa.Column(name, NAME, nullable=False, server_default=""))
    connection, checks = op.get_bind(), reflect("lab_checks")
    names = sa.select(
        *(checks.c[n] for n in ("lab_value_id", "record_id", "instrument_id", "sample_id"))
    )
    changes = [
        {
            "value": value_id,
            "record": record_id,
            "instrument_key": name_key(instrument_id),
            "sample_key": name_key(sample_id or ""),
        }
        for value_id, record_id, instrument_id, sample_id in connection.execute(names).all()
    ]
    if changes:
        own = checks.update().filter_by(
            lab_value_id=sa.bindparam("value"), record_id=sa.bindparam("record")
        )
        connection.execute(own, changes)
    op.create_index(
        "lab_checks_by_instrument",
        "lab_checks",
        ["task", "version", "target", "instrument_key", "measured_at", "record_id"],
    )


def change_alarms() -> None:
    connection, checks, records = op.get_bind(), reflect("lab_checks"), reflect("predictions")
    old = [dict(row) for row in connection.execute(sa.select(reflect("alarms"))).mappings()]
    op.drop_table("alarms")
    alarms = op.create_table(
        "alarms",
        sa.Column("id", SERIAL, primary_key=True),
        *(sa.Column(name, TIME, nullable=False) for name in ("raised_at", "measured_at", "onset")),
        *(
            sa.Column(n, NAME, nullable=False)
            for n in ("task", "record_id", "state", "instrument_key")
        ),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("chart", "target", "message")),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("rules", sa.JSON, nullable=False),
        *(sa.Column(name, sa.Text) for name in ("instrument_id", "sample_id")),
        *(sa.Column(name, sa.Text) for name in ("closed_by", "closed_reason", "closed_with")),
        *(sa.Column(name, sa.Integer) for name in ("correction", "closed_by_correction")),
        *(sa.Column(name, TIME) for name in ("closed_at", "last_measured_at")),
        sa.Column("last_record_id", NAME),
        *(sa.Column(name, JSON) for name in ("drift", "evidence")),
    )
    op.create_index("alarms_by_task", "alarms", ["task", "id"])
    op.create_index("alarms_by_instrument", "alarms", ["task", "instrument_key", "chart"])
    op.create_index("alarms_by_state", "alarms", ["state", "task", "id"])
    for alarm in old:
        result = connection.scalar(sa.select(records.c.result).filter_by(id=alarm["record_id"]))
        if result is not None:
            correction = json.loads(result).get("correction")
        else:
            point = {
                name: alarm[name]
                for name in ("task", "version", "target", "measured_at", "record_id")
            }
            correction = connection.scalar(sa.select(checks.c.correction).filter_by(**point))
        new = {
            "state": "open",
            "onset": alarm["measured_at"],
            "correction": correction,
            "instrument_key": name_key(alarm["instrument_id"] or ""),
        }
        connection.execute(alarms.insert(), alarm | new)


def create_tables() -> None:
    op.create_table(
        "baselines",
        *(sa.Column(n, NAME, primary_key=True) for n in ("task", "sample_key", "instrument_key")),
        sa.Column("material_since", TIME),
        sa.Column("body", sa.JSON, nullable=False),
    )
    op.create_table(
        "drift_watch",
        *(sa.Column(name, NAME, primary_key=True) for name in ("task", "instrument_key")),
        sa.Column("record_id", NAME, nullable=False),
        sa.Column("watched_at", TIME, nullable=False),
    )
    due = op.create_table(
        "due_charts",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("task", NAME, nullable=False),
        sa.Column("chart", sa.Text),
        *(
            sa.Column(n, sa.Text, nullable=False)
            for n in ("instrument_key", "target", "sample_key")
        ),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("correction", sa.Integer),
        *(sa.Column(name, TIME, nullable=False) for name in ("since", "until")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("since_record", "until_record")),
    )
    tasks = op.get_bind().scalars(
        sa.text(
            "SELECT task FROM lab_checks UNION SELECT task FROM alarms "
            "UNION SELECT task FROM settings WHERE kind = 'monitoring'"
        )
    )
    every_chart = {
        **dict.fromkeys(
            ("instrument_key", "target", "sample_key", "since_record", "until_record"), ""
        ),
        "version": 0,
        "since": datetime(1000, 1, 1, tzinfo=UTC),
        "until": datetime(9000, 1, 1, tzinfo=UTC),
    }
    op.bulk_insert(due, [{"task": task, **every_chart} for task in tasks.all()])
