"""An export folder, its watcher and a real service, with a line between them that can fail."""

import uuid
from contextlib import suppress

import httpx

from app.errors import UnavailableError
from app.integrations.watching.watcher import Watcher
from tests.support.calibrations import AXIS, scan

HEADER = "sample_id," + ",".join(map(str, AXIS)) + "\n"


def values(name):
    return scan(seed=list(name.encode())).round(6).tolist()


def row(name, like=None):
    return f"{name},{','.join(map(str, like or values(name)))}\n"


def table(names):
    return HEADER + "".join(map(row, names))


class Line(httpx.HTTPTransport):
    """`fault` is None, "outage" or "lost answer"."""

    fault = None
    sent_bytes = 0

    def handle_request(self, request):
        if self.fault == "outage":
            raise httpx.ConnectError("no route")
        self.sent_bytes += len(request.content)
        reply = super().handle_request(request)
        if self.fault == "lost answer":
            reply.close()
            raise httpx.ReadError("cut off")
        return reply


class Folder:
    """Its rows go under an instrument of their own, so that tests can share a service."""

    def __init__(self, path, server):
        self.path, self.server, self.said = path, server, []
        self.state = path / ".state"
        self.state.mkdir(parents=True)
        self.instrument_id = uuid.uuid4().hex
        self.line = Line(verify=False)
        self.client = httpx.Client(base_url=server.url, transport=self.line, timeout=60)

    def write(self, name, text, mode="w"):
        with (self.path / name).open(mode, encoding="utf-8", newline="") as file:
            file.write(text)

    def start(self, task="moisture", settle=0, **fields):
        fields = {"instrument_id": self.instrument_id, **fields}
        self.watcher = Watcher(
            self.path, self.state, self.client, task, fields, self.said.append, settle=settle
        )
        return self.watcher

    def collect(self):
        while self.watcher.collect():
            pass

    def run(self, **options):
        """Start a watcher, and send what there is."""
        self.start(**options)
        self.collect()
        with suppress(UnavailableError):
            self.watcher.send()

    def records(self):
        return self.server.records(instrument_id=self.instrument_id)[::-1]

    def names(self):
        return [record["sample_id"] for record in self.records()]
