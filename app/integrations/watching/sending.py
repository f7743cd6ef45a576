"""Posts the spool's parcels, oldest first, and sets aside the rows that the service refuses."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import quote

import httpx
import msgspec
import numpy as np

from app.errors import UnavailableError, excerpt
from app.integrations.watching.reports import Reports
from app.integrations.watching.spool import Parcel, Progress, Refused, Spool, Waiting

Request = Callable[[], httpx.Response]
Answer = dict[str, Any]


@dataclass
class Sender:
    """`perform` makes each request, and may do other work while it waits for the answer."""

    spool: Spool
    client: httpx.Client
    task: str
    reports: Reports
    perform: Callable[[Request], httpx.Response]

    def send(self) -> None:
        """Raises `UnavailableError` where that must wait."""
        while self.spool.waiting:
            number = next(iter(self.spool.waiting))
            self._send_parcel(number, self.spool.parcel(number))
            self.spool.discard(number)

    def _send_parcel(self, number: int, parcel: Parcel) -> None:
        """A refused batch is halved, until the row at fault is alone.

        Each batch is noted before it is sent, so a retry has the same rows and idempotency key.
        """
        if parcel.whole_key and self._was_sent_whole(parcel, parcel.whole_key):
            return
        count, counts, causes = len(parcel.rows), Counter[str](), set[str]()
        at = self.spool.progress.get(number) or Progress(number, 0, count)
        while rows := parcel.rows[at.done : at.done + at.batch]:
            status, answer = self._post(parcel, rows, f"{parcel.key}-{at.done}-{len(rows)}")
            refused = []
            if "results" in answer or _is_key_used(status, answer):
                counts.update(result["status"] for result in answer.get("results", ()))
                at = Progress(number, at.done + len(rows), min(2 * at.batch, count))
            elif len(rows) > 1:
                at = Progress(number, at.done, len(rows) // 2)
            else:
                if (cause := answer["detail"]) not in causes:
                    causes.add(cause)
                    self.reports.problem(f"{parcel.name}: refused{_naming(rows[0])}. {cause}")
                counts["refused"] += 1
                refused = [Refused(parcel.source, rows[0].mark, parcel.fields, parcel.options)]
                at = Progress(number, at.done + 1, 1)
            if refused or at.done < count:
                self.spool.note(at, *refused)
        if counts and counts != {"refused": 1}:
            self.reports.say(f"{parcel.name}: {', '.join(f'{n} {s}' for s, n in counts.items())}")

    def _was_sent_whole(self, parcel: Parcel, key: str) -> bool:
        """Asks with a spectrum that no model takes: a key that was used is refused as used."""
        probe = Waiting(b"", msgspec.Raw(msgspec.msgpack.encode({})), np.zeros(1).tobytes())
        bare = msgspec.structs.replace(parcel, axis=None, fields={})
        return _is_key_used(*self._post(bare, [probe], key))

    def _post(self, parcel: Parcel, rows: Sequence[Waiting], key: str) -> tuple[int, Answer]:
        """An answer that has results, or is about these rows. Any other is waited out."""
        axis = None if parcel.axis is None else msgspec.Raw(_numbers(parcel.axis))
        spectra = [
            {
                **msgspec.msgpack.decode(row.fields),
                "values": msgspec.Raw(_numbers(row.values)),
                "axis": axis,
            }
            for row in rows
        ]
        request = partial(
            self.client.post,
            f"/api/v1/tasks/{quote(self.task, safe='')}/predict",
            params=parcel.fields,
            content=msgspec.json.encode({"spectra": spectra}),
            headers={"Idempotency-Key": key, "Content-Type": "application/json"},
        )
        try:
            reply = self.perform(request)
        except httpx.HTTPError as error:
            raise UnavailableError(
                "{url} does not answer: {error}.",
                code="service_unreachable",
                url=self.client.base_url,
                error=error,
            ) from error
        status, answer = reply.status_code, _json(reply)
        answer.setdefault("detail", f"HTTP {status} from {self.client.base_url}.")
        is_others_instrument = status == 403 and str(answer.get("field")).endswith("instrument_id")
        if "results" in answer or status in (409, 413, 422) or is_others_instrument:
            return status, answer
        raise UnavailableError("{cause}", code="service_not_taking", cause=answer["detail"])


def _is_key_used(status: int, answer: Answer) -> bool:
    """The service has stored these rows before, though it now reads them a little differently."""
    return status == 409 and answer.get("field") == "Idempotency-Key"


def _naming(row: Waiting) -> str:
    sample_id = msgspec.msgpack.decode(row.fields).get("sample_id")
    return f" {excerpt(sample_id)}" if sample_id else ""


def _numbers(doubles: bytes) -> bytes:
    return msgspec.json.encode(np.frombuffer(doubles, "<f8").tolist())


def _json(reply: httpx.Response) -> Answer:
    """Empty for a reply that is not Overtone's, such as a proxy's page."""
    with suppress(ValueError):
        if isinstance(answer := reply.json(), dict):
            return answer
    return {}
