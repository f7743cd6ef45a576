"""The watcher on short and long tables, and a new `fail` behind a thousand refused messages.

The spectra are simulated, with 700 points in the tables.
"""

import tempfile
import time
from pathlib import Path

import numpy as np

from tests.integrations.receiver import receiving
from tests.integrations.watching.folder import Folder, row
from tests.support.calibrations import body, publish, scan
from tests.support.server import Server, eventually

AXIS = np.linspace(1000, 1700, 700).round(2)


def line(number):
    return row(f"s{number}", scan(seed=number, axis=AXIS).round(6).tolist())


def watch(server, path, count):
    def cpu_seconds():
        started = time.process_time()
        folder.collect()
        watcher.send()
        return time.process_time() - started

    folder = Folder(path, server)
    watcher = folder.start()
    folder.write("log.csv", row("sample_id", AXIS.tolist()) + "".join(map(line, range(count))))
    first, appends = cpu_seconds(), []
    for number in range(count, count + 9):
        folder.write("log.csv", line(number), "a")
        appends.append(cpu_seconds())
    megabytes = (path / "log.csv").rename(path / "old.csv").stat().st_size / 1e6
    renamed = cpu_seconds()
    assert len(folder.records()) == count + 9
    print(
        f"{count:6} rows, {megabytes:4.1f} MB: {first:.2f} CPU s at first, "
        f"{1000 * np.median(appends):.1f} ms an appended row, {renamed:.2f} s a rename"
    )


def announce(server):
    with receiving() as receiver:
        receiver.answer = lambda event: (204 if event["data"]["lot"] == "new" else 400, {})
        for path, setting in {
            "tasks/moisture/specification": {"limits": {"moisture": {"high": 13}}},
            "webhooks/mes": {"url": receiver.url},
        }.items():
            server.client.put(f"/api/v1/{path}", json={**setting, "reason": "A benchmark."})
        server.predict("moisture", {"spectra": [body(15)] * 1000})
        eventually(lambda: len(receiver.heard) > 100)
        started = time.monotonic()
        server.predict("moisture", body(15, lot="new"))
        eventually(lambda: receiver.received("fail"), seconds=300)
        print(f"A new fail behind 1,000 refused ones: {time.monotonic() - started:.2f} s")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        publish(folder / "store", "moisture")
        with Server(folder, folder / "store") as server:
            for count in (20, 8000):
                watch(server, folder / str(count), count)
            announce(server)


if __name__ == "__main__":
    main()
