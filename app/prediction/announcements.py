"""Turns events into outbox messages, for the webhooks that subscribe to them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from sqlalchemy import Connection

from app.history.alarms import Alarm
from app.history.outbox import Message, Queue, add_messages
from app.history.settings import Body, Setting, current_settings
from app.history.stream_upkeep import open_windows_of
from app.history.writing import encode_json
from app.models.result import ModelIdentity, Result
from app.spectra.spectrum import Spectrum
from app.text.names import same_name

WEBHOOK = "webhook"
EventType = Literal["fail", "rejected", "alarm", "result", "average", "lot_decision", "void"]
ABOUT_WINDOWS = {"fail", "rejected", "average"}
ABOUT_A_SCAN = ("instrument_id", "lot", "product", "claimed", "stream", "measured_at")


@dataclass(frozen=True)
class Event:
    """`id` is the same in every attempt to send it. `product` and `claimed` are for filters."""

    id: str
    type: EventType
    task: str
    data: object
    product: str | None = None
    claimed: str | None = None


@dataclass
class ResultAnnouncements:
    """What one request's results owe to webhooks, to be stored in the results' own commit."""

    webhooks: Sequence[Setting]
    _messages: list[Message] = field(default_factory=list)
    _stream_scans: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self._messages or self._stream_scans)

    def add(
        self, model: ModelIdentity, spectra: Sequence[Spectrum], results: Sequence[Result]
    ) -> None:
        self._messages += result_messages(self.webhooks, model, spectra, results)
        scans = [result.id for sent, result in zip(spectra, results, strict=True) if sent.stream]
        bodies = (each.body for each in self.webhooks if each.body)
        if scans and any(ABOUT_WINDOWS.intersection(body["events"]) for body in bodies):
            self._stream_scans += scans

    def store(self, connection: Connection) -> None:
        add_messages(connection, self._messages)
        open_windows_of(connection, self._stream_scans)


def announce(connection: Connection, events: Iterable[Event]) -> None:
    """Queue messages for events, in the transaction that makes them so."""
    add_messages(connection, _messages(current_settings(connection, kind=WEBHOOK), events))


def announce_alarms(connection: Connection, alarms: Sequence[Alarm]) -> None:
    events = [
        Event(f"{each.record_id}-alarm-{each.id}", "alarm", each.task, each.model_dump())
        for each in alarms
    ]
    announce(connection, events)


def result_messages(
    webhooks: Sequence[Setting],
    model: ModelIdentity,
    spectra: Sequence[Spectrum],
    results: Sequence[Result],
) -> list[Message]:
    with_every_result = any("result" in each.body["events"] for each in webhooks if each.body)

    def events() -> Iterator[Event]:
        for sent, result in zip(spectra, results, strict=True):
            # A stream fails by its averages, which are announced when their windows end.
            trouble = None if sent.stream else trouble_with(result.status, result.verdict)
            if trouble or with_every_result:
                about = {name: getattr(sent, name) for name in ABOUT_A_SCAN}
                told = (model.task, {"model": model, **about, "result": result})
                if trouble:
                    yield Event(result.id, trouble, *told, sent.product, sent.claimed)
                yield Event(f"{result.id}-result", "result", *told, sent.product, sent.claimed)

    return _messages(webhooks, events())


def trouble_with(status: str, verdict: str | None) -> EventType | None:
    return "fail" if verdict == "fail" else "rejected" if status == "rejected" else None


def _messages(webhooks: Sequence[Setting], events: Iterable[Event]) -> list[Message]:
    now, messages = datetime.now(UTC), []
    for event in events:
        if names := [each.name for each in webhooks if each.body and _wants(each.body, event)]:
            body = encode_json({"type": event.type, "timestamp": now, "data": event.data}).decode()
            queue = (
                Queue.ROUTINE if event.type in ("result", "average", "rejected") else Queue.URGENT
            )
            messages += [Message(name, event.id, body, queue) for name in names]
    return messages


def _wants(webhook: Body, event: Event) -> bool:
    if event.type not in webhook["events"] or webhook["task"] not in (None, event.task):
        return False
    # An alarm is about an instrument, and so about whatever that measures.
    return event.type == "alarm" or all(
        same_name(wanted, getattr(event, name) or "")
        for name in ("product", "claimed")
        if (wanted := webhook.get(name))
    )
