"""An alarm's life: raised, then closed or retracted. Call these under `lock_alarms`."""

from datetime import UTC, datetime
from typing import Literal

from sqlalchemy import Connection

from app.history.alarms import DAY, Alarm, insert_alarm, lock_alarms, standing_alarms, update_alarm
from app.history.audit import Author, record_change
from app.history.lots import reconsider_lots_since
from app.history.settings import Slot, current_settings, save_setting
from app.prediction.announcements import announce_alarms
from app.prediction.correction import Correction
from app.prediction.rules import SPECTRAL_DRIFT
from app.quality.monitoring.baselining import corrects

SERVICE = "overtone"  # The actor of what follows from the data, without a person.


def raise_alarm(connection: Connection, alarm: Alarm) -> Alarm:
    """Store it, and announce it if it is open."""
    alarm = insert_alarm(connection, alarm)
    if alarm.state == "open":
        announce_alarms(connection, [alarm])
    _reconsider(connection, alarm)
    return alarm


def move_alarm(connection: Connection, before: Alarm, after: Alarm) -> None:
    update_alarm(connection, after)
    _reconsider(connection, min(before, after, key=lambda alarm: alarm.onset))


def ended(
    alarm: Alarm,
    author: Author,
    by: Literal["decision", "correction", "lab_values"] | None,
    **more: object,
) -> Alarm:
    """The alarm as closed by this means or, without one, as retracted."""
    closing = {
        "state": "closed" if by else "retracted",
        "closed_with": by,
        "closed_at": datetime.now(UTC),
        "closed_by": author.actor,
        "closed_reason": author.reason,
    }
    return alarm.changed(**closing | more)


def change_state(connection: Connection, author: Author, before: Alarm, after: Alarm) -> None:
    """Store and audit a closing, a retraction or a reopening."""
    move_alarm(connection, before, after)
    action = {"open": "reopen", "closed": "close", "retracted": "retract"}[after.state]
    record_change(
        connection,
        author,
        f"alarm.{action}",
        task=before.task,
        subject=str(before.id),
        before={"state": before.state, "message": before.message},
        after={"state": after.state, "closed_with": after.closed_with},
    )
    if before.chart == "spectra" and before.state == "open":
        for setting in current_settings(connection, kind=SPECTRAL_DRIFT, task=before.task):
            if setting.body and setting.body["alarm"] == before.id:
                slot = Slot(setting.kind, setting.task, setting.name, setting.model)
                save_setting(connection, author, slot, None)


def retract(connection: Connection, alarm: Alarm, reason: str) -> None:
    author = Author(SERVICE, reason)
    change_state(connection, author, alarm, ended(alarm, author, None))


def widen_results(connection: Connection, alarm: Alarm, sha256: str) -> None:
    """Have every worker widen this instrument's intervals by the alarm's offsets."""
    slot = Slot(SPECTRAL_DRIFT, alarm.task, alarm.series.instrument_key, sha256)
    body = {"alarm": alarm.id, "offsets": alarm.drift.offsets if alarm.drift else {}}
    save_setting(connection, Author(SERVICE, alarm.message), slot, body)


def close_by_correction(
    connection: Connection,
    author: Author,
    task: str,
    instrument_id: str,
    correction_version: int,
    correction: Correction,
) -> None:
    """Close the instrument's open alarms that a newly derived correction mends."""
    lock_alarms(connection)
    for alarm in standing_alarms(connection, task, instrument_id=instrument_id):
        if alarm.state == "open" and mends(correction, alarm):
            closed = ended(alarm, author, "correction", closed_by_correction=correction_version)
            if correction.transfer:  # It moves the spectra back, so the drift is no new normal.
                closed = closed.changed(evidence=None)
            change_state(connection, author, alarm, closed)


def mends(correction: Correction, alarm: Alarm) -> bool:
    if correction.changes_nothing:
        return False
    if alarm.drift is None:
        return corrects(correction, alarm.target)
    # Only a transfer mends a class.
    return correction.transfer is not None or (
        bool(alarm.drift.offsets) and alarm.drift.offsets.keys() <= correction.adjustments.keys()
    )


def _reconsider(connection: Connection, alarm: Alarm) -> None:
    # From the start of its day, for scans that are dated without a time.
    reconsider_lots_since(connection, alarm.task, alarm.onset - DAY)
