"""Loads a server on one core with wrk on the other."""

import json
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import psutil

ON_SERVER_CORE = ("taskset", "--cpu-list", "0")
ON_CLIENT_CORE = ("taskset", "--cpu-list", "1")

SCRIPT = """
wrk.method = "POST"
wrk.body = io.open("{body}", "rb"):read("*a")
{headers}
function done(summary, latency)
  local e = summary.errors
  print(string.format("[%d, %d, %d, %d, %d]", summary.requests, summary.duration,
    latency:percentile(50), latency:percentile(99), e.connect + e.read + e.write + e.status))
end
"""


@dataclass(frozen=True)
class Measured:
    """`cpu_us` is the server's processor time for one request, children included."""

    per_second: float
    p50_ms: float
    p99_ms: float
    cpu_us: float
    requests: int


def cpu_seconds(pid):
    main = psutil.Process(pid)
    return sum(sum(process.cpu_times()[:4]) for process in (main, *main.children(recursive=True)))


def run_once(url, body, headers, pid, connections, seconds):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "body").write_bytes(body)
        lines = "\n".join(f'wrk.headers["{name}"] = "{value}"' for name, value in headers.items())
        (folder / "post.lua").write_text(SCRIPT.format(body=folder / "body", headers=lines))
        command = [
            "wrk",
            "-t1",
            f"-c{connections}",
            f"-d{seconds}s",
            "-s",
            folder / "post.lua",
            url,
        ]
        before = cpu_seconds(pid)
        printed = subprocess.check_output([*ON_CLIENT_CORE, *command], text=True)
        used = cpu_seconds(pid) - before
    requests, microseconds, p50, p99, errors = json.loads(printed.splitlines()[-1])
    if errors or not requests:
        raise RuntimeError(f"{errors} of {requests} requests to {url} failed")
    return Measured(
        requests / microseconds * 1e6, p50 / 1000, p99 / 1000, used / requests * 1e6, requests
    )


def measure(url, body, headers, pid, *, connections, seconds=5, runs=3):
    """The median of `runs`, after a second to warm up. `requests` counts them all."""
    warm_up, *timed = [
        run_once(url, body, headers, pid, connections, length) for length in [1, *[seconds] * runs]
    ]
    figures = ("per_second", "p50_ms", "p99_ms", "cpu_us")
    medians = [statistics.median(getattr(run, name) for run in timed) for name in figures]
    return Measured(*medians, sum(run.requests for run in (warm_up, *timed)))
