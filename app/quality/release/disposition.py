"""What people do about lots: find those that are held, void a scan, and release or reject."""

import time
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import takewhile

from msgspec import UNSET, UnsetType

from app.errors import ConflictError, ForbiddenError, NotFoundError, TooLargeError
from app.history.audit import Author, record_change
from app.history.database import in_parts
from app.history.ids import new_ids
from app.history.lots import (
    Decision,
    ListedLot,
    LotDecision,
    add_decision,
    changed_lots,
    list_lots,
    save_listing,
)
from app.history.marks import mark_void
from app.history.paging import Page
from app.history.records import Record, Void, find_record
from app.prediction.announcements import Event, announce
from app.prediction.site import Site
from app.quality.release.lots import MOST_SAMPLES, Lot, judge_lot, summarise_lot

JUDGING_SECONDS = 2.0

# The time of a lot's latest decision; None if it has none, and UNSET where that is not said.
DecidedAt = datetime | UnsetType | None


def listed_lots(
    site: Site,
    task: str | None,
    *,
    held: bool = False,
    product: str | None = None,
    search: str | None = None,
    cursor: str | None = None,
    limit: int = 100,
    seconds: float = JUDGING_SECONDS,
) -> Page[ListedLot]:
    """Lots by their last scan, newest first. Those that have changed are first judged again.

    That stops after `seconds`. The rest are listed for review, without a count of samples.
    """
    if task:
        site.store.versions(task)
    deadline = time.monotonic() + seconds
    with site.database.read() as connection:
        changed = changed_lots(connection, task)
    judged = [
        (_listing(site, own_task, lot), changes)
        for own_task, lot, changes in takewhile(lambda _: time.monotonic() < deadline, changed)
    ]
    for part in in_parts(judged):
        with site.database.write() as connection:
            for listed, changes in part:
                save_listing(connection, listed, changes)
    with site.database.read() as connection:
        return list_lots(
            connection, task, held=held, product=product, search=search, cursor=cursor, limit=limit
        )


def void_scan(site: Site, author: Author, record_id: str, *, own_only: bool = False) -> Record:
    """Mark a scan as a mistake. With `own_only`, the author must be the caller who made it."""
    with site.database.write() as connection:
        record = find_record(connection, record_id)
        if own_only and record.caller != author.actor:
            raise ForbiddenError(
                "This scan was made with another key.",
                "Ask an admin to void it.",
                code="not_own_scan",
            )
        void = Void(datetime.now(UTC), author.actor, author.reason)
        if not (scans := mark_void(connection, record_id, void)):
            raise ConflictError("This scan has already been voided.", code="already_void")
        for scan in scans:
            about = {"sample_id": scan.sample_id, "lot": scan.lot, "verdict": scan.result.verdict}
            record_change(
                connection, author, "scan.void", task=scan.task, subject=scan.id, before=dict(about)
            )
            data = {"id": scan.id, "task": scan.task, **about, "by": void.by, "reason": void.reason}
            announce(
                connection,
                [Event(f"{scan.id}-void", "void", scan.task, data, scan.product, scan.claimed)],
            )
        return find_record(connection, record_id)


def lot_as_shown(
    site: Site, task: str, lot: str, evidence: str | None, decided_at: DecidedAt = UNSET
) -> Lot:
    """The lot's summary. Raises if a given `evidence` or `decided_at` is no longer its."""
    found = summarise_lot(site, task, lot)
    latest = found.decision.at if found.decision else None
    if evidence not in (None, found.evidence) or decided_at not in (UNSET, latest):
        raise ConflictError(
            "The lot has changed since it was shown.",
            "Look at it again before you decide.",
            code="lot_changed",
            field="evidence",
        )
    return found


def decide_lot(
    site: Site,
    author: Author,
    task: str,
    lot: str,
    decision: Decision,
    *,
    evidence: str | None = None,
    decided_at: DecidedAt = UNSET,
) -> Lot:
    """Release or reject a lot, whatever its verdict, unless it has changed since it was shown."""
    found = lot_as_shown(site, task, lot, evidence, decided_at)
    now, (event_id,) = new_ids(1)
    made = LotDecision(decision, found.verdict, found.evidence, now, author.actor, author.reason)
    with site.database.write() as connection:
        add_decision(connection, task, lot, made)
        record_change(
            connection,
            author,
            f"lot.{decision}",
            task=task,
            subject=found.lot,
            before={"decision": found.decision.decision} if found.decision else None,
            after={"decision": decision, "verdict": found.verdict},
        )
        data = {"task": task, "lot": found.lot, "product": found.product, **asdict(made)}
        announce(connection, [Event(event_id, "lot_decision", task, data, found.product)])
    return summarise_lot(site, task, lot)


def _listing(site: Site, task: str, name: str) -> ListedLot:
    now = datetime.now(UTC)
    try:
        lot = judge_lot(site, task, name)
    except NotFoundError:  # It has only check samples, or its task has left the store.
        return ListedLot(task, name, now, 0, None, None, None, held=False)
    except TooLargeError:
        return ListedLot(task, name, now, MOST_SAMPLES, None, "review", None, held=True)
    decision = lot.decision.decision if lot.decision and lot.decision.stands else None
    held = lot.verdict in ("fail", "review") and lot.sample_count > 0 and not decision
    return ListedLot(
        task,
        lot.lot,
        lot.last_measured_at,
        lot.sample_count,
        lot.product,
        lot.verdict,
        decision,
        held,
    )
