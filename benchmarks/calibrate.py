"""How soon the Calibrate page's plots are usable, and what a training costs a prediction.

The spectra are simulated. The plots' clock runs from opening the page, with an empty browser cache,
until the first frame after all three are drawn. Predictions are sent one after another by one
client, first with the trainer at rest and then while it searches with the recipe `auto`.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.support.browser import chromium
from tests.support.mixtures import mixtures
from tests.support.server import Server, eventually

TASK = "tobacco"
STOPWATCH = """window.frame = () => new Promise(resolve =>
  requestAnimationFrame(() => setTimeout(() => resolve(performance.now()))));
window.drawn = async () => {
  while (document.querySelectorAll(".linked .marks").length < 3) await frame();
  return frame();
};
window.loaded = drawn();"""
RECOLOUR = """async () => {
  const [menu, started] = [document.querySelector("[name=colour]"), performance.now()];
  menu.value = "farm";
  menu.dispatchEvent(new Event("change"));
  return (await drawn()) - started;
}"""
POINT = """async () => {
  const [area, started] = [document.querySelector(".linked .u-over"), performance.now()];
  const { x, y, width, height } = area.getBoundingClientRect();
  area.dispatchEvent(new PointerEvent("pointermove", { clientX: x + width / 2, clientY: y + height / 2 }));
  if (!document.querySelector(".pointed").textContent) throw new Error("Nothing was named.");
  return (await frame()) - started;
}"""  # noqa: E501


def simulated_table(scans, points):
    spectra, amounts = mixtures(scans, points)
    axis = ",".join(f"{each:.1f}" for each in np.linspace(1000, 2398, points))
    rows = (
        f"S{row},simulated,{10 * amounts[row, 0]:.3f},farm {row % 7},"
        + ",".join(map("{:.5f}".format, spectrum))
        for row, spectrum in enumerate(spectra.tolist())
    )
    return "\n".join([f"sample_id,origin,fat,farm,{axis}", *rows]).encode()


def time_plots(url, id, repeats):
    """Median milliseconds to open the page, to recolour the plots and to point at a scan."""
    times = []
    with chromium() as browser:
        for _ in range(repeats):
            with browser.new_context() as context:
                page = context.new_page()
                page.add_init_script(STOPWATCH)
                page.goto(f"{url}/#/calibration?id={id}", wait_until="commit")
                times.append([page.evaluate(each) for each in ("loaded", RECOLOUR, POINT)])
    return map(statistics.median, zip(*times, strict=True))


def time_predictions(server, seconds):
    example = server.client.get(f"/api/v1/tasks/{TASK}/example").content
    times, end = [], time.monotonic() + seconds
    while (started := time.monotonic()) < end:
        server.client.post(f"/api/v1/tasks/{TASK}/predict", content=example).raise_for_status()
        times.append(1000 * (time.monotonic() - started))
    median, p99 = np.quantile(times, [0.5, 0.99])
    return f"median {median:.2f} ms, p99 {p99:.2f} ms, of {len(times)}"


def run(server, options):
    def call(method, rest="", **request):
        reply = server.client.request(method, f"/api/v1/calibrations{rest}", **request)
        return reply.raise_for_status().json()

    def state():
        time.sleep(0.1)
        return call("GET", f"/{id}")

    id = call("POST", json={"task": "simulated"})["id"]
    call("PUT", f"/{id}/plan", json={"plan": {"targets": [{"name": "fat"}], "recipe": "auto"}})
    table = simulated_table(options.scans, options.points)
    started = time.monotonic()
    call("POST", f"/{id}/files", files={"file": ("simulated.csv", table)})
    eventually(lambda: state()["preview"], 300)
    print(f"From upload to preview: {time.monotonic() - started:.1f} s")
    opening, recolouring, pointing = time_plots(server.url, id, options.repeats)
    print(f"Plots: open {opening:.0f} ms, recolour {recolouring:.0f} ms, point {pointing:.0f} ms")

    print("Predictions, at rest:", time_predictions(server, options.seconds))
    call("POST", f"/{id}/train", json={"reason": "benchmark"})
    eventually(lambda: "searching" in (state()["trainings"][0]["stage"] or ""), 300)
    print("Predictions, training:", time_predictions(server, options.seconds))
    call("POST", f"/{id}/cancel")  # This is refused unless it trained throughout.


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scans", type=int, default=5000)
    parser.add_argument("--points", type=int, default=700)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=8)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, Path(folder, "store"), trainer=True) as server,
    ):
        run(server, options)


if __name__ == "__main__":
    main()
