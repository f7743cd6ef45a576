"""How long each page of the console takes to become usable, with a million simulated records.

The clock stops at the first frame after the page and its charts are drawn. A first visit starts
from an empty browser cache, and a click from another page of the open console.
"""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

import numpy as np

from app.models.store import SHIPPED_STORE
from benchmarks.history import TASK, fill
from tests.support.browser import SETTLED, chromium
from tests.support.postgres import Postgres
from tests.support.server import Server

WHOLE_SCANS = 300
STOPWATCH = f"""window.usable = () => new Promise(resolve => {{
  const watcher = new MutationObserver(() => {{
    if (!document.querySelector("{SETTLED}")) return;
    watcher.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
  }});
  watcher.observe(document, {{ subtree: true, attributeFilter: ["aria-busy"] }});
}});
window.loaded = usable();"""
CLICK = """async address => {
  const [started, done] = [performance.now(), usable()];
  location.hash = address;
  return (await done) - started;
}"""


def add_lab_work(server, ids, value):
    """Lab values for old records, and whole new scans, since `fill` stores short ones."""

    def call(method, path, body=None):
        return server.client.request(method, f"/api/v1/{path}", json=body).raise_for_status().json()

    task, random = f"tasks/{TASK}", np.random.default_rng(0)
    call("PUT", f"{task}/specification", {"limits": {TASK: {"high": 1}}, "reason": "benchmark"})
    call(
        "PUT", f"{task}/monitoring", {"check_samples": [{"sample_id": "QC"}], "reason": "benchmark"}
    )
    example = call("GET", f"{task}/example")
    scans = [
        {
            **example,
            "values": random.normal(example["values"], 1e-5).tolist(),
            "sample_id": name,
            "instrument_id": "line-1",
            "lot": f"new-{number}",
        }
        for number, name in enumerate(["QC"] * 30 + [f"N-{n}" for n in range(WHOLE_SCANS)])
    ]
    results = call("POST", f"{task}/predict", {"spectra": scans})["results"][-WHOLE_SCANS:]
    ids = [*ids, *(each["id"] for each in results)]
    lab = [{"prediction_id": each, "value": random.normal(value, 0.005)} for each in ids]
    call("POST", "references", lab)
    return ids[-1]


def pages(record, middle, count):
    of_task = ("measure", "lots", "lab-values", "quality", "alarms", "check-samples", "drift")
    return [
        *(f"{page}?task={TASK}" for page in (*of_task, "corrections", "model")),
        "history",
        "history?status=rejected&instrument_id=line-1",
        f"history?task={TASK}&until={middle:%Y-%m-%dT%H:%M:%SZ}",
        f"history?task={TASK}&verdict=pass",
        f"record?id={record}",
        f"lot?task={TASK}&lot=L-{count // 1500}",
        "lab-value?id=1",
        f"comparison?task={TASK}&version=2",
        *("today", "streams", "refusals", "models", "audit"),
    ]


def time_page(browser, url, address):
    """Milliseconds for a first visit, and for a click."""
    with browser.new_context() as context:
        page = context.new_page()
        page.add_init_script(STOPWATCH)
        page.goto(f"{url}/#/{address}", wait_until="commit")
        first = page.evaluate("loaded")
        page.evaluate(CLICK, "#/elsewhere")
        click = page.evaluate(CLICK, f"#/{address}")
        if page.get_by_role("alert").count():
            raise RuntimeError(f"{address}: {page.inner_text('main')}")
        return first, click


def report(server, addresses, repeats):
    print("| Page | First visit, ms | Click, ms |\n|---|---|---|")
    with chromium() as browser:
        for address in addresses:
            times = [time_page(browser, server.url, address) for _ in range(repeats)]
            first, click = map(statistics.median, zip(*times, strict=True))
            print(f"| {address} | {first:.0f} | {click:.0f} |", flush=True)


def run(folder, url, options):
    ids, value, middle = fill(url, options.records)
    shutil.copytree(SHIPPED_STORE / TASK / "1", folder / "store" / TASK / "2")
    with Server(folder, folder / "store", url) as server:
        record = add_lab_work(server, ids, value)
        report(server, pages(record, middle, options.records), options.repeats)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not options.postgres:
            return run(folder, f"sqlite:///{folder / 'full.db'}", options)
        postgres = Postgres()
        try:
            return run(folder, postgres.new_database(), options)
        finally:
            postgres.remove()


if __name__ == "__main__":
    main()
