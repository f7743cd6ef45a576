"""CPU time and memory to read simulated files of several shapes.

python -m benchmarks.files
"""

import os
import time
import tracemalloc
from collections.abc import Iterator

import numpy as np

from app.spectra.readers import read_spectra
from tests.spectra.readers.writers import jcamp, workbook


def grid(count: int, points: int) -> list[list[object]]:
    values = np.random.default_rng(0).random((count, points)).round(6).tolist()
    header = ["sample_id", "fat", *range(1100, 1100 + 2 * points, 2)]
    return [header, *([f"s{number}", 1.5, *row] for number, row in enumerate(values))]


def as_csv(rows) -> bytes:
    return "".join(",".join(map(str, row)) + "\n" for row in rows).encode()


def files() -> Iterator[tuple[str, bytes]]:
    yield "CSV, 1 x 125", as_csv(grid(1, 125))
    yield "x,y pairs, 228 points", as_csv(zip(*(row[2:] for row in grid(1, 228)), strict=True))
    large = grid(10_000, 700)
    content = as_csv(large)
    yield "CSV, 10,000 x 700", content
    yield "the same with decimal commas", content.replace(b",", b";").replace(b".", b",")
    yield "the same in columns", as_csv(zip(*large, strict=True))
    yield "the same without names", as_csv(row[2:] for row in large)
    yield "Excel, 350 x 1,557", workbook(grid(350, 1557))
    table = "\n".join(f"{1100 + 2 * at} " + " ".join(["41236"] * 10) for at in range(0, 700, 10))
    yield "JCAMP-DX, 1,000 x 700", jcamp(table, NPOINTS=700, LASTX=2498) * 1000


def cpu_seconds() -> float:
    """A workbook is unpacked by a child process."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


if __name__ == "__main__":
    for name, content in files():
        repeats = 200 if len(content) < 10_000 else 1
        start = cpu_seconds()
        for _ in range(repeats):
            read_spectra(content)
        milliseconds = 1000 * (cpu_seconds() - start) / repeats
        line = f"{name:30} {len(content) / 1e6:6.2f} MB {milliseconds:8.2f} CPU ms"
        if name == "CSV, 10,000 x 700":
            tracemalloc.start()
            read_spectra(content)
            line += f", at most {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB beyond the file"
            tracemalloc.stop()
        print(line, flush=True)
