"""Turns results and alarms into outbox messages, for the webhooks that subscribe to them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from sqlalchemy import Connection

from app.history.alarms import Alarm
from app.history.outbox import Message, add_messages
from app.history.settings import Setting, current_settings
from app.history.writing import encode_json
from app.models.result import ModelIdentity, Result
from app.spectra.spectrum import Spectrum

WEBHOOK = "webhook"
EventType = Literal["fail", "rejected", "alarm"]


@dataclass(frozen=True)
class Event:
    id: str
    type: EventType
    task: str
    data: object


def result_messages(
    webhooks: Sequence[Setting],
    model: ModelIdentity,
    spectra: Sequence[Spectrum],
    results: Sequence[Result],
) -> list[Message]:
    events = (
        Event(
            result.id,
            "fail" if result.verdict == "fail" else "rejected",
            model.task,
            {
                "model": model,
                "instrument_id": sent.instrument_id,
                "lot": sent.lot,
                "result": result,
            },
        )
        for sent, result in zip(spectra, results, strict=True)
        if result.verdict == "fail" or result.status == "rejected"
    )
    return _messages(webhooks, events)


def announce_alarms(connection: Connection, alarms: Sequence[Alarm]) -> None:
    """Queue messages for alarms, in the transaction that stores them."""
    events = (
        Event(f"{each.record_id}-alarm-{each.id}", "alarm", each.task, each.model_dump())
        for each in alarms
    )
    add_messages(connection, _messages(current_settings(connection, kind=WEBHOOK), events))


def _messages(webhooks: Sequence[Setting], events: Iterable[Event]) -> list[Message]:
    now = datetime.now(UTC)
    return [
        Message(
            webhook.name,
            event.id,
            encode_json({"type": event.type, "timestamp": now, "data": event.data}).decode(),
        )
        for event in events
        for webhook in webhooks
        if (body := webhook.body) and event.type in body["events"]
        if body["task"] in (None, event.task)
    ]
