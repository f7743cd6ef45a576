"""Lots as they are stored: the list of them, and people's decisions on them."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, fields
from datetime import datetime
from operator import itemgetter
from typing import Literal

from sqlalchemy import ColumnElement, Connection, case, func, select, tuple_

from app.history.database import in_parts, lock, run_directly
from app.history.ids import from_microseconds, microseconds
from app.history.lab_values import LAST_CHARACTER
from app.history.paging import Page
from app.history.tables.records import contexts, predictions
from app.history.tables.release import lot_decisions, lots
from app.models.targets import Verdict
from app.text.names import name_key

Decision = Literal["release", "reject"]
LOT_CURSOR = r"^-?[0-9]{1,18} [^ ]+ .+$"

LOT_KEY = lots.c.lot_key
CHANGED = lots.c.judged.is_distinct_from(lots.c.changes)


@dataclass(frozen=True)
class ListedLot:
    """`decision` is one that still stands. A lot is held if it neither passes nor has one."""

    task: str
    lot: str
    last_measured_at: datetime
    sample_count: int | None
    product: str | None
    verdict: Verdict | None
    decision: Decision | None
    held: bool


@dataclass(frozen=True)
class LotDecision:
    """`verdict` and `evidence` are the lot's when it was decided."""

    decision: Decision
    verdict: Verdict | None
    evidence: str
    at: datetime
    by: str
    reason: str


def lock_samples(connection: Connection) -> None:
    """One transaction at a time changes samples, lots or certificates."""
    lock(connection, "samples")


def note_lots(connection: Connection, scanned: Iterable[tuple[str, str, int]]) -> None:
    """Add lots, or count a change to them, each given as its task, name and a time of scanning."""
    latest = {
        (task, name_key(lot)): (lot, at) for task, lot, at in sorted(scanned, key=itemgetter(2))
    }
    if latest:
        lock_samples(connection)
    for part in in_parts([(*key, *rest) for key, rest in latest.items()]):
        statement = (
            "INSERT INTO lots (task, lot_key, lot, last_measured_at, changes) "
            f"VALUES {','.join(['(?, ?, ?, ?, 1)'] * len(part))} "
            "ON CONFLICT (lot_key, task) DO UPDATE SET changes = lots.changes + 1, "
            "last_measured_at = CASE WHEN excluded.last_measured_at > lots.last_measured_at "
            "THEN excluded.last_measured_at ELSE lots.last_measured_at END"
        )
        run_directly(connection, statement, *(value for row in part for value in row))


def reconsider_lots(
    connection: Connection,
    task: str,
    *,
    record_ids: Collection[str] = (),
    sample_ids: Collection[str] = (),
    lots: Collection[str] = (),
) -> None:
    """Have lists judge these lots again, and those that hold these records or sample names.

    That goes for their namesakes in other tasks too, whose scans may have been routed to this one.
    """
    keys = {name_key(lot) for lot in lots}
    holding = select(predictions.c.lot_key).filter_by(task=task).distinct()
    for column, values in [("id", record_ids), ("sample_key", set(map(name_key, sample_ids)))]:
        for part in in_parts(values):
            keys.update(connection.scalars(holding.where(predictions.c[column].in_(part))))
    for part in in_parts({key for key in keys if key}):
        _count_change(connection, LOT_KEY.in_(part))


def reconsider_lots_since(connection: Connection, task: str, moment: datetime | None) -> None:
    """Have lists judge again the lots scanned from `moment` on, or with None, all the task's."""
    _count_change(connection, lots.c.last_measured_at >= moment if moment else lots.c.task == task)


def changed_lots(connection: Connection, task: str | None) -> list[tuple[str, str, int]]:
    """The task, name and count of changes of each lot to be judged again, newest first."""
    query = select(lots.c.task, lots.c.lot, lots.c.changes).where(CHANGED)
    query = query.filter_by(task=task) if task else query
    return list(connection.execute(query.order_by(lots.c.last_measured_at.desc())))


def save_listing(connection: Connection, listed: ListedLot, changes: int) -> None:
    """`changes` is the count that was read before the lot was judged."""
    lock_samples(connection)
    row = {**asdict(listed), "judged": changes}
    del row["last_measured_at"]
    connection.execute(
        lots.update()
        .filter_by(task=listed.task, lot_key=name_key(listed.lot))
        .where(func.coalesce(lots.c.judged, 0) <= changes)
        .values(row)
    )


def list_lots(
    connection: Connection,
    task: str | None,
    *,
    held: bool,
    product: str | None = None,
    search: str | None = None,
    cursor: str | None,
    limit: int,
) -> Page[ListedLot]:
    """Lots by their last scan, newest first. One that waits to be judged is listed for review.

    `search` is the start of a lot's name.
    """
    order = (lots.c.last_measured_at, lots.c.task, lots.c.lot_key)
    query = select(lots).where(CHANGED | (lots.c.held if held else lots.c.sample_count > 0))
    if task:
        query = query.filter_by(task=task)
    if key := name_key(product or ""):
        query = query.where(_has_product(connection, key))
    if start := name_key(search or ""):
        query = query.where(lots.c.lot_key >= start, lots.c.lot_key < start + LAST_CHARACTER)
    if cursor:
        time, *names = cursor.split(" ", 2)
        query = query.where(tuple_(*order) < (from_microseconds(int(time)), *names))
    rows = connection.execute(
        query.order_by(*(each.desc() for each in order)).limit(limit + 1)
    ).all()
    items = [
        ListedLot(*(getattr(row, field.name) for field in fields(ListedLot)))
        if row.judged == row.changes
        else ListedLot(row.task, row.lot, row.last_measured_at, None, None, "review", None, True)
        for row in rows[:limit]
    ]
    last = rows[limit - 1] if len(rows) > limit else None
    following = last and f"{microseconds(last.last_measured_at)} {last.task} {last.lot_key}"
    return Page(items=items, next=following or None)


def add_decision(connection: Connection, task: str, lot: str, decision: LotDecision) -> None:
    reconsider_lots(connection, task, lots=[lot])
    row = {"task": task, "lot_key": name_key(lot), **asdict(decision)}
    connection.execute(lot_decisions.insert().values(row))


def latest_decision(connection: Connection, task: str, lot: str) -> LotDecision | None:
    query = select(*(lot_decisions.c[field.name] for field in fields(LotDecision)))
    query = query.filter_by(task=task, lot_key=name_key(lot)).order_by(lot_decisions.c.id.desc())
    row = connection.execute(query.limit(1)).first()
    return LotDecision(*row) if row else None


def _has_product(connection: Connection, key: str) -> ColumnElement[bool]:
    """Whether any of a lot's scans names it. They are read only where the listing cannot say."""
    listed = connection.scalars(select(lots.c.product).distinct())
    spellings = [each for each in listed if each and name_key(each) == key]
    scans = (
        select(predictions.c.id)
        .join(contexts, contexts.c.id == predictions.c.context)
        .where(predictions.c.lot_key == LOT_KEY, contexts.c.task == lots.c.task)
        .where(contexts.c.product == key, ~contexts.c.voided)
    )
    return case(
        (CHANGED | lots.c.product.is_(None), scans.exists()), else_=lots.c.product.in_(spellings)
    )


def _count_change(connection: Connection, which: ColumnElement[bool]) -> None:
    lock_samples(connection)
    counting = lots.update().values(changes=lots.c.changes + 1)
    connection.execute(counting.where(which))
