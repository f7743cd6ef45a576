"""Disk for each record of 700 simulated points, sent over HTTP with its axis and names."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from tests.support.calibrations import AXIS, publish, scan
from tests.support.server import Server

REQUESTS, BATCH = 40, 100
SENT_AXIS = np.linspace(AXIS[0], AXIS[-1], 700)
FORMS = {
    "six decimals": lambda values: values.round(6),
    "float32": lambda values: values.astype(np.float32),
    "every digit of a float64": lambda values: values,
}


def database_bytes(path):
    with closing(sqlite3.connect(path)) as connection:
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return connection.execute(query).fetchone()[0]


def spectrum(number, form):
    values = form(scan(seed=number, axis=SENT_AXIS)).tolist()
    names = {"sample_id": f"S-{number}", "lot": f"L-{number // 20}", "instrument_id": "line-1"}
    return {"values": values, "axis": SENT_AXIS.tolist(), **names}


def main():
    for title, form in FORMS.items():
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            publish(folder / "store", "moisture")
            with Server(folder, folder / "store") as server:
                before = database_bytes(folder / "history.db")
                for first in range(0, REQUESTS * BATCH, BATCH):
                    spectra = [spectrum(first + each, form) for each in range(BATCH)]
                    server.predict("moisture", {"spectra": spectra}).raise_for_status()
            grown = database_bytes(folder / "history.db") - before
            print(f"{title}: {grown / (REQUESTS * BATCH) / 1000:.1f} kB a record")


if __name__ == "__main__":
    main()
